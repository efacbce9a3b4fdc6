// Pairs the records of two inputs that have equal keys and event times at most `within` apart.
//
// A pair has the later of its two times, whichever record arrived last. If that is the later one, the pair is
// put out at once. Otherwise its partner's input ran ahead, and a timer puts it out at the partner's time.

#include "actors/engine/operators/join/interval_join.hpp"

#include <map>

#include <meander/detail/keyed_store.hpp>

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
    archive << arrivals;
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
  void load(boost::archive::binary_iarchive& archive, unsigned /*version*/) {
    archive >> arrivals;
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

class interval_join final : public aggregate::key_checking_operation {
 public:
  explicit interval_join(const join_plan& checked)
      : key_checking_operation(checked.key_types),
        plan_(checked),
        keys_{aggregate::key_reader(checked.keys[left_side].fields),
              aggregate::key_reader(checked.keys[right_side].fields)} {}

  void restore(key_group group, std::string_view segment) override { store_.restore(group, segment); }
  void save(state_writer& out) override { store_.save(out); }
  bool save_some(state_writer& out, std::size_t bytes) override { return store_.save_some(out, bytes); }
  void inherit(operation& previous) override { store_.swap(dynamic_cast<interval_join&>(previous).store_); }

  void process(const step_input& in, step_output& out) override {
    pairs_.emplace(plan_.pairing);
    if (in.rows) take_rows(in, out);
    key_types_.require_common_kind(in.ends());
    if (in.watermark != no_time) {
      while (auto due = store_.pop_timer(timer_kind::event_time, in.watermark - 1)) {
        const timestamp time = due->fired.time;
        reach(due->key, due->hash, time, in.watermark);
        if (pairs_->rows().size() == out.causes.size()) continue;
        out.causes.resize(pairs_->rows().size(), out.add_timer(in, std::move(due->fired)));
      }
    }
    out.rows = std::move(*pairs_).take();
    pairs_.reset();
  }

 private:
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
      key_types_.note(key.fields, in.inputs[row]);
      const timestamp time = in.time(row);
      if (time < -farthest_time || time > farthest_time) throw record_error("the record has no event time");
      if (time < in.watermark_at(row)) return out.late.push_back(row);
      arrive(key, in.inputs[row], time,
             {.fields = rows->shapes()[rows->shape_index(row)], .cells = pack_cells(rows->cells(row))});
      out.causes.resize(pairs_->rows().size(), row);
    });
  }

  void arrive(const aggregate::row_key& key, std::size_t side, timestamp time, waiting_row row) {
    // No right-hand row ever waits under a key with a null, so those on the left stay unmatched.
    if (has_null(key) && (side == right_side || !plan_.keeps_unmatched)) return;
    waiting_rows& waiting = store_.touch(key.bytes(), key.hash);
    auto& others = waiting.sides.at(1 - side);
    for (auto other = others.lower_bound(time - plan_.within);
         other != others.end() && other->first <= time + plan_.within; ++other) {
      row.matched = other->second.matched = true;
      if (other->first <= time) {
        add_pair(side, row, other->second);
      } else {
        store_.set_timer(key.bytes(), key.hash, timer_kind::event_time, other->first);
      }
    }
    if (time < waiting.earliest())
      store_.set_timer(key.bytes(), key.hash, timer_kind::event_time, time + plan_.within);
    row.arrival = waiting.arrivals++;
    auto& own = waiting.sides.at(side);
    own.emplace_hint(own.end(), time, std::move(row));
  }

  /// The watermark has passed `time`.
  void reach(const std::string& key, std::uint64_t hash, timestamp time, timestamp watermark) {
    waiting_rows& waiting = store_.touch(key, hash);
    for (const std::size_t side : {left_side, right_side}) add_deferred_pairs(waiting, side, time);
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

  /// Pairs the side's rows at `time` with the earlier ones that arrived after them.
  void add_deferred_pairs(const waiting_rows& waiting, std::size_t side, timestamp time) {
    const auto& others = waiting.sides.at(1 - side);
    for (auto [own, end] = waiting.sides.at(side).equal_range(time); own != end; ++own) {
      for (auto other = others.lower_bound(time - plan_.within); other != others.end() && other->first < time;
           ++other) {
        if (other->second.arrival > own->second.arrival) add_pair(side, own->second, other->second);
      }
    }
  }

  void add_pair(std::size_t side, const waiting_row& own, const waiting_row& other) {
    if (pairs_->rows().size() >= plan_.max_pairs) {
      throw fatal_error("one step yields more than " + std::to_string(plan_.max_pairs) +
                        " pairs; use a shorter `within` or a finer `key`, or raise `max_pairs`");
    }
    pairs_->add(view_of(side == left_side ? own : other), view_of(side == left_side ? other : own));
  }

  row_view view_of(const waiting_row& row) {
    return {row.fields, unpack_cells(row.cells, pairs_->rows().memory())};
  }

  const join_plan plan_;
  const shape_ptr no_fields_ = std::make_shared<const shape>();
  std::array<aggregate::key_reader, 2> keys_;
  aggregate::key_lookahead lookahead_;
  detail::keyed_store<std::string, waiting_rows> store_;

  /// The current step's output.
  std::optional<pairing> pairs_;
};

}  // namespace

std::unique_ptr<operation> make_interval_join(const join_plan& checked) {
  return std::make_unique<interval_join>(checked);
}

}  // namespace meander::joining
