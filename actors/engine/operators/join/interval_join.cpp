// Pairs the records of two inputs that have equal keys and event times at most `within` apart.
//
// A pair has the later of its two times. Which record arrives last depends on where steps begin. So with
// finite input a timer puts out every pair at its time, which gives one order: by time, then by key.
// Live input has no such order to keep. If its later record arrives last, the pair is put out at once.

#include "actors/engine/operators/join/interval_join.hpp"

#include <map>
#include <optional>
#include <utility>

#include <meander/detail/keyed_store.hpp>

#include <boost/endian/conversion.hpp>
#include <boost/serialization/split_member.hpp>
#include <boost/serialization/vector.hpp>

#include "actors/engine/operators/aggregate/key_lookahead.hpp"
#include "actors/engine/operators/join/packed_cells.hpp"

namespace meander::joining {
namespace {

using detail::timer_kind;

constexpr std::size_t left_side = 0;
constexpr std::size_t right_side = 1;
/// Far beyond any date, and far enough from overflow for `within` to be added.
constexpr timestamp farthest_time = timestamp{1} << 62;

struct waiting_row {
  /// Counts the key's rows of both sides.
  std::uint64_t arrival = 0;
  bool matched = false;
  shape_ptr fields;
  std::string cells;
};

/// One key's rows that may yet find a partner. The key has a timer `within` after the earliest.
struct waiting_rows {
  std::array<std::multimap<timestamp, waiting_row>, 2> sides;
  std::uint64_t arrivals = 0;
  /// Whether timers put out all pairs. It is saved because an edited job may have other input.
  bool in_time_order = false;

  /// `end_of_time` if there is no row.
  timestamp earliest() const {
    timestamp time = end_of_time;
    for (const auto& side : sides) time = side.empty() ? time : std::min(time, side.begin()->first);
    return time;
  }
  timestamp latest() const {
    timestamp time = no_time;
    for (const auto& side : sides) time = side.empty() ? time : std::max(time, side.rbegin()->first);
    return time;
  }

  [[gnu::always_inline]] void prefetch() const {
    for (const auto& side : sides) {
      if (!side.empty()) detail::prefetch_object(*side.begin());
    }
  }

  void save(boost::archive::binary_oarchive& archive, unsigned /*version*/) const {
    archive << arrivals << in_time_order;
    for (const auto& side : sides) {
      archive << static_cast<std::uint64_t>(side.size());
      const shape* previous = nullptr;
      for (const auto& [time, row] : side) {
        const bool has_new_shape = previous == nullptr || *previous != *row.fields;
        archive << time << row.arrival << row.matched << row.cells << has_new_shape;
        if (has_new_shape) archive << *row.fields;
        previous = row.fields.get();
      }
    }
  }
  void load(boost::archive::binary_iarchive& archive, unsigned version) {
    archive >> arrivals;
    if (version > 0) archive >> in_time_order;
    for (auto& side : sides) {
      std::uint64_t count = 0;
      waiting_row row;
      for (archive >> count; count > 0; --count) {
        timestamp time = 0;
        bool has_new_shape = false;
        archive >> time >> row.arrival >> row.matched >> row.cells >> has_new_shape;
        if (has_new_shape) {
          shape names;
          archive >> names;
          row.fields = std::make_shared<const shape>(std::move(names));
        }
        side.emplace_hint(side.end(), time, row);
      }
    }
  }
  BOOST_SERIALIZATION_SPLIT_MEMBER()
};

}  // namespace
}  // namespace meander::joining

BOOST_CLASS_VERSION(meander::joining::waiting_rows, 1)

namespace meander::joining {
namespace {

class interval_join final : public aggregate::key_checking_operation {
 public:
  interval_join(const join_plan& checked, const task_context& task)
      : key_checking_operation(checked.key_types),
        plan_(checked),
        in_time_order_(task.has_repeatable_input && !task.rounds_numbers),
        has_turns_(!task.rounds_numbers),
        keys_{aggregate::key_reader(checked.keys[left_side].fields),
              aggregate::key_reader(checked.keys[right_side].fields)} {}

  void restore(key_group group, std::string_view segment) override { store_.restore(group, segment); }
  void save(state_writer& out) override { store_.save(out); }
  bool save_some(state_writer& out, std::size_t bytes) override { return store_.save_some(out, bytes); }
  void inherit(operation& previous) override { store_.swap(dynamic_cast<interval_join&>(previous).store_); }

