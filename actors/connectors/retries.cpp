#include "actors/connectors/retries.hpp"

#include <algorithm>

#include <meander/error.hpp>
#include <meander/source.hpp>

namespace meander::endpoints {
namespace {

constexpr std::chrono::milliseconds longest_backoff = std::chrono::seconds(30);
constexpr std::chrono::milliseconds longest_asked_pause = std::chrono::minutes(10);

std::chrono::milliseconds duration_up_to(const options& option, std::chrono::seconds most) {
  const auto given = option.duration();
  if (given.count() < 1 || given > most)
    option.fail("expected from 1ms to " + std::to_string(most.count()) + "s");
  return given;
}

}  // namespace

std::vector<option_help> retry_rule::help() {
  return {{"retries", "how often to try again before the job waits (default: 10)"},
          {"backoff", "the first pause between tries, which doubles up to 30s (default: 200ms)"},
          {"timeout", "how long one try waits for an answer (default: 30s)"}};
}

retry_rule retry_rule::from(const options& component) {
  using namespace std::chrono_literals;
  retry_rule rule;
  if (component["retries"]) rule.retries = component["retries"].integer_between(0, 1'000'000);
  if (component["backoff"]) rule.backoff = duration_up_to(component["backoff"], 30s);
  if (component["timeout"]) rule.timeout = duration_up_to(component["timeout"], 1h);
  return rule;
}

void retry_rule::persist(const std::stop_token& stop, const std::function<void()>& attempt) const {
  auto pause = backoff;
  for (std::int64_t tries = 1;; ++tries, pause = std::min(2 * pause, longest_backoff)) {
    try {
      return attempt();
    } catch (const transient_failure& cause) {
      if (tries > retries ||
          !wait_for(std::max(pause, std::min(cause.least_pause(), longest_asked_pause)), stop)) {
        throw unavailable(cause.what() + (tries > 1 ? ", after " + std::to_string(tries) + " tries" : ""));
      }
    }
  }
}

}  // namespace meander::endpoints
