#include "actors/broker/io_tasks.hpp"

#include "storage/kv/stored_form.hpp"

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

/// These only stand in for the store, so a node starts without those that are damaged.
void load_memories(database& data, stored_broker& stored) {
  const auto bytes = data.get(directory_key);
  if (auto logs = bytes ? decode_directory(*bytes) : bytes.error()) stored.logs = std::move(*logs);
  const std::string prefix(durable_memory::key_prefix);
  (void)data.scan(prefix, prefix_end(prefix), [&](std::string_view key, std::string_view value) {
    if (auto record = decode<durable_record>(value))
      stored.durables.emplace(key.substr(prefix.size()), std::move(*record));
  });
}

}  // namespace

result<stored_broker> load_broker(database& data) {
  stored_broker stored;
  if (const auto bytes = data.get(wish_key); !bytes.failed_as(failure::kind::missing)) {
    auto wish = bytes ? decode<membership_wish>(*bytes) : bytes.error();
    if (!wish) return wish.error();
    stored.wish = std::move(*wish);
  }
  load_memories(data, stored);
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

void store_caller::serve(const store_call& call) {
  if (call.what == store_call::kind::watch) {
    watches_.push_back(store_.watch(call.key, [this, prefix = call.key] { send_(store_touched{prefix}); }));
    return;
  }
  store_answer answer = perform(call);
  answer.id = call.id;
  send_(std::move(answer));
}

result<> store_caller::check_cluster() {
  if (unchecked_cluster_ == 0) return {};
  const auto id = store_.get(cluster_id_key);
  if (!id && !id.failed_as(failure::kind::missing)) return id.error();
  if (!id || id->value != encode(unchecked_cluster_))
    return failure{failure::kind::unavailable, "it is not that of this node's cluster"};
  unchecked_cluster_ = 0;
  return {};
}

store_answer store_caller::perform(const store_call& call) {
  if (const auto checked = check_cluster(); !checked) return answer_of(checked);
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

}  // namespace meander::overlay
