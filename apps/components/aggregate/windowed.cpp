// With a window: one row for each key and window, once the watermark reaches the window's end.
//
// Whether a window still takes a row is judged by that row's own watermark, never by whether the window has
// been put out. So a window may wait, ended, for the end of its step, and where steps begin changes nothing.

#include <map>

#include <meander/detail/keyed_store.hpp>
#include <meander/json.hpp>
#include <meander/time.hpp>

#include "calculator.hpp"
#include "keys.hpp"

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

/// One key's windows. Each has a timer, at the last moment at which it can take a row.
struct open_windows {
  std::map<timestamp, window> by_end;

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

class windowed final : public operation {
 public:
  windowed(const plan& checked, group_range groups)
      : rule_(checked.window),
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
      store_.set_timer(std::string_view{}, timer_kind::event_time, end_of_time - 1);
    }
    if (in.watermark != no_time) {
      while (auto due = store_.pop_timer(timer_kind::event_time, in.watermark - 1))
        close(std::move(*due), in, out);
    }
    out.rows = calculator_.take_rows();
  }

 private:
  using store = detail::keyed_store<std::string, open_windows>;

  void take_rows(const step_input& in, step_output& out) {
    const auto rows = in.rows->to_table();
    calculator_.bind(*rows);
    keys_.for_each(*rows, store_, out, [&](cause row, const row_key& key) {
      stage(key, in.time(row), in.watermark_at(row));
      if (staged_.empty()) return out.late.push_back(row);
      calculator_.read(*rows, row);
      for (auto& [end, changed] : staged_) calculator_.add(changed.so_far);
      commit(key);
    });
  }

  /// Copies the windows that a row goes to, so that the state changes only if all of them take it.
  void stage(const row_key& key, timestamp time, timestamp watermark) {
    static const open_windows none;
    const open_windows* found = store_.find(key.bytes(), key.hash);
    const open_windows& open = found != nullptr ? *found : none;
    const real_fields reals = reals_among(key.fields);
    staged_.clear();
    absorbed_.clear();
    if (rule_.type == window_rule::kind::all) return stage_one(open, end_of_time, {no_time, reals});

    if (time < -farthest_time || time > farthest_time) throw record_error("the record has no event time");
    if (rule_.type == window_rule::kind::session) return stage_session(open, {time, reals}, watermark);
    for (timestamp start = rule_.last_start(time); start + rule_.size > std::max(time, watermark);
         start -= rule_.every) {
      stage_one(open, start + rule_.size, {start, reals});
    }
  }

  void stage_one(const open_windows& open, timestamp end, const window& fresh) {
    const auto found = open.by_end.find(end);
    staged_.emplace_back(end, found != open.by_end.end() ? found->second : fresh);
  }

  /// A row opens a session of its own, which absorbs those that it touches and that have not ended.
  void stage_session(const open_windows& open, window session, timestamp watermark) {
    const timestamp own_end = session.start + rule_.size;
    timestamp end = own_end;
    for (auto other = open.by_end.lower_bound(std::max(session.start, watermark));
         other != open.by_end.end() && other->second.start <= own_end; ++other) {
      if (absorbed_.empty()) session.reals = other->second.reals;
      session.start = std::min(session.start, other->second.start);
      end = std::max(end, other->first);
      calculator_.merge(session.so_far, other->second.so_far);
      absorbed_.push_back(other->first);
    }
    if (end >= watermark) staged_.emplace_back(end, std::move(session));
  }

  void commit(const row_key& key) {
    open_windows& open = store_.touch(key.bytes(), key.hash);
    for (const timestamp end : absorbed_) {
      if (end == staged_[0].first) continue;
      open.by_end.erase(end);
      store_.cancel_timer(key.bytes(), timer_kind::event_time, end - timer_lead_);
    }
    for (auto& [end, changed] : staged_) {
      const bool opened = open.by_end.insert_or_assign(end, std::move(changed)).second;
      if (opened) store_.set_timer(key.bytes(), timer_kind::event_time, end - timer_lead_);
    }
  }

  void close(store::due_timer due, const step_input& in, step_output& out) {
    const timestamp end = due.fired.time + timer_lead_;
    open_windows& open = store_.touch(due.key);
    const window closed = std::move(open.by_end.at(end));
    open.by_end.erase(end);
    if (open.by_end.empty()) store_.erase(due.key);

    scratch_.clear();
    const auto heading = calculator_.heading();
    decode_key(due.key, closed.reals, heading.first(key_fields_), scratch_);
    if (rule_.needs_time()) {
      heading[key_fields_] = time_text(closed.start);
      heading[key_fields_ + 1] = time_text(end);
    }
    const cause timer = out.add_timer(in, std::move(due.fired));
    try {
      calculator_.emit(closed.so_far);
      out.causes.push_back(timer);
    } catch (const record_error& error) {
      std::string group;
      append_json(group, value::array(heading));
      out.rejected.push_back({timer, std::string(error.what()) + (heading.empty() ? "" : ", for " + group)});
    }
  }

  value time_text(timestamp time) {
    text_.clear();
    append_time(text_, time);
    return value::text(scratch_.copy(text_));
  }

  const window_rule rule_;
  /// How long before a window's end its timer is. A row at a session's very end still extends it.
  const timestamp timer_lead_;
  const std::size_t key_fields_;
  /// As in SQL, an aggregate of everything has its one row even if there was no record.
  const bool answers_empty_input_;
  key_reader keys_;
  calculator calculator_;
  store store_;

  /// What the current row would change: windows by their ends, and the ends of sessions that they replace.
  std::vector<std::pair<timestamp, window>> staged_;
  std::vector<timestamp> absorbed_;
  arena scratch_;
  std::string text_;
};

}  // namespace

std::unique_ptr<operation> make_windowed(const plan& checked, group_range groups) {
  return std::make_unique<windowed>(checked, groups);
}

}  // namespace meander::aggregate
