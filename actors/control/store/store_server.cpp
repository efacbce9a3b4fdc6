#include "actors/control/store/store_server.hpp"

#include <algorithm>
#include <utility>

#include "storage/base/codec.hpp"
#include "storage/metadata/store_rules.hpp"

namespace meander {
namespace {

/// Generations are numbered by the clock, so this is far more than can be written in a millisecond.
constexpr std::uint64_t revisions_per_generation = 1 << 16;

}  // namespace

void store_server::apply(const std::string& command) {
  const auto writes = decode<std::vector<store_request>>(command);
  invariant(static_cast<bool>(writes), "the store's log holds commands");
  replies_.clear();
  for (const store_request& each : *writes) replies_.push_back(state_.apply(each, changed_));
  if (!leads_) changed_.clear();
}

std::string store_server::save() const {
  return encode(state_);
}

void store_server::restore(const std::string& saved) {
  auto state = decode<store_state>(saved);
  invariant(static_cast<bool>(state), "the store's snapshot holds its state");
  state_ = std::move(*state);
}

std::string store_server::begin_leading(std::uint64_t generation) {
  leads_ = true;
  // Callers may hold revisions and leases of a generation that this one replaces. None may pass for ours.
  const auto first = static_cast<revision>((generation - 1) * revisions_per_generation);
  return encode(std::vector<store_request>{{.what = store_request::kind::skip_revisions, .expected = first}});
}

void store_server::stop_leading(const std::string& cause) {
  for (auto* callers : {&round_, &waiting_}) {
    for (const caller& each : std::exchange(*callers, {}))
      answer(each, {failure{failure::kind::unavailable, cause}});
  }
  leads_ = is_current_ = false;
  watchers_.clear();
  deadlines_.clear();
}

void store_server::receive(node_id from, store_msg::call call, instant now) {
  caller who{from, std::move(call)};
  if (!leads_) return answer(who, {failure{failure::kind::unavailable, "its leader has just changed"}});
  // A lease does not guard safety, so its renewal need not wait for the disks.
  if (is_current_ && who.call.request.what == store_request::kind::renew_lease)
    return answer(who, read(who.call.request, now));
  waiting_.push_back(std::move(who));
}

void store_server::receive(node_id from, store_msg::watching wish) {
  if (!leads_) return;
  watchers_[from] = std::move(wish.prefixes);
  send_(from, store_msg::changed{});
}

void store_server::finish_round(instant now) {
  is_current_ = true;
  std::erase_if(deadlines_, [&](const auto& each) { return !state_.leases.contains(each.first); });
  for (const auto& [lease, lifetime] : state_.leases) deadlines_.try_emplace(lease, now + lifetime);

  auto reply = replies_.begin();
  for (const caller& each : std::exchange(round_, {}))
    answer(each, each.call.request.writes() ? std::move(*reply++) : read(each.call.request, now));
  for (const std::string& key : std::exchange(changed_, {})) {
    for (const auto& [node, prefixes] : watchers_) {
      if (std::ranges::any_of(prefixes, [&](const std::string& prefix) { return key.starts_with(prefix); }))
        send_(node, store_msg::changed{key});
    }
  }
}

std::optional<std::string> store_server::start_round(instant now, bool is_sole_voter) {
  round_ = std::exchange(waiting_, {});
  std::vector<store_request> writes;
  for (const caller& each : round_) {
    if (each.call.request.writes()) writes.push_back(each.call.request);
  }
  for (const auto& [lease, deadline] : deadlines_) {
    if (deadline <= now) writes.push_back({.what = store_request::kind::revoke_lease, .lease = lease});
  }
  if (writes.empty() && is_sole_voter) finish_round(now);
  return writes.empty() && round_.empty() ? std::nullopt : std::optional(encode(writes));
}

std::optional<instant> store_server::next_deadline() const {
  if (deadlines_.empty()) return std::nullopt;
  return std::ranges::min_element(deadlines_, {}, [](const auto& each) { return each.second; })->second;
}

void store_server::answer(const caller& who, store_reply reply) {
  send_(who.node, store_msg::answer{who.call.id, std::move(reply)});
}

store_reply store_server::read(const store_request& request, instant now) {
  store_reply reply = state_.apply(request, changed_);
  if (request.what != store_request::kind::renew_lease || reply.failed) return reply;
  instant& deadline = deadlines_[request.lease];
  // Its revocation may be in the log already.
  if (deadline <= now) return {lease_ended(request.lease)};
  deadline = now + state_.leases.at(request.lease);
  return reply;
}

}  // namespace meander
