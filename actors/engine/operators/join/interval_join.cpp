// Pairs the records of two inputs that have equal keys and event times at most `within` apart.
//
// A pair has the later of its two times. Which record arrives last depends on where steps begin. So with
// finite input a timer puts out every pair at its time, which gives one order: by time, then by key.
// Live input has no such order to keep. If its later record arrives last, the pair is put out at once.

#include "actors/engine/operators/join/interval_join.hpp"

#include <optional>
#include <utility>

#include <meander/detail/keyed_store.hpp>

#include <boost/endian/conversion.hpp>

#include "actors/engine/operators/aggregate/deadline_queue.hpp"
#include "actors/engine/operators/aggregate/key_lookahead.hpp"
#include "actors/engine/operators/join/waiting_rows.hpp"

namespace meander::joining {
namespace {

using aggregate::key_view;

/// Far beyond any date, and far enough from overflow for `within` to be added.
constexpr timestamp farthest_time = timestamp{1} << 62;

/// See source_output::places. Above those bits an origin names its component.
constexpr unsigned place_bits = 48;

/// One input's rows in the current call.
class join_input {
 public:
  explicit join_input(const join_key& key) : keys(key.fields) {}

  /// Returns false if there is no row.
  bool bind(detail::keyed_rows rows, shape_pool& pool) {
    rows_ = std::move(rows);
    shapes_.clear();
    if (!rows_.rows) return false;
    keys.read(rows_);
    columns_ = detail::column_batch::of(*rows_.rows);
    if (columns_ != nullptr) {
      shapes_.push_back(pool.intern(*columns_->fields()));
      cells_.resize(columns_->columns().size());
    } else {
      for (const shape_ptr& fields : ragged().shapes()) shapes_.push_back(pool.intern(*fields));
    }
    return true;
  }

  waiting_row::owner pack(std::size_t row, timestamp time) {
    if (columns_ == nullptr)
      return waiting_row::pack(time, shapes_[ragged().shape_index(row)], ragged().cells(row));
    value* cell = cells_.data();
    for (const detail::column& each : columns_->columns()) *cell++ = each[row];
    return waiting_row::pack(time, shapes_[0], cells_);
  }

  aggregate::key_reader keys;

 private:
  const table& ragged() const { return static_cast<const table&>(*rows_.rows); }

  detail::keyed_rows rows_;
  const detail::column_batch* columns_ = nullptr;
  std::vector<shape_ref> shapes_;
  std::vector<value> cells_;
};

/// A key is due at the time of each row that has a turn, and `within` after its earliest row.
class interval_join final : public aggregate::key_checking_operation {
 public:
  interval_join(const join_plan& checked, const task_context& task)
      : key_checking_operation(checked.key_types),
        plan_(checked),
        in_time_order_(task.has_repeatable_input && !task.rounds_numbers),
        turns_are_causes_(!task.rounds_numbers),
        inputs_{join_input(checked.keys[left_side]), join_input(checked.keys[right_side])} {}

  void restore(key_group group, std::string_view segment) override {
    store_.restore(group, segment);
    is_restored_ = true;
  }

  void start() override {
    if (!std::exchange(is_restored_, false)) return;
    // Earlier versions saved timers, at which all rows of that time had a turn.
    while (const auto due = store_.pop_timer(detail::timer_kind::event_time, end_of_time)) {
      if (store_.find(due->key, due->hash) == nullptr) continue;
      for_both_sides(store_.touch(due->key, due->hash), due->fired.time, due->fired.time,
                     [](std::size_t, waiting_row& row) { row.has_turn = true; });
    }
    store_.for_each([&](const key_view& key, const waiting_rows& waiting) {
      const std::uint64_t hash = key.hash();
      deadlines_.add(waiting.earliest() + plan_.within, key, hash);
      for_both_sides(waiting, no_time, end_of_time, [&](std::size_t, waiting_row& row) {
        row.fields = shapes_.intern(*row.fields->names);
        if (!row.has_turn) return;
        ++turns_to_come_;
        deadlines_.add(row.time, key, hash);
      });
    });
  }

  void save(state_writer& out) override { store_.save(out); }
  bool save_some(state_writer& out, std::size_t bytes) override { return store_.save_some(out, bytes); }
  void inherit(operation& previous) override {
    auto& before = dynamic_cast<interval_join&>(previous);
    store_.swap(before.store_);
    std::swap(shapes_, before.shapes_);
    std::swap(deadlines_, before.deadlines_);
    std::swap(turns_to_come_, before.turns_to_come_);
  }

  void process(const step_input& in, step_output& out) override {
    pairs_.emplace(plan_.pairing);
    pair_bytes_ = 0;
    if (in.rows) take_rows(in, out);
    if (!out.paused_after) {
      key_types_.require_common_kind(in.ends() && !in.partial);
      if (in.watermark != no_time && !in.partial) fire_timers(in, out);
    }
    if (!out.paused_after && !in.partial) pairs_in_step_ = 0;
    out.rows = std::move(*pairs_).take();
    pairs_.reset();
  }

