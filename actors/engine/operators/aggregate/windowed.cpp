// With a window: one row for each key and window, once the watermark reaches the window's end.
//
// Whether a window still takes a row is judged by that row's own watermark, never by whether the window has
// been put out. So a window may wait, ended, for the end of its step, and where steps begin changes nothing.

#include <iterator>
#include <map>

#include <meander/detail/keyed_store.hpp>
#include <meander/json.hpp>
#include <meander/time.hpp>

#include "actors/engine/operators/aggregate/calculator.hpp"
#include "actors/engine/operators/aggregate/key_lookahead.hpp"

namespace meander::aggregate {
namespace {

using detail::timer_kind;

/// Far beyond any date, and far enough from overflow for any window's length to be added.
constexpr timestamp farthest_time = timestamp{1} << 62;

struct window {
  timestamp start = 0;
  /// As in the window's first row.
  real_fields reals = 0;
  totals so_far;
};

using windows_by_end = std::map<timestamp, window>;

/// One key's windows. The key has a timer no later than the last moment at which the first can take a row. So
/// a session that grows leaves the timers alone.
struct open_windows {
  windows_by_end by_end;

  [[gnu::always_inline]] void prefetch() const {
    if (!by_end.empty()) detail::prefetch_object(*by_end.begin());
  }

  void save(boost::archive::binary_oarchive& archive, unsigned /*version*/) const {
    archive << static_cast<std::uint64_t>(by_end.size());
    for (const auto& [end, open] : by_end) archive << end << open.start << open.reals << open.so_far;
  }
  void load(boost::archive::binary_iarchive& archive, unsigned /*version*/) {
    std::uint64_t count = 0;
    for (archive >> count; count > 0; --count) {
      timestamp end = 0;
      archive >> end;
      window& open = by_end[end];
      archive >> open.start >> open.reals >> open.so_far;
    }
  }
  BOOST_SERIALIZATION_SPLIT_MEMBER()
};

/// Spells a time anew only if it differs from the last, as few do among the rows of one window.
class time_text {
 public:
  value of(timestamp time) {
    if (text_.empty() || time != time_) {
      text_.clear();
      append_time(text_, time);
      time_ = time;
    }
    return value::text(text_);
  }

 private:
  timestamp time_ = 0;
  std::string text_;
};

class windowed final : public key_checking_operation {
 public:
  windowed(const plan& checked, group_range groups)
      : key_checking_operation(checked.key_types),
        rule_(checked.window),
        timer_lead_(rule_.type == window_rule::kind::session ? 0 : 1),
        key_fields_(checked.key.size()),
        answers_empty_input_(rule_.type == window_rule::kind::all && checked.key.empty() &&
                             groups.contains(store::group_of(std::string_view{}))),
        keys_(checked.key),
        calculator_(checked) {}

  void restore(key_group group, std::string_view piece) override { store_.restore(group, piece); }
  void save(state_writer& out) override { store_.save(out); }
  bool save_some(state_writer& out, std::size_t bytes) override { return store_.save_some(out, bytes); }
  void inherit(operation& previous) override { store_.swap(dynamic_cast<windowed&>(previous).store_); }

  void process(const step_input& in, step_output& out) override {
    if (in.rows) take_rows(in, out);
    if (in.ends() && answers_empty_input_ && store_.size() == 0) {
      store_.touch(std::string_view{}).by_end.try_emplace(end_of_time);
      watch(std::string_view{}, store::hash(std::string_view{}), end_of_time);
    }
    if (in.watermark != no_time) {
      while (auto due = store_.pop_timer(timer_kind::event_time, in.watermark - 1))
        fire(std::move(*due), in, out);
    }
    out.rows = calculator_.take_rows();
  }

 private:
  using store = detail::keyed_store<std::string, open_windows>;

  struct arrival {
    const table& rows;
    std::size_t index;
    timestamp time;
    timestamp watermark;
    real_fields reals;
  };

  /// How to take a row out of a window again.
  struct undo {
    windows_by_end::iterator changed;
    totals before;
    bool opened = false;
  };

  void take_rows(const step_input& in, step_output& out) {
    const auto rows = in.rows->to_table();
    calculator_.bind(*rows);
    lookahead_.for_each(*rows, keys_, store_, out, [&](cause row, const row_key& key) {
      key_types_.note(key.fields);
      const timestamp time = in.time(row);
      if (rule_.needs_time() && (time < -farthest_time || time > farthest_time))
        throw record_error("the record has no event time");
      windows_by_end& open = store_.touch(key.bytes(), key.hash).by_end;
      const timestamp first_end = open.empty() ? no_time : open.begin()->first;
      const arrival next{*rows, row, time, in.watermark_at(row), reals_among(key.fields)};
      try {
        const bool taken = rule_.type == window_rule::kind::session ? add_to_session(open, next)
                                                                    : add_to_windows(open, next);
        if (!taken) out.late.push_back(row);
      } catch (const record_error& error) {
        out.rejected.push_back({row, error.what()});
      }
      if (open.empty()) {
        store_.erase(key.bytes(), key.hash);
      } else if (first_end == no_time || open.begin()->first < first_end) {
        watch(key.bytes(), key.hash, open.begin()->first);
      }
    });
  }

