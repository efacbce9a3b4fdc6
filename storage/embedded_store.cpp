#include <list>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "storage/base/codec.hpp"
#include "storage/store.hpp"
#include "storage/store_rules.hpp"

namespace meander {
namespace {

constexpr std::string_view revision_key = "sr";
constexpr std::string_view record_prefix = "sk";

std::string record_key(const std::string& key) {
  return std::string(record_prefix) + key;
}

/// Counts as absent once its lease has ended, so that ending a lease needs no write that could fail.
struct record {
  std::string value;
  revision modified = 0;
  lease_id lease = 0;

  void serialize(auto& archive) { archive(value, modified, lease); }
};

/// Shared with the handles, which may outlive the store.
struct watch_list {
  struct entry {
    std::string prefix;
    std::function<void()> changed;
  };

  void notify(const std::string& key) {
    const std::scoped_lock guard(mutex);
    for (const auto& each : entries) {
      if (key.starts_with(each.prefix)) each.changed();
    }
  }

  std::mutex mutex;
  std::list<entry> entries;
};

class listed_watch final : public store::watch_handle {
 public:
  listed_watch(std::shared_ptr<watch_list> list, watch_list::entry entry) : list_(std::move(list)) {
    const std::scoped_lock guard(list_->mutex);
    entry_ = list_->entries.insert(list_->entries.end(), std::move(entry));
  }
  listed_watch(const listed_watch&) = delete;
  listed_watch& operator=(const listed_watch&) = delete;
  ~listed_watch() override {
    const std::scoped_lock guard(list_->mutex);
    list_->entries.erase(entry_);
  }

 private:
  std::shared_ptr<watch_list> list_;
  std::list<watch_list::entry>::iterator entry_;
};

class embedded_store final : public store {
 public:
  embedded_store(database& data, const clock& time, revision latest)
      : data_(data), time_(time), latest_(latest) {}

  /// Frees the space of those records whose lease has ended. It is no harm if that fails.
  void sweep(const std::vector<std::string>& record_keys) {
    write_batch batch;
    for (const auto& key : record_keys) {
      if (const auto found = load(key); found && !is_alive(*found)) batch.erase(key);
    }
    if (!batch.changes.empty()) static_cast<void>(data_.write(std::move(batch), durability::lazy));
  }

  result<store_entry> get(const std::string& key) override {
    const auto guard = enter();
    return find(key);
  }

  result<std::vector<store_entry>> list(const std::string& prefix) override {
    const auto guard = enter();
    const auto keys = data_.keys(record_key(prefix), prefix_end(record_key(prefix)));
    if (!keys) return keys.error();
    std::vector<store_entry> entries;
    for (const auto& key : *keys) {
      auto entry = find(key.substr(record_prefix.size()));
      if (!entry && !entry.failed_as(failure::kind::missing)) return entry.error();
      if (entry) entries.push_back(std::move(*entry));
    }
    return entries;
  }

  result<revision> test_and_set(const std::string& key, revision expected,
                                const std::optional<std::string>& value, lease_id lease) override {
    if (const auto allowed = check_store_write(key, value); !allowed) return allowed.error();
    const auto guard = enter();
    const auto current = find(key);
    if (!current && !current.failed_as(failure::kind::missing)) return current.error();
    if (const auto found = current ? current->modified : 0; found != expected) {
      return changed_meanwhile(key, expected, found);
    }
    write_batch batch;
    if (value && lease != 0) {
      const auto held = leases_.find(lease);
      if (held == leases_.end()) return lease_ended(lease);
      held->second.keys.insert(key);
    }
    if (value) {
      batch.put(record_key(key), encode(record{*value, latest_ + 1, lease}));
    } else {
      batch.erase(record_key(key));
    }
    auto written = commit(std::move(batch));
    watches_->notify(key);
    return written;
  }

  std::unique_ptr<watch_handle> watch(const std::string& prefix, std::function<void()> changed) override {
    return std::make_unique<listed_watch>(watches_, watch_list::entry{prefix, std::move(changed)});
  }

  // A lease is named by a revision of its own, so no later process can grant it again.
  result<lease_id> grant_lease(std::chrono::seconds lifetime) override {
    if (const auto allowed = check_lease_lifetime(lifetime); !allowed) return allowed.error();
    const auto guard = enter();
    auto lease = commit({});
    if (lease) leases_[*lease] = {lifetime, time_.now() + lifetime, {}};
    return lease;
  }

  result<> renew_lease(lease_id lease) override {
    const auto guard = enter();
    const auto held = leases_.find(lease);
    if (held == leases_.end()) return lease_ended(lease);
    held->second.deadline = time_.now() + held->second.lifetime;
    return {};
  }

  result<> revoke_lease(lease_id lease) override {
    const auto guard = enter();
    if (const auto held = leases_.find(lease); held != leases_.end()) end_lease(held);
    return {};
  }

 private:
  struct lease_state {
    duration lifetime{};
    instant deadline{};
    /// Every key that was ever written under it.
    std::set<std::string> keys;
  };
  using lease_table = std::map<lease_id, lease_state>;

  /// Locks the store, and ends the overdue leases.
  std::unique_lock<std::mutex> enter() {
    std::unique_lock guard(mutex_);
    const auto now = time_.now();
    for (auto at = leases_.begin(); at != leases_.end();) {
      const auto lease = at++;
      if (lease->second.deadline < now) end_lease(lease);
    }
    return guard;
  }

  void end_lease(lease_table::iterator lease) {
    const auto keys = std::move(lease->second.keys);
    leases_.erase(lease);
    for (const auto& key : keys) {
      sweep({record_key(key)});
      watches_->notify(key);
    }
  }

  bool is_alive(const record& stored) const { return stored.lease == 0 || leases_.contains(stored.lease); }

  result<record> load(const std::string& stored_key) {
    const auto bytes = data_.get(stored_key);
    return bytes ? decode<record>(*bytes) : bytes.error();
  }

  result<store_entry> find(const std::string& key) {
    auto found = load(record_key(key));
    if (!found && !found.failed_as(failure::kind::missing)) return found.error();
    if (!found || !is_alive(*found)) return no_such_key(key);
    return store_entry{key, std::move(found->value), found->modified};
  }

  // The revision is used up even by a failed write, which may have happened.
  result<revision> commit(write_batch batch) {
    batch.put(std::string(revision_key), encode(++latest_));
    if (const auto written = data_.write(std::move(batch), durability::synced); !written)
      return written.error();
    return latest_;
  }

  database& data_;
  const clock& time_;
  std::mutex mutex_;
  revision latest_;
  lease_table leases_;
  std::shared_ptr<watch_list> watches_ = std::make_shared<watch_list>();
};

}  // namespace

result<std::unique_ptr<store>> open_embedded_store(database& data, const clock& time) {
  const auto stored = data.get(revision_key);
  if (!stored && !stored.failed_as(failure::kind::missing)) return stored.error();
  const auto latest = stored ? decode<revision>(*stored) : revision{0};
  if (!latest) return latest.error();
  const auto keys = data.keys(record_prefix, prefix_end(std::string(record_prefix)));
  if (!keys) return keys.error();
  auto opened = std::make_unique<embedded_store>(data, time, *latest);
  opened->sweep(*keys);
  return std::unique_ptr<store>(std::move(opened));
}

}  // namespace meander
