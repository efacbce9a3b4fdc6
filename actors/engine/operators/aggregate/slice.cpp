#include "actors/engine/operators/aggregate/slice.hpp"

#include <bit>

#include <meander/detail/archives.hpp>

#include "actors/engine/operators/aggregate/tally.hpp"

namespace meander::aggregate {

void slice::save(boost::archive::binary_oarchive& archive) const {
  archive << so_far << first_row << reals << static_cast<std::uint32_t>(picked_rows.size());
  for (const std::uint64_t row : picked_rows) archive << row;
}

void slice::load(boost::archive::binary_iarchive& archive) {
  std::uint32_t count = 0;
  for (archive >> so_far >> first_row >> reals >> count; count > 0; --count)
    archive >> picked_rows.emplace_back();
}

slice_calculator::slice_calculator(const plan& checked, calculator& arithmetic) : calculator_(arithmetic) {
  for (const plan::call& each : checked.calls) {
    role does = role::merges;
    if (each.function->merge == merge_tallies) {
      does = role::tallies;
      tallied_.push_back(calls_.size());
    } else if (each.function->name == "first" || each.function->name == "last") {
      does = each.function->name == "first" ? role::picks_first : role::picks_last;
      picking_.push_back(calls_.size());
    } else if (each.function->name == "min" || each.function->name == "max") {
      ordering_.push_back(calls_.size());
    }
    calls_.push_back({each.function, does});
  }
}

void slice_calculator::add(slice& into, std::uint64_t row, real_fields reals) {
  const bool opens = into.empty();
  if (!picking_.empty()) before_ = into.so_far;
  calculator_.add_or_leave(into.so_far);
  if (opens) {
    into.first_row = row;
    into.reals = reals;
  }
  for (const std::size_t index : picking_) {
    into.picked_rows.resize(calls_.size());
    const std::int64_t had = opens ? 0 : before_.accumulators[index].count;
    const bool has_taken = into.so_far.accumulators[index].count > had;
    if (has_taken && (had == 0 || calls_[index].does == role::picks_last)) into.picked_rows[index] = row;
  }
}

void slice_calculator::merge(slice& into, const slice& later, tallies rule) const {
  if (later.empty()) return;
  if (into.empty()) into.so_far.accumulators.resize(calls_.size());
  if (later.first_row < into.first_row) {
    into.first_row = later.first_row;
    into.reals = later.reals;
  }
  into.picked_rows.resize(later.picked_rows.size());
  for (std::size_t index = 0; index < calls_.size(); ++index) {
    const role does = calls_[index].does;
    accumulator& sum = into.so_far.accumulators[index];
    const accumulator& added = later.so_far.accumulators[index];
    if (added.count == 0 || (does == role::tallies && rule == tallies::left_out)) continue;
    const std::int64_t count = sum.count + added.count;
    if (does == role::picks_first || does == role::picks_last) {
      const bool came_earlier = later.picked_rows[index] < into.picked_rows[index];
      if (sum.count == 0 || came_earlier == (does == role::picks_first)) {
        sum = added;
        into.picked_rows[index] = later.picked_rows[index];
      }
    } else if (sum.count == 0) {
      sum = added;
    } else {
      calls_[index].function->merge(sum, added);
    }
    sum.count = count;
  }
}

bool slice_calculator::note_ordered_types(std::uint64_t& types) const {
  bool is_mixed = false;
  for (std::size_t each = 0; each < ordering_.size(); ++each) {
    const value given = calculator_.argument(ordering_[each]);
    if (given.is_null()) continue;
    // Four bits for each call. Calls that share theirs only cost time.
    const std::size_t shift = each % 16 * 4;
    const int type = given.is_number()                   ? 0
                     : given.is_timestamp()              ? 1
                     : given.type() == value::kind::text ? 2
                                                         : 3;
    types |= std::uint64_t{1} << (shift + type);
    is_mixed = is_mixed || !std::has_single_bit(types >> shift & 15);
  }
  return is_mixed;
}

void slice_calculator::require_comparable(const slice& other) const {
  for (const std::size_t index : ordering_) {
    const accumulator& extreme = other.so_far.accumulators[index];
    if (extreme.count > 0 && !calculator_.argument(index).is_null())
      compare_values(calculator_.argument(index), extreme.held());
  }
}

void slice_calculator::count(running_tallies& whole, const slice& part, int sign) const {
  while (whole.size() < tallied_.size()) whole.push_back(std::make_shared<tally>());
  for (std::size_t each = 0; each < tallied_.size(); ++each)
    count_into(*whole[each], part.so_far.accumulators[tallied_[each]], sign);
}

void slice_calculator::complete(slice& into, const running_tallies& whole) const {
  for (std::size_t each = 0; each < tallied_.size(); ++each) {
    accumulator& sum = into.so_far.accumulators[tallied_[each]];
    sum.count = whole[each]->total;
    // No value waits, so any that has been counted can stand for the latest.
    if (sum.count > 0) sum.hold(whole[each]->counts.begin()->first, whole[each]);
  }
}

}  // namespace meander::aggregate