  void process(const step_input& in, step_output& out) override {
    pairs_.emplace(plan_.pairing);
    if (in.rows) take_rows(in, out);
    if (!out.paused_after) {
      key_types_.require_common_kind(in.ends());
      if (in.watermark != no_time && !in.partial) fire_timers(in, out);
    }
    if (!out.paused_after && !in.partial) pairs_in_step_ = 0;
    out.rows = std::move(*pairs_).take();
    pairs_.reset();
  }

 private:
  using store = detail::keyed_store<std::string, waiting_rows>;

  /// Each of the key's rows at the timer's time has a turn, which is a cause of its own. So the join can
  /// pause although all its records have one key and one time.
  struct firing_timer {
    store::due_timer due;
    std::uint32_t turn = 0;
    std::size_t side = left_side;
    std::optional<std::multimap<timestamp, waiting_row>::iterator> paused_after;
  };

  bool has_new_pairs(const step_output& out) { return pairs_->rows().size() > out.causes.size(); }

  void attribute_pairs(cause of, const step_input& in, step_output& out) {
    out.causes.resize(pairs_->rows().size(), of);
    if (pairs_->rows().bytes() >= in.room) out.paused_after = of;
  }

  void take_rows(const step_input& in, step_output& out) {
    const auto rows = in.rows->to_table();
    for (auto& reader : keys_) reader.bind(*rows);
    const auto read_keys = [&](std::size_t row, aggregate::key_block& block) {
      for (aggregate::row_key& key : block.keys()) {
        keys_.at(in.inputs[row]).read(row, key, block.memory());
        key.set_hash();
        ++row;
      }
    };
    lookahead_.for_each(rows->size(), read_keys, store_, out, [&](cause row, const aggregate::row_key& key) {
      if (out.paused_after) return;
      key_types_.note(key.fields, in.inputs[row]);
      const timestamp time = in.time(row);
      if (time < -farthest_time || time > farthest_time) throw record_error("the record has no event time");
      if (time < in.watermark_at(row)) return out.late.push_back(row);
      arrive(key, in.inputs[row], time,
             {.fields = rows->shapes()[rows->shape_index(row)], .cells = pack_cells(rows->cells(row))});
      if (has_new_pairs(out)) attribute_pairs(row, in, out);
    });
    if (out.paused_after)
      std::erase_if(out.rejected, [&](const auto& each) { return each.of > out.paused_after; });
  }

  void arrive(const aggregate::row_key& key, std::size_t side, timestamp time, waiting_row row) {
    // No right-hand row ever waits under a key with a null, so those on the left stay unmatched.
    if (has_null(key) && (side == right_side || !plan_.keeps_unmatched)) return;
    waiting_rows& waiting = store_.touch(key.bytes(), key.hash);
    if (waiting.arrivals == 0) waiting.in_time_order = in_time_order_;
    auto& others = waiting.sides.at(1 - side);
    auto other = others.lower_bound(time - plan_.within);
    for (; !waiting.in_time_order && other != others.end() && other->first <= time; ++other)
      add_pair(side, row, other->second);
    while (other != others.end() && other->first <= time + plan_.within) {
      const timestamp later = std::max(time, other->first);
      store_.set_timer(key.bytes(), key.hash, timer_kind::event_time, later);
      if (++other != others.end() && other->first <= later) other = others.upper_bound(later);
    }
    if (time < waiting.earliest())
      store_.set_timer(key.bytes(), key.hash, timer_kind::event_time, time + plan_.within);
    row.arrival = waiting.arrivals++;
    auto& own = waiting.sides.at(side);
    own.emplace_hint(own.end(), time, std::move(row));
  }

  void fire_timers(const step_input& in, step_output& out) {
    while (!out.paused_after) {
      if (!firing_) {
        auto due = store_.pop_timer(timer_kind::event_time, in.watermark - 1);
        if (!due) return;
        firing_ = {std::move(*due)};
      }
      const store::due_timer& due = firing_->due;
      waiting_rows& waiting = store_.touch(due.key, due.hash);
      take_turns(waiting, in, out);
      if (out.paused_after) return;
      let_go(waiting, due.key, due.hash, due.fired.time, in.watermark);
      end_turn(in, out);
      firing_.reset();
    }
  }

