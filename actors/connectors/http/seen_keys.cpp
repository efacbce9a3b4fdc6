#include "actors/connectors/http/seen_keys.hpp"

#include <algorithm>

#include <meander/operation.hpp>

#include "storage/base/http/headers.hpp"

namespace meander::endpoints {
namespace {

/// A crash leaves at most one.
constexpr std::size_t most_incomplete_requests = 64;

}  // namespace

std::uint64_t seen_keys::hash_of(const std::string& key) const {
  // Version 0.1.0 saved the hash of the percent-decoded key. Later hashes are inverted, so that a key is
  // decoded only to be compared with those.
  const std::uint64_t earlier = stable_hash(http::percent_decoded(key));
  return is_complete(earlier) || taken(earlier) > 0 ? earlier : ~stable_hash(key);
}

std::uint64_t seen_keys::taken(std::uint64_t key) const {
  const auto found = std::ranges::find_if(incomplete_, [&](const auto& each) { return each.first == key; });
  return found == incomplete_.end() ? 0 : found->second;
}

void seen_keys::note(std::uint64_t key, std::uint64_t taken, bool complete) {
  std::erase_if(incomplete_, [&](const auto& each) { return each.first == key; });
  if (!complete) {
    incomplete_.emplace_back(key, taken);
    if (incomplete_.size() > most_incomplete_requests) incomplete_.pop_front();
    return;
  }
  index_.insert(complete_.emplace_back(key));
  if (complete_.size() <= capacity_) return;
  index_.erase(complete_.front());
  complete_.pop_front();
}

void seen_keys::save(std::string& out) const {
  detail::put_count(out, complete_.size());
  for (const std::uint64_t key : complete_) detail::put_number(out, key);
  detail::put_count(out, incomplete_.size());
  for (const auto& [key, taken] : incomplete_) {
    detail::put_number(out, key);
    detail::put_number(out, taken);
  }
}

void seen_keys::restore(detail::byte_reader& in) {
  for (std::size_t left = in.count(); left > 0; --left) note(in.number<std::uint64_t>(), 0, true);
  for (std::size_t left = in.count(); left > 0; --left) {
    const auto key = in.number<std::uint64_t>();
    note(key, in.number<std::uint64_t>(), false);
  }
}

}  // namespace meander::endpoints
