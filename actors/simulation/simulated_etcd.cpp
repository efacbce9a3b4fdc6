#include "actors/simulation/simulated_etcd.hpp"

#include <utility>

#include "storage/store_rules.hpp"

namespace meander {
namespace {

struct owning_watch final : store::watch_handle {
  std::shared_ptr<void> watcher;
};

}  // namespace

simulated_etcd::simulated_etcd(timeline& time) : time_(time) {
  expire_leases();
}

bool simulated_etcd::restore_snapshot() {
  if (!snapshot_) return false;
  state_ = *snapshot_;
  for (auto& [id, lease] : state_.leases) lease.deadline = time_.now() + lease.lifetime;
  notify(std::nullopt);
  return true;
}

result<store_entry> simulated_etcd::get(const std::string& key) {
  const auto found = state_.records.find(key);
  if (found == state_.records.end()) return no_such_key(key);
  return store_entry{key, found->second.value, found->second.modified};
}

result<std::vector<store_entry>> simulated_etcd::list(const std::string& prefix) {
  std::vector<store_entry> entries;
  for (const auto& [key, held] : state_.records) {
    if (key.starts_with(prefix)) entries.push_back({key, held.value, held.modified});
  }
  return entries;
}

result<revision> simulated_etcd::test_and_set(const std::string& key, revision expected,
                                              const std::optional<std::string>& value, lease_id lease) {
  if (const auto allowed = check_store_write(key, value); !allowed) return allowed.error();
  const auto current = state_.records.find(key);
  const revision found = current == state_.records.end() ? 0 : current->second.modified;
  if (found != expected) return changed_meanwhile(key, expected, found);
  if (value && lease != 0 && !state_.leases.contains(lease)) return lease_ended(lease);
  ++state_.latest;
  if (value) {
    state_.records[key] = {*value, state_.latest, lease};
  } else {
    state_.records.erase(key);
  }
  notify(key);
  return state_.latest;
}

std::unique_ptr<store::watch_handle> simulated_etcd::watch(const std::string& prefix,
                                                           std::function<void()> changed) {
  const auto added = std::make_shared<watcher>(watcher{prefix, std::move(changed)});
  std::erase_if(watchers_, [](const auto& each) { return each.expired(); });
  watchers_.push_back(added);
  auto handle = std::make_unique<owning_watch>();
  handle->watcher = added;
  return handle;
}

result<lease_id> simulated_etcd::grant_lease(std::chrono::seconds lifetime) {
  if (const auto allowed = check_lease_lifetime(lifetime); !allowed) return allowed.error();
  state_.leases[++last_lease_] = {lifetime, time_.now() + lifetime};
  return last_lease_;
}

result<> simulated_etcd::renew_lease(lease_id lease) {
  const auto held = state_.leases.find(lease);
  if (held == state_.leases.end() || held->second.deadline < time_.now()) return lease_ended(lease);
  held->second.deadline = time_.now() + held->second.lifetime;
  return {};
}

result<> simulated_etcd::revoke_lease(lease_id lease) {
  if (state_.leases.erase(lease) == 0) return {};
  std::vector<std::string> keys;
  for (const auto& [key, held] : state_.records) {
    if (held.lease == lease) keys.push_back(key);
  }
  if (!keys.empty()) ++state_.latest;
  for (const std::string& key : keys) {
    state_.records.erase(key);
    notify(key);
  }
  return {};
}

void simulated_etcd::notify(const std::optional<std::string>& key) {
  for (const auto& each : watchers_) {
    const auto alive = each.lock();
    if (alive && (!key || key->starts_with(alive->prefix))) alive->changed();
  }
}

void simulated_etcd::expire_leases() {
  for (const auto& [id, lease] : std::map(state_.leases)) {
    if (lease.deadline < time_.now()) (void)revoke_lease(id);
  }
  // Twice a second is how often etcd looks.
  time_.after(std::chrono::milliseconds(500), [this] { expire_leases(); });
}

}  // namespace meander
