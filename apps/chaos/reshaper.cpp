#include "apps/chaos/reshaper.hpp"

#include <fmt/core.h>

#include <meander/source.hpp>

#include "apps/forms/adaptation_json.hpp"
#include "apps/forms/fault_form.hpp"
#include "apps/forms/reports.hpp"
#include "apps/forms/status_lookup.hpp"

namespace meander {

using namespace std::chrono_literals;

reshaper::reshaper(std::vector<http_endpoint> nodes, std::string job,
                   const std::vector<timed_change>& schedule, instant start)
    : nodes_(std::move(nodes)), job_(std::move(job)), start_(start) {
  for (const timed_change& timed : schedule) outcomes_.push_back({timed, {.detail = "the job ended first"}});
  thread_ = std::jthread([this](const std::stop_token& stop) { ask_all(stop); });
}

std::vector<std::string> reshaper::news(const job_status& seen) {
  const std::lock_guard lock(mutex_);
  for (adaptation_outcome& each : outcomes_) {
    const adaptation_entry* entry = find_adaptation(seen, each.entry.aid);
    if (entry == nullptr || each.entry.has_ended()) continue;
    each.entry = *entry;
    if (entry->has_ended()) news_.push_back(describe(*entry));
  }
  return std::exchange(news_, {});
}

std::vector<adaptation_outcome> reshaper::outcomes() const {
  const std::lock_guard lock(mutex_);
  return outcomes_;
}

void reshaper::ask_all(const std::stop_token& stop) {
  for (std::size_t index = 0; index < outcomes_.size(); ++index) {
    const timed_change& timed = outcomes_[index].planned;
    if (!wait_for(ceil<std::chrono::milliseconds>(start_ + timed.at - system_clock().now()), stop)) return;
    const auto aid = ask(index, stop);
    if (aid.failed_as(failure::kind::unavailable)) return;

    const std::lock_guard lock(mutex_);
    if (aid) {
      outcomes_[index].entry = {.aid = *aid};
      news_.push_back(fmt::format("{} is adaptation {}", describe(timed.wanted), *aid));
    } else {
      outcomes_[index].entry = {.state = adaptation_entry::outcome::refused, .detail = aid.error().message};
      news_.push_back(fmt::format("{} is refused: {}", describe(timed.wanted), aid.error().message));
    }
  }
}

result<std::uint64_t> reshaper::ask(std::size_t index, const std::stop_token& stop) const {
  const auto body = json_text(adaptation_request{
      .changes = {outcomes_[index].planned.wanted}, .who = "meander chaos", .token = index + 1});
  if (!body) return body.error();
  const http_call call{.method = "POST",
                       .path = "/v1/jobs/" + path_segment(job_) + "/adaptations",
                       .body = *body,
                       .timeout = 500ms};
  // Any node may be down, paused or cut off. The token makes it safe to ask them all.
  for (std::size_t turn = index;; ++turn) {
    const auto answer = call_node(nodes_[turn % nodes_.size()], call).body;
    if (answer) return read_aid(*answer);
    if (!answer.failed_as(failure::kind::unavailable) || !wait_for(20ms, stop)) return answer.error();
  }
}

}  // namespace meander
