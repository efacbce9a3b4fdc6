#include "storage/kv/memory_database.hpp"

#include <algorithm>

#include "storage/kv/stored_form.hpp"

namespace meander {
namespace {

constexpr std::size_t most_logged_writes = 256;

failure damage(std::string_view key) {
  return {failure::kind::damaged, "the value of " + printable_key(key) + " does not match its checksum"};
}

}  // namespace

void memory_database::power_cut(std::size_t lazy_writes_kept) {
  const std::scoped_lock guard(mutex_);
  lazy_writes_.resize(std::min(lazy_writes_.size(), lazy_writes_kept));
  sync_lazy_writes();
  current_ = synced_;
}

// Opening a real database syncs what it finds in its log.
void memory_database::process_crash() {
  power_cut(SIZE_MAX);
}

std::size_t memory_database::logged_writes() const {
  const std::scoped_lock guard(mutex_);
  return undo_log_.size();
}

void memory_database::cut_log(std::size_t writes) {
  const std::scoped_lock guard(mutex_);
  invariant(writes <= undo_log_.size(), "only logged writes are cut");
  lazy_writes_.clear();
  for (; writes > 0; --writes) {
    std::ranges::reverse(undo_log_.back());
    apply(undo_log_.back(), synced_);
    undo_log_.pop_back();
  }
  current_ = synced_;
}

memory_database::snapshot memory_database::take_snapshot() const {
  const std::scoped_lock guard(mutex_);
  table written = synced_;
  for (const auto& changes : lazy_writes_) apply(changes, written);
  snapshot copy;
  for (const auto& [key, held] : written) copy.emplace_hint(copy.end(), key, *held);
  return copy;
}

void memory_database::restore(const snapshot& copy, std::string_view from, std::string_view to) {
  const std::scoped_lock guard(mutex_);
  invariant(lazy_writes_.empty(), "a database is restored while it is closed");
  const auto is_replaced = [&](const auto& entry) {
    return entry.first >= from && (to.empty() || entry.first < to);
  };
  std::erase_if(synced_, is_replaced);
  for (const auto& entry : copy) {
    if (is_replaced(entry)) synced_[entry.first] = std::make_shared<value>(entry.second);
  }
  undo_log_.clear();
  current_ = synced_;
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
  if (level >= durability::synced || health_ == health::failing_syncs) sync_lazy_writes();
  if (health_ == health::failing_syncs) {
    return failure{failure::kind::unavailable, "cannot sync the database: Input/output error"};
  }
  return {};
}

void memory_database::apply(const std::vector<change>& changes, table& to, std::vector<change>* undo) {
  using kind = write_batch::change::kind;
  for (const auto& [what, key, operand] : changes) {
    if (what == kind::erase_range && key >= operand->bytes) continue;
    const auto first = to.lower_bound(key);
    const auto last = what == kind::erase_range ? to.lower_bound(operand->bytes) : to.upper_bound(key);
    if (undo != nullptr) {
      for (auto at = first; at != last; ++at) undo->push_back({kind::put, at->first, at->second});
      if (what == kind::put && first == last) undo->push_back({kind::erase, key, nullptr});
    }
    if (what == kind::put) {
      to.insert_or_assign(first, key, operand);
    } else {
      to.erase(first, last);
    }
  }
}

void memory_database::sync_lazy_writes() {
  for (const auto& changes : lazy_writes_) {
    apply(changes, synced_, &undo_log_.emplace_back());
    if (undo_log_.size() > most_logged_writes) undo_log_.pop_front();
  }
  lazy_writes_.clear();
}

}  // namespace meander
