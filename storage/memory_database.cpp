#include "storage/memory_database.hpp"

#include <algorithm>

#include "storage/stored_form.hpp"

namespace meander {
namespace {

failure damage(std::string_view key) {
  return {failure::kind::damaged, "the value of " + printable_key(key) + " does not match its checksum"};
}

}  // namespace

void memory_database::power_cut(std::size_t lazy_writes_kept) {
  const std::scoped_lock guard(mutex_);
  lazy_writes_.resize(std::min(lazy_writes_.size(), lazy_writes_kept));
  for (const auto& changes : lazy_writes_) apply(changes, synced_);
  lazy_writes_.clear();
  current_ = synced_;
}

// Opening a real database syncs what it finds in its log.
void memory_database::process_crash() {
  power_cut(SIZE_MAX);
}

void memory_database::fill() {
  const std::scoped_lock guard(mutex_);
  health_ = health::full;
}

void memory_database::fail_syncs() {
  const std::scoped_lock guard(mutex_);
  health_ = health::failing_syncs;
}

void memory_database::heal() {
  const std::scoped_lock guard(mutex_);
  health_ = health::good;
}

bool memory_database::corrupt(std::string_view key) {
  const std::scoped_lock guard(mutex_);
  const auto found = current_.find(key);
  if (found == current_.end()) return false;
  found->second->damaged = true;
  return true;
}

std::uint64_t memory_database::used_bytes() const {
  const std::scoped_lock guard(mutex_);
  std::uint64_t total = 0;
  for (const auto& [key, held] : current_) total += key.size() + held->bytes.size();
  return total;
}

result<std::string> memory_database::get(std::string_view key) {
  const std::scoped_lock guard(mutex_);
  const auto found = current_.find(key);
  if (found == current_.end())
    return failure{failure::kind::missing, "there is no key " + printable_key(key)};
  if (found->second->damaged) return damage(key);
  return found->second->bytes;
}

result<> memory_database::scan(std::string_view from, std::string_view to, const visitor& visit) {
  const std::scoped_lock guard(mutex_);
  for (auto at = current_.lower_bound(from); at != current_.end() && at->first < to; ++at) {
    if (at->second->damaged) return damage(at->first);
    visit(at->first, at->second->bytes);
  }
  return {};
}

result<std::vector<std::string>> memory_database::keys(std::string_view from, std::string_view to) {
  const std::scoped_lock guard(mutex_);
  std::vector<std::string> found;
  for (auto at = current_.lower_bound(from); at != current_.end() && at->first < to; ++at) {
    found.push_back(at->first);
  }
  return found;
}

result<> memory_database::write(write_batch batch, durability level) {
  const std::scoped_lock guard(mutex_);
  if (health_ == health::full) {
    return failure{failure::kind::unavailable, "cannot write the database: No space left on device"};
  }
  std::vector<change> changes;
  changes.reserve(batch.changes.size());
  for (auto& each : batch.changes) {
    changes.push_back(
        {each.what, std::move(each.key), std::make_shared<value>(value{std::move(each.value)})});
  }
  apply(changes, current_);
  if (level != durability::scratch) lazy_writes_.push_back(std::move(changes));
  if (level >= durability::synced || health_ == health::failing_syncs) {
    for (const auto& each : lazy_writes_) apply(each, synced_);
    lazy_writes_.clear();
  }
  if (health_ == health::failing_syncs) {
    return failure{failure::kind::unavailable, "cannot sync the database: Input/output error"};
  }
  return {};
}

void memory_database::apply(const std::vector<change>& changes, table& to) {
  for (const auto& [what, key, operand] : changes) {
    if (what == write_batch::change::kind::put) {
      to[key] = operand;
    } else if (what == write_batch::change::kind::erase) {
      to.erase(key);
    } else if (key < operand->bytes) {
      to.erase(to.lower_bound(key), to.lower_bound(operand->bytes));
    }
  }
}

}  // namespace meander