 private:
  static void for_both_sides(const waiting_rows& waiting, timestamp from, timestamp through,
                             const auto& visit) {
    for (const std::size_t side : {left_side, right_side})
      waiting.for_each(side, from, through, [&](waiting_row& row) { visit(side, row); });
  }

  /// A row's turn is for its partners up to this time. Of two rows with one time, the left one makes the
  /// pair, unless it is put out at once.
  static timestamp last_partner(const waiting_rows& waiting, std::size_t side, timestamp time) {
    return waiting.in_time_order() && side == left_side ? time : time - 1;
  }

  bool has_new_pairs(const step_output& out) const { return pairs_->size() > out.causes.size(); }

  void attribute_pairs(cause of, const step_input& in, step_output& out) {
    out.causes.resize(pairs_->size(), of);
    if (pair_bytes_ >= in.room) out.paused_after = of;
  }

  void take_rows(const step_input& in, step_output& out) {
    for (const std::size_t side : {in.inputs[0] + 0U, 1U - in.inputs[0]}) {
      if (inputs_.at(side).bind(detail::keyed_batch::rows_of(in, side), shapes_))
        key_types_.note(inputs_[side].keys, side);
    }
    std::array<std::size_t, 2> next{};
    hashes_.resize(in.size());
    for (std::size_t row = 0; row < hashes_.size(); ++row)
      hashes_[row] = inputs_[in.inputs[row]].keys.hashes()[next[in.inputs[row]]++];

    next = {};
    aggregate::for_each_key(hashes_, store_, 1, out, [&](cause row, std::uint32_t likely) {
      const std::size_t side = in.inputs[row];
      join_input& input = inputs_[side];
      const std::size_t own = next[side]++;
      const key_view& key = input.keys.key(own);
      const timestamp time = in.time(row);
      if (time < -farthest_time || time > farthest_time) throw record_error("the record has no event time");
      if (time < in.watermark_at(row)) return out.late.push_back(row);
      // As in SQL, a key with a null equals no other. No right-hand row waits under one, so the left stay
      // unmatched.
      if (input.keys.has_null(own) && (side == right_side || !plan_.keeps_unmatched)) return;
      waiting_row::owner packed = input.pack(own, time);
      if (in_time_order_) packed->source = in.origins[row] >> place_bits;
      arrive(store_.touch(key, hashes_[row], likely), key, hashes_[row], side, std::move(packed));
      if (has_new_pairs(out)) attribute_pairs(row, in, out);
    });
    for (join_input& input : inputs_) input.bind({}, shapes_);
  }

  void arrive(waiting_rows& waiting, const key_view& key, std::uint64_t hash, std::size_t side,
              waiting_row::owner row) {
    const timestamp time = row->time;
    timestamp last_added = no_time;
    const auto add_deadline = [&](timestamp due) {
      if (std::exchange(last_added, due) != due) deadlines_.add(due, key, hash);
    };
    const auto give_turn = [&](waiting_row& maker) {
      if (maker.has_turn) return;
      maker.has_turn = true;
      ++turns_to_come_;
      add_deadline(maker.time);
    };
    row->arrival = waiting.next_arrival(in_time_order_);
    const timestamp own_through = waiting.in_time_order() ? last_partner(waiting, side, time) : time;
    if (!waiting.in_time_order()) {
      add_pairs(waiting, side, *row, own_through, 0);
    } else if (waiting.has_any(1 - side, time - plan_.within, own_through)) {
      give_turn(*row);
    }
    waiting.for_each(1 - side, own_through + 1, time + plan_.within, [&](waiting_row& later) {
      if (!later.had_turn) return give_turn(later);
      bool is_unpacked = false;
      add_pair(side, *row, later, is_unpacked);
    });
    if (time < waiting.earliest()) add_deadline(time + plan_.within);
    waiting.add(side, std::move(row));
  }

  void fire_timers(const step_input& in, step_output& out) {
    while (!out.paused_after) {
      const bool goes_on = firing_.has_value();
      if (!goes_on) {
        if (in.watermark == end_of_time && turns_to_come_ == 0 && !plan_.keeps_unmatched) {
          store_.clear();
          deadlines_ = {};
        }
        if (!deadlines_.has_due(in.watermark - 1)) return;
        firing_ = deadlines_.pop(store_);
        turns_.clear();
        turns_taken_ = 0;
      }
      waiting_rows& waiting = store_.touch(firing_->key, firing_->hash);
      if (!goes_on && turns_to_come_ > 0) {
        for_both_sides(waiting, firing_->time, firing_->time, [&](std::size_t side, waiting_row& row) {
          if (row.has_turn) turns_.emplace_back(side, &row);
        });
      }
      for (; turns_taken_ < turns_.size() && !out.paused_after; ++turns_taken_) {
        const auto [side, own] = turns_[turns_taken_];
        own->has_turn = false;
        own->had_turn = true;
        --turns_to_come_;
        // Without in_time_order(), the pairs with those that arrived before it were put out at once.
        add_pairs(waiting, side, *own, last_partner(waiting, side, own->time),
                  waiting.in_time_order() ? 0 : own->arrival + 1);
        if (turns_are_causes_) end_turn(in, out);
      }
      if (out.paused_after) return;
      let_go(waiting, *firing_, in.watermark);
      end_turn(in, out);
      firing_.reset();
    }
  }

