#include "actors/farm/cost_model.hpp"

#include <algorithm>
#include <utility>

namespace meander {

using std::chrono::nanoseconds;

nanoseconds rollforward_time(const operation_load& old) {
  const auto [emit, work, collect, parts] = old.times;
  // When each order's result is due, counted from now, and its records.
  std::vector<std::pair<nanoseconds, std::int64_t>> results;
  for (const work_queue& queue : old.queues) {
    nanoseconds due = -queue.since_last_result;
    for (const auto& [records, since_sent] : queue.orders) {
      due = std::max(due, records * emit - since_sent) + records * work;
      // One that is late is taken to need as long again, up to its whole work.
      if (due.count() < 0) due = std::min(-due, records * work);
      results.emplace_back(due, records);
    }
  }
  // The collector takes one at a time.
  std::ranges::sort(results);
  nanoseconds end{0};
  for (const auto& [due, records] : results) end = std::max(end, due) + records * collect;
  return end;
}

nanoseconds redo_time(std::uint64_t lost, const operation_load& old, operation_load next) {
  if (lost == 0) return {};
  const auto workers = static_cast<std::int64_t>(std::max<std::size_t>(next.workers, 1));
  if (next.times.work.count() == 0) next.times = old.times;
  const auto [emit, work, collect, parts] = next.times;
  const nanoseconds whole = work * parts;
  const auto records = static_cast<std::int64_t>(lost);
  // The first of a farm's new workers to answer fills its queue before the others get any.
  const std::int64_t at_busiest =
      std::max((records + workers - 1) / workers, std::min<std::int64_t>(records, orders_for_each_worker));
  const nanoseconds working = next.data_parallel ? records * whole / workers : at_busiest * whole;
  // The three stages overlap, so the slowest counts in full and the others once.
  return std::max({emit + working + collect, records * emit + working / records + collect,
                   emit + working / records + records * collect});
}

switch_costs predict_switch(const operation_load& old, const operation_load& next, std::uint64_t finished) {
  std::uint64_t lost = finished;
  for (const work_queue& queue : old.queues) {
    for (const work_queue::order& held : queue.orders) lost += held.records;
  }
  return {std::chrono::ceil<std::chrono::microseconds>(rollforward_time(old)),
          std::chrono::ceil<std::chrono::microseconds>(redo_time(lost, old, next)), lost};
}

void note_peak(nanoseconds& estimate, nanoseconds sample) {
  estimate = std::max(sample, (7 * estimate + sample) / 8);
}

void note_mean(nanoseconds& estimate, nanoseconds sample) {
  estimate = estimate.count() == 0 ? sample : (3 * estimate + sample) / 4;
}

}  // namespace meander
