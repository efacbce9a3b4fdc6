#include "actors/control/adaptation/adaptation_queue.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "actors/control/adaptation/amending.hpp"
#include "actors/control/adaptation/change_text.hpp"
#include "actors/control/adaptation/credentials.hpp"
#include "storage/base/codec.hpp"
#include "storage/metadata/store.hpp"

namespace meander {
namespace {

constexpr std::size_t most_queued = 64;
constexpr std::size_t most_remembered = 100;

adaptation_entry& add_entry(job_record& job, std::string what, const std::string& who, const std::string& why,
                            std::int64_t wall_ms) {
  const std::uint64_t aid = job.history.empty() ? 1 : job.history.back().aid + 1;
  if (std::ranges::count_if(job.history, &adaptation_entry::has_ended) >= std::ptrdiff_t{most_remembered}) {
    // Policies that chatter must not push out the adaptations, and their tokens with them.
    constexpr auto is_note = &adaptation_entry::is_note;
    const auto oldest = std::ranges::count_if(job.history, is_note) >= std::ptrdiff_t{most_remembered / 2}
                            ? std::ranges::find_if(job.history, is_note)
                            : std::ranges::find_if(job.history, &adaptation_entry::has_ended);
    std::erase_if(job.tokens, [&](const auto& token) { return token.second == oldest->aid; });
    job.history.erase(oldest);
  }
  job.history.push_back({aid, std::move(what), who.substr(0, longest_history_text),
                         why.substr(0, longest_history_text), adaptation_entry::outcome::queued, "",
                         wall_ms});
  return job.history.back();
}

}  // namespace

result<std::uint64_t> queue_adaptation(job_record& job, const adaptation_request& request,
                                       std::int64_t wall_ms) {
  if (const auto known = job.tokens.find(request.token); known != job.tokens.end()) return known->second;
  if (request.changes.empty())
    return failure{failure::kind::invalid, "an adaptation needs at least one change"};
  // Unlike other mistakes, this one must be refused before the store and the history have it.
  if (std::ranges::any_of(request.changes, spells_out_credential)) {
    return failure{
        failure::kind::invalid,
        "a credential cannot be written out, since the job's history would keep it; say where it is, "
        "as in token.env=MEANDER_SECRET_NAME or password.file=PATH"};
  }
  if (job.phase != job_phase::running)
    return failure{failure::kind::conflict, fmt::format("job '{}' is not running", job.name)};
  job.queue.push_back({0, request.changes});
  if (job.queue.size() > most_queued || !fits_store(job)) {
    job.queue.pop_back();
    return failure{failure::kind::conflict,
                   fmt::format("the queue of job '{}' is full; it holds {} adaptations, or fewer large ones",
                               job.name, most_queued)};
  }
  const std::uint64_t aid =
      add_entry(job, describe_changes(request.changes), request.who, request.why, wall_ms).aid;
  job.queue.back().aid = aid;
  if (request.token != 0) job.tokens[request.token] = aid;
  return aid;
}

void queue_control_event(job_record& job, const std::string& asker, control_event event,
                         std::int64_t wall_ms) {
  std::string refusal;
  for (change& each : event.changes) {
    if (each.component.empty()) each.component = asker;
    if (each.component != asker && !is_upstream(job, each.component, asker)) {
      refusal = fmt::format("a component may adapt only itself and those upstream, and '{}' is neither",
                            each.component);
    }
  }
  const adaptation_request request{std::move(event.changes), "component " + asker, std::move(event.reason)};
  if (refusal.empty()) {
    const auto queued = queue_adaptation(job, request, wall_ms);
    if (queued) return;
    refusal = queued.error().message;
  }
  adaptation_entry& entry =
      add_entry(job, describe_changes(request.changes), request.who, request.why, wall_ms);
  entry.state = adaptation_entry::outcome::refused;
  entry.detail = refusal;
}

void note_in_history(job_record& job, std::string what, const std::string& why, std::int64_t wall_ms) {
  add_entry(job, std::move(what), "the controller", why, wall_ms).state =
      adaptation_entry::outcome::committed;
}

bool fits_store(const job_record& job) {
  return encode(job).size() < store::max_value_bytes * 3 / 4;
}

adaptation_entry& entry_of(job_record& job, std::uint64_t aid) {
  return *std::ranges::find(job.history, aid, &adaptation_entry::aid);
}

}  // namespace meander
