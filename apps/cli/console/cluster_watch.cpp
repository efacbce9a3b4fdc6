#include "apps/cli/console/cluster_watch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "apps/forms/reports.hpp"
#include "apps/forms/status_lookup.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/setup/client_flags.hpp"
#include "apps/setup/this_process.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

constexpr duration longest_silence = 60s;
/// Most adaptations are over before a progress line could be read.
constexpr duration quiet_start = 300ms;

}  // namespace

parameters waiting_flags() {
  return parameters{
             {"no-wait", "", "Return as soon as the request is recorded"},
             {"timeout", "DURATION", "Stop waiting after this long; the request stands (default: never)"},
             {"json", "", "Print the outcome as JSON"}} +
         client_flags();
}

cluster_watch::cluster_watch(const arguments& given) : cluster_(read_endpoint(given)) {
  if (given.has("timeout")) timeout_ = given["timeout"].duration();
  interrupt_ = stop_on_signals();
}

bool cluster_watch::until(const std::function<bool(const cluster_status&)>& reached) {
  const instant began = system_clock().now();
  instant heard = began;
  while (true) {
    const auto seen =
        cluster_.status_once(timeout_ ? std::clamp<std::chrono::milliseconds>(*timeout_, 1s, 10s) : 10s);
    const instant now = system_clock().now();
    const bool timed_out = timeout_ && now - began >= *timeout_;
    if (seen) {
      if (reached(*seen)) return true;
      if (timed_out) return false;
      heard = now;
    } else if (!seen.failed_as(failure::kind::unavailable) || timed_out || interrupted() ||
               now - heard > longest_silence) {
      throw command_failed(seen.error().message + "\nThe request stands, and its outcome is not known here.");
    }
    std::this_thread::sleep_for(std::clamp<duration>((now - began) / 10, 2ms, 200ms));
  }
}

adaptation_entry cluster_watch::follow(const std::string& job, std::uint64_t aid) {
  const instant began = system_clock().now();
  progress_line line(true);
  adaptation_entry last;
  bool aborting = false;
  until([&](const cluster_status& cluster) {
    const job_status seen = need(find_job(cluster, job));
    const adaptation_entry* entry = find_adaptation(seen, aid);
    if (entry == nullptr)
      throw command_failed(fmt::format("adaptation {} is no longer in the history of {}", aid, job));
    last = *entry;
    if (last.has_ended()) return true;
    if (has_ended(seen.state)) {
      throw command_failed(
          fmt::format("adaptation {} was cut short: {} is {}", aid, job, state_and_reason(seen)));
    }
    if (interrupted() && !std::exchange(aborting, true)) {
      line.clear();
      const result<> asked = cluster_.abort_adaptation(job, aid);
      say((asked ? fmt::format("aborting adaptation {}", aid) : asked.error().message) +
          "; a second signal ends this command at once");
    }
    if (system_clock().now() - began > quiet_start) line.show(describe(last));
    return false;
  });
  return last;
}

}  // namespace meander
