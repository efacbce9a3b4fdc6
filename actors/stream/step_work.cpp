#include "actors/stream/step_work.hpp"

#include <algorithm>
#include <numeric>

namespace meander {

step_input step_work::view() const {
  step_input in{.rows = input.rows,
                .inputs = inputs,
                .previous_watermark = previous_watermark,
                .watermark = watermark(),
                .clock = header.clock,
                .partial = until.has_value()};
  if (!input.empty()) {
    in.origins = input.lineage->origins;
    // What rows without event time have for a watermark is a scan_note: see finite_time.hpp.
    if (std::ranges::all_of(input.lineage->times, [](timestamp each) { return each == no_time; })) return in;
    in.times = input.lineage->times;
    in.row_watermarks = input.lineage->watermarks;
  }
  return in;
}

step_work step_work::only(row_range rows) const {
  if (rows.size() == input.size()) return *this;
  std::vector<std::uint32_t> numbers(rows.size());
  std::iota(numbers.begin(), numbers.end(), rows.first);
  step_work some{header, time, select(input, numbers), {}, previous_watermark, until};
  if (!inputs.empty()) some.inputs.assign(inputs.begin() + rows.first, inputs.begin() + rows.end);
  return some;
}

}  // namespace meander
