#include "actors/control/node/cluster_client.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include <meander/source.hpp>

#include "storage/base/clock.hpp"

namespace meander {

result<job_status> see_through(cluster_client& cluster, const std::string& job,
                               const std::stop_token& interrupt,
                               const std::function<void(const job_status&)>& progress) {
  using namespace std::chrono_literals;
  // Long enough for a controller to be elected, or for its node to be started again.
  constexpr duration patience = 10s;
  const instant started = system_clock().now();
  instant last_heard = started;
  bool stopping = false;
  while (true) {
    if (interrupt.stop_requested() && !stopping) stopping = static_cast<bool>(cluster.stop(job));
    const auto status = cluster.status();
    const instant now = system_clock().now();
    if (status) {
      const job_status* shown = status->job(job);
      if (shown == nullptr) return failure{failure::kind::missing, fmt::format("there is no job '{}'", job)};
      if (has_ended(shown->state) || shown->faulty) return *shown;
      if (progress) progress(*shown);
      last_heard = now;
    } else if (!status.failed_as(failure::kind::unavailable) || now > last_heard + patience) {
      return status.error();
    }
    // Where the end is announced, the status is needed only for progress and faults.
    if (!interrupt.stop_requested() &&
        cluster.await_end(job, std::clamp<duration>((now - started) / 4, 2ms, 1s), interrupt)) {
      continue;
    }
    // A short job's end is seen at once, and a long one is not pestered.
    const duration pause = std::clamp<duration>((now - started) / 20, 2ms, stopping ? 20ms : 200ms);
    wait_for(std::chrono::floor<std::chrono::milliseconds>(pause),
             interrupt.stop_requested() ? std::stop_token() : interrupt);
  }
}

}  // namespace meander
