// With a window: one row for each key and window, once the watermark reaches the window's end.
//
// Whether a window still takes a row is judged by that row's own watermark, never by whether the window has
// been put out. So a window may wait, ended, for the end of its step, and where steps begin changes nothing.

#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

#include <meander/detail/keyed_store.hpp>
#include <meander/json.hpp>
#include <meander/time.hpp>

#include "actors/engine/operators/aggregate/deadline_queue.hpp"
#include "actors/engine/operators/aggregate/disjoint_windows.hpp"
#include "actors/engine/operators/aggregate/key_lookahead.hpp"
#include "actors/engine/operators/aggregate/sliding_windows.hpp"

namespace meander::aggregate {
namespace {

/// Far beyond any date, and far enough from overflow for any window's length to be added.
constexpr timestamp farthest_time = timestamp{1} << 62;

/// The years 0 to 9999.
constexpr timestamp earliest_timestamp = -62'167'219'200'000;
constexpr timestamp end_of_timestamps = 253'402'300'800'000;

/// Spells a time anew only if it differs from the last, so that the rows of one window share the text.
class time_text {
 public:
  value of(timestamp time, arena& output) {
    if (kept_.is_null() || time != time_) {
      text_.clear();
      append_time(text_, time);
      const bool fits = earliest_timestamp <= time && time < end_of_timestamps;
      kept_ = fits ? value::timestamp(output.copy(text_)) : value::text(output.copy(text_));
      time_ = time;
    }
    return kept_;
  }
  /// For when the output is taken.
  void forget() { kept_ = {}; }

 private:
  timestamp time_ = 0;
  std::string text_;
  value kept_;
};

/// `Windows` is disjoint_windows or sliding_windows. A key has a timer no later than the last moment at which
/// its first window can take a row. So a session that grows leaves the timers alone.
template <class Windows>
class windowed final : public key_checking_operation {
 public:
  windowed(const plan& checked, group_range groups)
      : key_checking_operation(checked.key_types),
        has_bounds_(checked.window.needs_time()),
        timer_lead_(checked.window.type == window_rule::kind::session ? 0 : 1),
        key_fields_(checked.key.size()),
        prefetch_depth_(checked.calls.size() > 1 ? 2 : 1),
        answers_empty_input_(!has_bounds_ && checked.key.empty() &&
                             groups.contains(store::group_of(key_view()))),
        keys_(checked.key),
        calculator_(checked),
        windows_(checked, calculator_) {}

  void restore(key_group group, std::string_view segment) override {
    store_.restore(group, segment);
    is_restored_ = true;
  }
  void start() override {
    if (!std::exchange(is_restored_, false)) return;
    // Earlier versions saved their timers.
    while (store_.pop_timer(detail::timer_kind::event_time, end_of_time)) {
    }
    store_.for_each([&](const key_view& key, const state& open) {
      if (!open.empty()) watch(key, key.hash(), windows_.first_end(open));
    });
  }
  void save(state_writer& out) override { store_.save(out); }
  bool save_some(state_writer& out, std::size_t bytes) override { return store_.save_some(out, bytes); }
  void inherit(operation& previous) override {
    auto& before = dynamic_cast<windowed&>(previous);
    store_.swap(before.store_);
    std::swap(deadlines_, before.deadlines_);
  }

  void process(const step_input& in, step_output& out) override {
    if (in.rows) take_rows(in, out);
    if constexpr (std::is_same_v<Windows, disjoint_windows>) {
      if (in.ends() && answers_empty_input_ && store_.size() == 0) {
        store_.touch(key_view()).by_end.try_emplace(end_of_time);
        watch(key_view(), key_view().hash(), end_of_time);
      }
    }
    if (in.watermark != no_time && !in.partial) fire_due_timers(in, out);
    out.rows = calculator_.take_rows();
    start_text_.forget();
    end_text_.forget();
  }

 private:
  using state = typename Windows::state;
  using store = detail::keyed_store<stored_key, state>;

