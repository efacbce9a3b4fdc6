#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <meander/detail/keyed_store.hpp>
#include <meander/detail/operations.hpp>

namespace meander::detail {

/// The record's key as the store keeps it, without a copy if the record has it in that form.
template <class In, class KeyOf>
decltype(auto) key_in(const In& record, const KeyOf& key_of) {
  using key = key_type<KeyOf, In>;
  if constexpr (std::is_same_v<std::invoke_result_t<const KeyOf&, const In&>, const key&>) {
    return std::invoke(key_of, record);
  } else {
    return key(std::invoke(key_of, record));
  }
}

/// 0, and so key group 0, if the key function throws. It throws again when that group's task gets the record.
template <class In, class KeyOf>
std::uint64_t hash_key_in(const In& record, const KeyOf& key_of) {
  try {
    return key_traits<key_type<KeyOf, In>>::hash(std::invoke(key_of, record));
  } catch (...) {
    return 0;
  }
}

template <class In, class KeyOf>
void partition_by(const KeyOf& key_of, const records& batch, std::span<key_group> groups) {
  const typed_view<In> view(&batch);
  const std::span<const In> rows = view.rows();
  for (std::size_t row = 0; row < rows.size(); ++row)
    groups[row] = group_of_hash(hash_key_in(rows[row], key_of));
  for (const step_output::rejection& unfit : view.unfit()) groups[unfit.of] = 0;
}

template <class Key>
std::string key_words(const Key& key) {
  if constexpr (std::is_same_v<Key, std::string>) {
    return key;
  } else if constexpr (requires { typename key_traits<Key>::number; }) {
    return std::to_string(static_cast<typename key_traits<Key>::number>(key));
  } else {
    std::string words;
    std::apply([&](const auto&... parts) { (words.append(", ").append(key_words(parts)), ...); }, key);
    return words.erase(0, 2);
  }
}

template <class In, class KeyOf>
std::vector<std::string> name_keys_by(const KeyOf& key_of, const records& batch) {
  const typed_view<In> view(&batch);
  std::vector<std::string> names;
  for (const In& record : view.rows()) names.push_back(key_words(key_in(record, key_of)));
  return names;
}

/// Whether a timer may be set from a record's callback, or from that of the timer `firing`. Throws if it is
/// wrong to try.
bool admit_timer(bool has_callback, const std::optional<timer>& firing, bool on_clock, timestamp time);

/// The `state` that callbacks see: the store, pointed at one key after another.
template <class State, class Key>
class state_cursor final : public state<State, Key> {
 public:
  state_cursor(keyed_store<Key, State>& store, bool has_on_timer)
      : store_(store), has_on_timer_(has_on_timer) {}

  void point_at(const Key& key, std::uint64_t hash, std::uint32_t likely_position = key_index::none) {
    this->key_ = &key;
    this->current_ = nullptr;
    hash_ = hash;
    likely_position_ = likely_position;
  }
  void begin_timer(const timer& fired) { firing_ = fired; }

  const State* peek() const override { return store_.find(this->key(), hash_); }
  void clear() override {
    this->current_ = nullptr;
    store_.erase(this->key(), hash_);
  }

 private:
  static timer_kind kind(bool on_clock) { return on_clock ? timer_kind::clock : timer_kind::event_time; }

  State& touch() override { return store_.touch(this->key(), hash_, likely_position_); }
  void schedule(bool on_clock, timestamp time) override {
    if (admit_timer(has_on_timer_, firing_, on_clock, time))
      store_.set_timer(this->key(), hash_, kind(on_clock), time);
  }
  void unschedule(bool on_clock, timestamp time) override {
    store_.cancel_timer(this->key(), kind(on_clock), time);
  }

  keyed_store<Key, State>& store_;
  bool has_on_timer_;
  std::uint64_t hash_ = 0;
  std::uint32_t likely_position_ = key_index::none;
  std::optional<timer> firing_;
};

template <class Component, class KeyOf>
class keyed_operation final : public user_operation<Component> {
  using in_type = typename keyed_of<Component>::in;
  using step_type = typed_step<in_type, typename keyed_of<Component>::out>;
  using key = key_type<KeyOf, in_type>;
  using state_type = typename keyed_of<Component>::state_type;
  using cursor_type = state_cursor<state_type, key>;

 public:
  keyed_operation(const task_context& task, const auto& make, KeyOf key_of)
      : user_operation<Component>(task, make), key_of_(std::move(key_of)) {}

  void process(const step_input& in, step_output& out) override {
    step_type step(this->task_, in, out);
    cursor_type cursor(store_, has_on_timer<Component>);
    process_records(step, cursor);
    if constexpr (has_on_timer<Component>) {
      if (!in.partial) fire_due_timers(step, cursor, in);
    }
    step.close();
  }

  void save(state_writer& out) override { store_.save(out); }
  bool save_some(state_writer& out, std::size_t bytes) override { return store_.save_some(out, bytes); }
  void restore(key_group group, std::string_view segment) override { store_.restore(group, segment); }
  void inherit(operation& previous) override { store_.swap(dynamic_cast<keyed_operation&>(previous).store_); }
  timestamp next_clock_timer() const override {
    // Timers that an earlier build left can never fire without a callback.
    return has_on_timer<Component> ? store_.next_timer(timer_kind::clock) : end_of_time;
  }

 private:
  /// How many records ahead a key's state is fetched. Its place in the index is fetched twice as far ahead.
  static constexpr std::size_t lookahead = 8;

  void process_records(step_type& step, cursor_type& cursor) {
    const std::span<const in_type> rows = step.rows();
    hashes_.resize(rows.size() + 2 * lookahead);
    std::uint64_t* const hashes = hashes_.data();
    for (std::size_t row = 0; row < rows.size(); ++row) hashes[row] = hash_key_in(rows[row], key_of_);

    std::array<std::uint32_t, lookahead> positions{};
    step.for_each_row([&](const in_type& record, std::size_t row) {
      store_.prefetch_index(hashes[row + 2 * lookahead]);
      const std::uint32_t position =
          std::exchange(positions[row % lookahead], store_.prefetch_state(hashes[row + lookahead]));
      const key& current = key_in(record, key_of_);
      cursor.point_at(current, hashes[row], position);
      with_context(step, call_process, this->component_, record, cursor, step.out());
    });
  }

  void fire_due_timers(step_type& step, cursor_type& cursor, const step_input& in) {
    const bool ending = in.watermark == end_of_time;
    if (!paused_in_event_time_ &&
        !fire_timers(step, cursor, timer_kind::clock, ending ? end_of_time : in.clock, ending))
      return;
    paused_in_event_time_ = !fire_timers(step, cursor, timer_kind::event_time, in.watermark, ending);
  }

  /// Returns false if it paused.
  bool fire_timers(step_type& step, cursor_type& cursor, timer_kind kind, timestamp limit, bool ending) {
    while (auto due = store_.pop_timer(kind, limit)) {
      const timer fired{due->fired.time, due->fired.on_clock, ending};
      step.begin_timer(std::move(due->fired));
      cursor.point_at(due->key, due->hash);
      cursor.begin_timer(fired);
      try {
        with_context(step, call_on_timer, this->component_, fired, cursor, step.out());
      } catch (...) {
        step.reject();
      }
      if (step.pause_if_full()) return false;
    }
    return true;
  }

  KeyOf key_of_;
  keyed_store<key, state_type> store_;
  std::vector<std::uint64_t> hashes_;
  /// A clock timer that is set from then on must wait for the next step, as it would without the pause.
  bool paused_in_event_time_ = false;
};

}  // namespace meander::detail
