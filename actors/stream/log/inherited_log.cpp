#include "actors/stream/log/inherited_log.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace meander {

result<inherited_log> inherit_log(const std::vector<log_entry>& entries, const job_record& plan,
                                  const component_plan& source, const blueprint& design,
                                  const source_progress& stable, bool whole) {
  inherited_log found{.adoption = {.sealed = plan.stable}};
  std::deque<chunk> leftovers;
  std::uint32_t leftover_generation = 0;
  std::uint64_t chunks = stable.chunks;
  for (const log_entry& entry : entries) {
    const auto damaged = [&](std::string_view cause) {
      return failure{failure::kind::damaged, fmt::format("step {}: {}", entry.step, cause)};
    };
    auto sealed = decode_step(entry.bytes);
    if (!sealed) return damaged(sealed.error().message);

    if (sealed->generation == plan.generation) {
      if (!plan.started() && !whole) continue;
      if (entry.step != ++found.adoption.sealed) return damaged("the step before it is missing");
      chunks = sealed->after.chunks;
      found.adoption.entries.push_back(entry);
      found.replay.push_back(std::move(*sealed));
    } else if (!design.repeatable && sealed->generation >= source.state_since &&
               sealed->after.chunks > chunks) {
      auto outputs =
          sealed->contents.empty() ? port_batches{} : decode_ports(sealed->contents, design.output);
      if (!outputs) return damaged(outputs.error().message);
      chunks = sealed->after.chunks;
      leftover_generation = sealed->generation;
      leftovers.push_back({std::move(*outputs), std::move(sealed->after)});
    }
  }
  if (!whole && !design.repeatable) {
    // The controller counts only what was durable, and so acknowledged.
    const std::uint64_t acknowledged = source.tasks.front().counts.in;
    const source_progress& newest = !leftovers.empty()     ? leftovers.back().after
                                    : found.replay.empty() ? stable
                                                           : found.replay.back().after;
    if (newest.stream.counts.in < acknowledged) {
      return failure{
          failure::kind::missing,
          fmt::format("{} records were acknowledged, and no copy has more than {}. A data folder has "
                      "gone back in time; put the newer one back before you resume the job",
                      acknowledged, newest.stream.counts.in)};
    }
  }
  if (!leftovers.empty()) {
    found.carried = concatenate(leftovers);
    const sealed_step unsealed{
        leftover_generation, {}, found.carried->after, encode_ports(found.carried->outputs)};
    found.adoption.entries.push_back(
        {std::max(found.adoption.sealed, plan.first_step) + 1, encode_step(unsealed)});
  }
  return found;
}

}  // namespace meander
