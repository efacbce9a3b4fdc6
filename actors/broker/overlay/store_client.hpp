#pragma once

#include <functional>
#include <map>
#include <string>

#include "actors/broker/overlay/broker_context.hpp"

namespace meander::overlay {

/// A broker's calls to the store, which its node's store caller makes for it. Every call is answered, later.
class store_client {
 public:
  using continuation = std::function<void(store_answer&)>;

  explicit store_client(broker_context& context) : context_(context) {}

  void call(store_call request, continuation then);
  /// The same for a call that is part of a change, and counts towards its cost. After a failure that is not a
  /// conflict, the answer is held back for a moment, so the caller may simply try again.
  void call_for_change(store_call request, continuation then);
  /// `touched` is also called whenever news may have been missed.
  void watch(const std::string& prefix, std::function<void()> touched);

  void receive(store_answer& answer);
  void receive(const store_touched& news);

  /// Contact with the store was broken, so it may have gone back in time. All that is watched is read again.
  void note_gap();
  /// How often that has been.
  std::uint64_t gaps() const { return gaps_; }

  /// Calls count towards the change that leads to this epoch.
  void charge_to(std::uint64_t epoch) { charged_epoch_ = epoch; }
  void describe_change(const overlay_map& made);
  const std::map<std::uint64_t, change_status>& costs() const { return costs_; }
  /// Why the last call failed, if the store was not to be had.
  const std::string& trouble() const { return trouble_; }

 private:
  change_status& cost_of(std::uint64_t epoch);

  broker_context& context_;
  std::map<std::uint64_t, continuation> waiting_;
  std::map<std::string, std::function<void()>> watches_;
  std::uint64_t gaps_ = 0;
  std::uint64_t charged_epoch_ = 0;
  std::map<std::uint64_t, change_status> costs_;
  std::string trouble_;
};

inline store_call reading(std::string key) {
  return {.what = store_call::kind::get, .key = std::move(key)};
}

inline store_call listing(std::string prefix) {
  return {.what = store_call::kind::list, .key = std::move(prefix)};
}

/// Without a value, erasing.
inline store_call writing(std::string key, revision expected, std::optional<std::string> value) {
  return {.what = store_call::kind::test_and_set,
          .key = std::move(key),
          .expected = expected,
          .value = std::move(value)};
}

inline bool failed_as(const store_answer& answer, failure::kind what) {
  return answer.failed && answer.failed->what == what;
}

/// 0 if the key that was read is absent.
inline revision revision_in(const store_answer& answer) {
  return answer.found.empty() ? 0 : answer.found.front().modified;
}

/// What was read; for an absent key, an empty record.
template <class Record>
result<Record> record_in(const store_answer& answer) {
  if (answer.failed) return *answer.failed;
  return answer.found.empty() ? Record{} : decode<Record>(answer.found.front().value);
}

inline result<log_directory> directory_in(const store_answer& answer) {
  if (answer.failed) return *answer.failed;
  return answer.found.empty() ? log_directory{} : decode_directory(answer.found.front().value);
}

}  // namespace meander::overlay
