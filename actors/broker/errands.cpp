#include "actors/broker/errands.hpp"

#include "storage/stored_form.hpp"

namespace meander::overlay {
namespace {

template <class T>
store_answer answer_of(const result<T>& outcome) {
  if (!outcome) return {.failed = outcome.error()};
  if constexpr (std::is_integral_v<T>) return {.number = *outcome};
  return {};
}

stored_value for_the_wire(store_entry entry) {
  return {std::move(entry.key), std::move(entry.value), entry.modified};
}

}  // namespace

result<stored_broker> load_broker(database& data) {
  stored_broker stored;
  if (const auto bytes = data.get(wish_key); !bytes.failed_as(failure::kind::missing)) {
    auto wish = bytes ? decode<membership_wish>(*bytes) : bytes.error();
    if (!wish) return wish.error();
    stored.wish = std::move(*wish);
  }
  const std::string prefix(log_copy::key_prefix);
  const auto keys = data.keys(prefix, prefix_end(prefix));
  if (!keys) return keys.error();
  for (const std::string& key : *keys) {
    const auto value = log_copy::is_entry(key) ? std::string() : data.get(key);
    if (!value) return value.error();
    const log_id log = log_copy::log_of(key);
    const auto restored = stored.copies.try_emplace(log, log).first->second.restore(key, *value);
    if (!restored) return restored.error();
  }
  return stored;
}

disk_outcome perform(const disk_task& task, database& data) {
  disk_outcome outcome{task.id};
  const auto note = [&](std::string_view key, std::string_view value) {
    outcome.found.emplace_back(key, value);
  };
  const auto done =
      task.changes ? data.write(*task.changes, durability::synced) : data.scan(task.from, task.to, note);
  if (!done) outcome.failed = done.error();
  return outcome;
}

void store_clerk::serve(node_id caller, const store_call& call) {
  if (call.what == store_call::kind::watch) return watch(caller, call.key);
  store_answer answer = perform(call);
  answer.id = call.id;
  send_(caller, std::move(answer));
}

void store_clerk::forget(node_id caller) {
  const std::lock_guard lock(mutex_);
  for (auto& [prefix, nodes] : watchers_) nodes.erase(caller);
}

store_answer store_clerk::perform(const store_call& call) {
  switch (call.what) {
    case store_call::kind::get: {
      auto entry = store_.get(call.key);
      if (entry) return {.found = {for_the_wire(std::move(*entry))}};
      return entry.failed_as(failure::kind::missing) ? store_answer{} : answer_of(entry);
    }
    case store_call::kind::list: {
      auto entries = store_.list(call.key);
      store_answer answer = answer_of(entries);
      if (!entries) return answer;
      for (store_entry& each : *entries) answer.found.push_back(for_the_wire(std::move(each)));
      return answer;
    }
    case store_call::kind::test_and_set:
      return answer_of(store_.test_and_set(call.key, call.expected, call.value, call.lease));
    case store_call::kind::grant_lease:
      return answer_of(store_.grant_lease(broker_lease_lifetime));
    case store_call::kind::renew_lease:
      return answer_of(store_.renew_lease(call.lease));
    case store_call::kind::revoke_lease:
      return answer_of(store_.revoke_lease(call.lease));
    default:
      return {.failed = failure{failure::kind::invalid, "an unknown call to the store"}};
  }
}

void store_clerk::watch(node_id caller, const std::string& prefix) {
  {
    const std::lock_guard lock(mutex_);
    watchers_[prefix].insert(caller);
  }
  if (watches_.contains(prefix)) return;
  watches_[prefix] = store_.watch(prefix, [this, prefix] {
    const std::lock_guard lock(mutex_);
    for (const node_id watcher : watchers_[prefix]) send_(watcher, store_touched{prefix});
  });
}

}  // namespace meander::overlay