  /// No key is the beginning of another, so the turn's number after it keeps the timers in order.
  void end_turn(const step_input& in, step_output& out) {
    if (!has_new_pairs(out)) return;
    const cause timer = firing_->fire(in, out);
    if (turns_are_causes_ && turns_taken_ != 0)
      detail::put_number(out.timers.back().key, boost::endian::native_to_big(turns_taken_));
    attribute_pairs(timer, in, out);
  }

  /// The pairs at that time are out.
  void let_go(waiting_rows& waiting, const aggregate::deadline& due, timestamp watermark) {
    const timestamp earliest = waiting.earliest();
    // Rows that the watermark has outrun need no timers of their own, unless they may yet be put out.
    const timestamp latest = waiting.latest();
    const bool all_done = !plan_.keeps_unmatched && latest <= due.time && latest + plan_.within < watermark;
    if (all_done) return store_.erase(due.key, due.hash);
    const timestamp expired = due.time - plan_.within;
    if (earliest > expired && earliest != end_of_time) return;
    if (plan_.keeps_unmatched) {
      waiting.for_each(left_side, no_time, expired, [&](const waiting_row& row) {
        if (row.matched) return;
        row.unpack(cells_[left_side], pairs_->memory());
        put_out(row, nullptr);
      });
    }
    waiting.remove_through(expired);
    if (waiting.earliest() == end_of_time) return store_.erase(due.key, due.hash);
    deadlines_.add(waiting.earliest() + plan_.within, due.key, due.hash);
  }

  /// Pairs a row with its partners up to a time, but for those before `first_arrival`.
  void add_pairs(const waiting_rows& waiting, std::size_t side, waiting_row& own, timestamp through,
                 std::uint64_t first_arrival) {
    bool is_unpacked = false;
    waiting.for_each(1 - side, own.time - plan_.within, through, [&](waiting_row& other) {
      if (other.arrival >= first_arrival) add_pair(side, own, other, is_unpacked);
    });
  }

  /// `is_unpacked` says whether `own` is in `cells_` already.
  void add_pair(std::size_t side, waiting_row& own, waiting_row& other, bool& is_unpacked) {
    own.matched = other.matched = true;
    if (++pairs_in_step_ > plan_.max_pairs) {
      throw fatal_error("one step yields more than " + std::to_string(plan_.max_pairs) +
                        " pairs; use a shorter `within` or a finer `key`, or raise `max_pairs`");
    }
    if (!std::exchange(is_unpacked, true)) own.unpack(cells_[side], pairs_->memory());
    other.unpack(cells_[1 - side], pairs_->memory());
    side == left_side ? put_out(own, &other) : put_out(other, &own);
  }

  /// The rows' values are in `cells_`. Text that pairs share counts for each, as it will when it is encoded.
  void put_out(const waiting_row& left, const waiting_row* right) {
    if (right == nullptr) cells_[right_side].clear();
    pairs_->add({left.fields->names, cells_[left_side]},
                {right != nullptr ? right->fields->names : no_fields_, cells_[right_side]});
    pair_bytes_ += (1 + cells_[left_side].size() + cells_[right_side].size()) * sizeof(value) +
                   left.packed().size() + (right != nullptr ? right->packed().size() : 0);
  }

  const join_plan plan_;
  const bool in_time_order_;
  /// So the join can pause although all its records have one key and one time. But in version 0.1.0 a timer
  /// was one cause, and the lineage that it logged must arise again.
  const bool turns_are_causes_;
  const shape_ptr no_fields_ = std::make_shared<const shape>();

  detail::keyed_store<aggregate::stored_key, waiting_rows> store_;
  shape_pool shapes_;
  aggregate::deadline_queue deadlines_;
  std::size_t turns_to_come_ = 0;
  bool is_restored_ = false;

  /// For the current call.
  std::array<join_input, 2> inputs_;
  std::vector<std::uint64_t> hashes_;
  std::array<std::vector<value>, 2> cells_;
  std::optional<pairing> pairs_;
  std::size_t pair_bytes_ = 0;

  /// These last through a pause. `turns_` has the sides and rows of the timer that is firing.
  std::size_t pairs_in_step_ = 0;
  std::optional<aggregate::deadline> firing_;
  std::vector<std::pair<std::size_t, waiting_row*>> turns_;
  std::uint32_t turns_taken_ = 0;
};

}  // namespace

std::unique_ptr<operation> make_interval_join(const join_plan& checked, const task_context& task) {
  return std::make_unique<interval_join>(checked, task);
}

}  // namespace meander::joining