  void take_turns(waiting_rows& waiting, const step_input& in, step_output& out) {
    auto& [due, turn, side, paused_after] = *firing_;
    for (; side <= right_side; ++side) {
      auto& rows = waiting.sides.at(side);
      auto own = paused_after ? std::next(*paused_after) : rows.lower_bound(due.fired.time);
      for (paused_after.reset(); own != rows.end() && own->first == due.fired.time; ++own) {
        add_deferred_pairs(waiting, side, own->first, own->second);
        if (has_turns_) end_turn(in, out);
        if (!out.paused_after) continue;
        paused_after = own;
        return;
      }
    }
  }

  /// No key is the beginning of another, so the turn's number after it keeps the timers in order.
  void end_turn(const step_input& in, step_output& out) {
    const std::uint32_t turn = boost::endian::native_to_big(firing_->turn++);
    if (!has_new_pairs(out)) return;
    step_output::timer fired = firing_->due.fired;
    if (turn != 0) detail::put_number(fired.key, turn);
    attribute_pairs(out.add_timer(in, std::move(fired)), in, out);
  }

  /// The pairs at `time` are out.
  void let_go(waiting_rows& waiting, const std::string& key, std::uint64_t hash, timestamp time,
              timestamp watermark) {
    const timestamp earliest = waiting.earliest();
    // Rows that the watermark has outrun need no timers of their own, unless they may yet be put out.
    const timestamp latest = waiting.latest();
    const bool all_done = !plan_.keeps_unmatched && latest <= time && latest + plan_.within < watermark;
    if (!all_done) expire(waiting, time);
    if (all_done || waiting.earliest() == end_of_time) {
      store_.erase(key, hash);
    } else if (waiting.earliest() != earliest) {
      store_.set_timer(key, hash, timer_kind::event_time, waiting.earliest() + plan_.within);
    }
  }

  void expire(waiting_rows& waiting, timestamp time) {
    for (const std::size_t side : {left_side, right_side}) {
      auto& rows = waiting.sides.at(side);
      for (; !rows.empty() && rows.begin()->first + plan_.within <= time; rows.erase(rows.begin())) {
        const waiting_row& expired = rows.begin()->second;
        if (side != left_side || !plan_.keeps_unmatched || expired.matched) continue;
        pairs_->add(view_of(expired), {no_fields_, {}});
      }
    }
  }

  /// Pairs a row with those that are no later, but for the pairs that were put out at once.
  void add_deferred_pairs(waiting_rows& waiting, std::size_t side, timestamp time, waiting_row& own) {
    // Of two rows with one time, the left one makes the pair.
    const timestamp latest = waiting.in_time_order && side == left_side ? time : time - 1;
    auto& others = waiting.sides.at(1 - side);
    for (auto other = others.lower_bound(time - plan_.within);
         other != others.end() && other->first <= latest; ++other) {
      if (waiting.in_time_order || other->second.arrival > own.arrival) add_pair(side, own, other->second);
    }
  }

  void add_pair(std::size_t side, waiting_row& own, waiting_row& other) {
    own.matched = other.matched = true;
    if (++pairs_in_step_ > plan_.max_pairs) {
      throw fatal_error("one step yields more than " + std::to_string(plan_.max_pairs) +
                        " pairs; use a shorter `within` or a finer `key`, or raise `max_pairs`");
    }
    pairs_->add(view_of(side == left_side ? own : other), view_of(side == left_side ? other : own));
  }

  row_view view_of(const waiting_row& row) {
    return {row.fields, unpack_cells(row.cells, pairs_->rows().memory())};
  }

  const join_plan plan_;
  const bool in_time_order_;
  /// In version 0.1.0 a timer was one cause, and the lineage that it logged must arise again.
  const bool has_turns_;
  const shape_ptr no_fields_ = std::make_shared<const shape>();
  std::array<aggregate::key_reader, 2> keys_;
  aggregate::key_lookahead lookahead_;
  store store_;

  /// The current call's output.
  std::optional<pairing> pairs_;
  std::size_t pairs_in_step_ = 0;
  /// Lasts through a pause.
  std::optional<firing_timer> firing_;
};

}  // namespace

std::unique_ptr<operation> make_interval_join(const join_plan& checked, const task_context& task) {
  return std::make_unique<interval_join>(checked, task);
}

}  // namespace meander::joining
