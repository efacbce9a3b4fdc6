#include "tests/sim/overlay/rewindable_store.hpp"

namespace meander::test {

rewindable_store::snapshot rewindable_store::snapshot::moved() const {
  snapshot copy;
  for (const auto& [key, each] : entries) {
    if (each.lease == 0) copy.entries[key] = {each.value, ++copy.latest};
  }
  return copy;
}

void rewindable_store::restore(snapshot earlier) {
  state_ = std::move(earlier);
  for (auto& [id, lease] : state_.leases) lease.deadline = time_.now() + lease.lifetime;
  notify(std::nullopt);
}

void rewindable_store::expire_leases(instant now) {
  for (const auto& [id, lease] : std::map(state_.leases)) {
    if (lease.deadline < now) (void)revoke_lease(id);
  }
}

result<store_entry> rewindable_store::get(const std::string& key) {
  const auto found = state_.entries.find(key);
  if (found == state_.entries.end()) return failure{failure::kind::missing, "no such key"};
  return store_entry{key, found->second.value, found->second.modified};
}

result<std::vector<store_entry>> rewindable_store::list(const std::string& prefix) {
  std::vector<store_entry> found;
  for (auto at = state_.entries.lower_bound(prefix);
       at != state_.entries.end() && at->first.starts_with(prefix); ++at) {
    found.push_back({at->first, at->second.value, at->second.modified});
  }
  return found;
}

result<revision> rewindable_store::test_and_set(const std::string& key, revision expected,
                                                const std::optional<std::string>& value, lease_id lease) {
  const auto current = get(key);
  if ((current ? current->modified : 0) != expected)
    return failure{failure::kind::conflict, "it has changed"};
  if (lease != 0 && !state_.leases.contains(lease)) return failure{failure::kind::missing, "no such lease"};
  ++state_.latest;
  state_.entries.erase(key);
  if (value) state_.entries[key] = {*value, state_.latest, lease};
  notify(key);
  return state_.latest;
}

std::unique_ptr<store::watch_handle> rewindable_store::watch(const std::string& prefix,
                                                             std::function<void()> changed) {
  struct handle final : watch_handle {
    std::shared_ptr<watcher> kept;
  };
  auto made = std::make_unique<handle>();
  made->kept = std::make_shared<watcher>(watcher{prefix, std::move(changed)});
  watchers_.push_back(made->kept);
  return made;
}

// Named by a revision, so that after a restore the same name is granted again.
result<lease_id> rewindable_store::grant_lease(std::chrono::seconds lifetime) {
  state_.leases[++state_.latest] = {lifetime, time_.now() + lifetime};
  return state_.latest;
}

result<> rewindable_store::renew_lease(lease_id lease) {
  const auto found = state_.leases.find(lease);
  if (found == state_.leases.end()) return failure{failure::kind::missing, "no such lease"};
  found->second.deadline = time_.now() + found->second.lifetime;
  return {};
}

result<> rewindable_store::revoke_lease(lease_id lease) {
  if (state_.leases.erase(lease) == 0) return {};
  std::erase_if(state_.entries, [&](const auto& each) {
    if (each.second.lease == lease) notify(each.first);
    return each.second.lease == lease;
  });
  return {};
}

void rewindable_store::notify(const std::optional<std::string>& key) {
  std::erase_if(watchers_, [&](const std::weak_ptr<watcher>& each) {
    const auto alive = each.lock();
    if (alive && (!key || key->starts_with(alive->prefix))) alive->changed();
    return !alive;
  });
}

}  // namespace meander::test
