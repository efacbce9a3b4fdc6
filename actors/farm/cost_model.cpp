#include "actors/farm/cost_model.hpp"

#include <algorithm>

namespace meander {

using std::chrono::nanoseconds;

nanoseconds rollforward_bound(const operation_load& old) {
  if (old.held == 0) return {};
  const auto [emit, work, collect, parts] = old.times;
  const auto depth = static_cast<std::int64_t>(old.deepest);
  // Whichever is slower sets the pace: the workers, or the collector.
  const auto results = static_cast<std::int64_t>(old.data_parallel ? 1 : old.workers);
  const nanoseconds by_workers = depth * work + emit + collect;
  if (emit + work >= results * collect) return by_workers;
  const auto held = static_cast<std::int64_t>(old.held);
  return std::max<std::int64_t>(depth - 1, 1) * work +
         (old.data_parallel ? held : std::max(results, held - results)) * collect;
}

nanoseconds redo_time(std::uint64_t lost, const operation_load& old, operation_load next) {
  if (lost == 0) return {};
  const auto workers = static_cast<std::int64_t>(std::max<std::size_t>(next.workers, 1));
  if (next.times.work.count() == 0) next.times = old.times;
  const auto [emit, work, collect, parts] = next.times;
  const nanoseconds whole = work * parts;
  const auto records = static_cast<std::int64_t>(lost);
  const nanoseconds working =
      next.data_parallel ? records * whole / workers : (records + workers - 1) / workers * whole;
  // The three stages overlap, so the slowest counts in full and the others once.
  return std::max({emit + working + collect, records * emit + working / records + collect,
                   emit + working / records + records * collect});
}

switch_costs predict_switch(const operation_load& old, const operation_load& next, std::uint64_t finished) {
  const std::uint64_t lost = old.held + finished;
  return {std::chrono::ceil<std::chrono::microseconds>(rollforward_bound(old)),
          std::chrono::ceil<std::chrono::microseconds>(redo_time(lost, old, next)), lost};
}

void note_time(nanoseconds& estimate, nanoseconds sample) {
  estimate = std::max(sample, (7 * estimate + sample) / 8);
}

}  // namespace meander
