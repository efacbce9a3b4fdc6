#include "actors/broker/log/directory_sync.hpp"

namespace meander::overlay {

directory_sync::directory_sync(broker_context& context, store_client& store, disk_queue& disk,
                               log_directory remembered, listener changed)
    : context_(context), store_(store), disk_(disk), changed_(std::move(changed)) {
  context_.logs = std::move(remembered);
}

void directory_sync::start() {
  is_started_ = true;
  store_.watch(keys::logs, [this] {
    is_stale_ = true;
    review();
  });
}

void directory_sync::learn(log_id log, const log_record& record) {
  const auto known = context_.logs.find(log);
  if (known == context_.logs.end() || !log_record(known->second).merge(record)) return;
  merge({{log, record}});
  is_stale_ = true;
  context_.review.soon();
}

void directory_sync::review() {
  if (!is_started_ || is_calling_ || !std::exchange(is_stale_, false)) return;
  is_calling_ = true;
  store_.call_for_change(reading(keys::logs), [this](const store_answer& answer) {
    is_calling_ = false;
    context_.review.soon();
    const auto logs = directory_in(answer);
    if (logs) return take_stored(*logs, revision_in(answer));
    is_stale_ = true;
  });
}

void directory_sync::write(log_directory changes, bool claims) {
  if (changes.empty() && !store_is_behind_) return;
  changes.insert(context_.logs.begin(), context_.logs.end());
  is_calling_ = true;
  store_call request = writing(keys::logs, context_.logs_revision, encode_directory(changes));
  store_.call_for_change(
      std::move(request), [this, next = std::move(changes), claims](const store_answer& answer) {
        is_calling_ = false;
        context_.review.soon();
        is_stale_ = is_stale_ || answer.failed;
        if (answer.failed) return;
        context_.world.reach(claims ? failpoint::broker_log_claimed : failpoint::broker_holders_recorded);
        take_stored(next, answer.number);
      });
}

void directory_sync::merge(const log_directory& logs) {
  bool has_changed = false;
  for (const auto& [log, record] : logs) {
    const auto [known, is_new] = context_.logs.try_emplace(log, record);
    if (!is_new && !known->second.merge(record)) continue;
    has_changed = true;
    changed_(log, is_new && context_.knows_logs && record.edition == 0);
  }
  if (has_changed) disk_.staged().put(directory_key, encode_directory(context_.logs));
}

void directory_sync::take_stored(const log_directory& logs, revision modified) {
  merge(logs);
  store_is_behind_ = context_.logs != logs;
  context_.logs_revision = modified;
  context_.knows_logs = true;
}

}  // namespace meander::overlay