  [[gnu::noinline]] void take_rows(const step_input& in, step_output& out) {
    const detail::keyed_rows input = detail::keyed_batch::rows_of(*in.rows);
    keys_.read(input);
    key_types_.note(keys_);
    calculator_.bind(*input.rows);
    for_each_key(keys_.hashes(), store_, prefetch_depth_, out, [&](cause row, std::uint32_t likely) {
      const key_view& key = keys_.key(row);
      const std::uint64_t hash = keys_.hashes()[row];
      const timestamp time = in.time(row);
      if (has_bounds_ && (time < -farthest_time || time > farthest_time))
        throw record_error("the record has no event time");
      state& open = store_.touch(key, hash, likely);
      const timestamp first = open.empty() ? no_time : open.first();
      try {
        if (!windows_.add(open, {row, time, in.watermark_at(row), keys_.reals(row)})) out.late.push_back(row);
      } catch (const record_error& error) {
        out.rejected.push_back({row, error.what()});
      }
      if (open.empty()) {
        store_.erase(key, hash);
      } else if (first == no_time || open.first() < first) {
        watch(key, hash, windows_.first_end(open));
      }
    });
  }

  void watch(const key_view& key, std::uint64_t hash, timestamp end) {
    deadlines_.add(end - timer_lead_, key, hash);
  }

  /// Pauses only before another timer, so that the next call does not take the input for empty.
  void fire_due_timers(const step_input& in, step_output& out) {
    const timestamp limit = in.watermark - 1;
    if (deadlines_.has_due(limit))
      out.timers.reserve(std::min(deadlines_.due_count(), in.room / sizeof(step_output::timer)));
    while (deadlines_.has_due(limit)) {
      if (!out.timers.empty() &&
          calculator_.emitted_bytes() + out.timers.size() * sizeof(step_output::timer) >= in.room) {
        out.paused_after = static_cast<cause>(in.size() + out.timers.size() - 1);
        return;
      }
      fire(deadlines_.pop(store_), in, out);
    }
  }

  void fire(const deadline& due, const step_input& in, step_output& out) {
    const timestamp end = due.time + timer_lead_;
    state& open = store_.touch(due.key, due.hash);
    if (ends_by(open, end)) close(due.key.bytes(), open, end, due.fire(in, out), out);
    if (open.empty()) {
      store_.erase(due.key, due.hash);
    } else {
      watch(due.key, due.hash, windows_.first_end(open));
    }
  }

  bool ends_by(const state& open, timestamp time) const {
    return !open.empty() && windows_.first_end(open) <= time;
  }

  /// Where a zone skips time or a month is short, several sliding windows end together, or are even the same.
  void close(std::string_view key, state& open, timestamp end, cause timer, step_output& out) {
    std::optional<timestamp> last_start;
    do {
      const closed_window closed = windows_.close_first(open);
      if (closed.start != last_start) put_out(key, closed, end, timer, out);
      last_start = closed.start;
      windows_.drop_first(open);
    } while (ends_by(open, end));
  }

  void put_out(std::string_view key, const closed_window& closed, timestamp end, cause timer,
               step_output& out) {
    const auto heading = calculator_.heading();
    decode_key(key, closed.reals, heading.first(key_fields_), calculator_.memory());
    if (has_bounds_) {
      heading[key_fields_] = start_text_.of(closed.start, calculator_.memory());
      heading[key_fields_ + 1] = end_text_.of(end, calculator_.memory());
    }
    try {
      if (closed.failure) std::rethrow_exception(closed.failure);
      calculator_.emit(*closed.so_far);
      out.causes.push_back(timer);
    } catch (const record_error& error) {
      std::string group;
      append_json(group, value::array(heading));
      out.rejected.push_back({timer, std::string(error.what()) + (heading.empty() ? "" : ", for " + group)});
    }
  }

  const bool has_bounds_;
  /// How long before a window's end its timer is. A row at a session's very end still extends it.
  const timestamp timer_lead_;
  const std::size_t key_fields_;
  /// Several accumulators lie apart from their window.
  const int prefetch_depth_;
  /// As in SQL, an aggregate of everything has its one row even if there was no record.
  const bool answers_empty_input_;
  key_reader keys_;
  calculator calculator_;
  Windows windows_;
  store store_;
  deadline_queue deadlines_;
  bool is_restored_ = false;

  time_text start_text_;
  time_text end_text_;
};

}  // namespace

std::unique_ptr<operation> make_windowed(const plan& checked, group_range groups) {
  if (checked.window.slides()) return std::make_unique<windowed<sliding_windows>>(checked, groups);
  return std::make_unique<windowed<disjoint_windows>>(checked, groups);
}

}  // namespace meander::aggregate