  /// False if the row is late for any of its windows; the others take it. Changes nothing if it throws.
  bool add_to_windows(windows_by_end& open, const arrival& row) {
    const bool has_bounds = rule_.needs_time();
    timestamp end = has_bounds ? rule_.last_start(row.time) + rule_.size : end_of_time;
    const timestamp passed = has_bounds ? std::max(row.time, row.watermark) : no_time;
    if (end <= passed) return false;
    calculator_.read(row.rows, row.index);
    std::size_t changed = 0;
    try {
      for (auto at = open.upper_bound(end); end > passed; end = has_bounds ? end - rule_.every : passed) {
        const bool opens = at == open.begin() || std::prev(at)->first != end;
        at = opens ? open.emplace_hint(at, end, window{has_bounds ? end - rule_.size : no_time, row.reals})
                   : std::prev(at);
        if (changed == undos_.size()) undos_.emplace_back();
        undo& noted = undos_[changed++];
        noted.changed = at;
        if (!opens) noted.before = at->second.so_far;
        noted.opened = opens;
        calculator_.add(at->second.so_far);
      }
    } catch (const record_error&) {
      for (const undo& noted : std::span(undos_).first(changed)) {
        if (noted.opened) {
          open.erase(noted.changed);
        } else {
          noted.changed->second.so_far = noted.before;
        }
      }
      throw;
    }
    return end <= row.time;
  }

  /// The same for sessions. A row's own absorbs those that it touches and that have not ended.
  bool add_to_session(windows_by_end& open, const arrival& row) {
    const timestamp own_end = row.time + rule_.size;
    const auto first = open.lower_bound(std::max(row.time, row.watermark));
    auto past = first;
    joined_.accumulators.clear();
    for (; past != open.end() && past->second.start <= own_end; ++past)
      calculator_.merge(joined_, past->second.so_far);
    if (first == past && own_end < row.watermark) return false;
    calculator_.read(row.rows, row.index);
    calculator_.add(joined_);
    if (first == past) {
      open.emplace_hint(past, own_end, window{row.time, row.reals, joined_});
      return true;
    }

    const timestamp end = std::max(own_end, std::prev(past)->first);
    open.erase(std::next(first), past);
    first->second.start = std::min(first->second.start, row.time);
    first->second.so_far = joined_;
    if (end != first->first) {
      auto session = open.extract(first);
      session.key() = end;
      open.insert(past, std::move(session));
    }
    return true;
  }

  void watch(std::string_view key, std::uint64_t hash, timestamp end) {
    store_.set_timer(key, hash, timer_kind::event_time, end - timer_lead_);
  }

  void fire(store::due_timer due, const step_input& in, step_output& out) {
    const std::uint64_t hash = due.hash;
    const timestamp end = due.fired.time + timer_lead_;
    windows_by_end& open = store_.touch(due.key, hash).by_end;
    if (!open.empty() && open.begin()->first == end) {
      put_out(due.key, open.begin()->second, end, out.add_timer(in, std::move(due.fired)), out);
      open.erase(open.begin());
    }
    if (open.empty()) {
      store_.erase(due.key, hash);
    } else {
      watch(due.key, hash, open.begin()->first);
    }
  }

  void put_out(std::string_view key, const window& closed, timestamp end, cause timer, step_output& out) {
    scratch_.clear();
    const auto heading = calculator_.heading();
    decode_key(key, closed.reals, heading.first(key_fields_), scratch_);
    if (rule_.needs_time()) {
      heading[key_fields_] = start_text_.of(closed.start);
      heading[key_fields_ + 1] = end_text_.of(end);
    }
    try {
      calculator_.emit(closed.so_far);
      out.causes.push_back(timer);
    } catch (const record_error& error) {
      std::string group;
      append_json(group, value::array(heading));
      out.rejected.push_back({timer, std::string(error.what()) + (heading.empty() ? "" : ", for " + group)});
    }
  }

  const window_rule rule_;
  /// How long before a window's end its timer is. A row at a session's very end still extends it.
  const timestamp timer_lead_;
  const std::size_t key_fields_;
  /// As in SQL, an aggregate of everything has its one row even if there was no record.
  const bool answers_empty_input_;
  key_reader keys_;
  key_lookahead lookahead_;
  calculator calculator_;
  store store_;

  /// For the current row. They outlast it so that their memory is used again.
  std::vector<undo> undos_;
  totals joined_;
  arena scratch_;
  time_text start_text_;
  time_text end_text_;
};

}  // namespace

std::unique_ptr<operation> make_windowed(const plan& checked, group_range groups) {
  return std::make_unique<windowed>(checked, groups);
}

}  // namespace meander::aggregate
