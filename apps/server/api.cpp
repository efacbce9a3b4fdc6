#include "apps/server/api.hpp"
#include "apps/server/overlay_api.hpp"

#include <algorithm>
#include <charconv>

#include "apps/forms/adaptation_json.hpp"
#include "apps/forms/json_forms.hpp"
#include "apps/forms/reports.hpp"
#include "apps/forms/status_lookup.hpp"
#include "apps/forms/view_json.hpp"

namespace meander {
namespace {

template <class T>
http_reply reply_with(const result<T>& outcome) {
  return outcome ? http_reply{.body = json_text(*outcome)} : error_reply(outcome.error());
}

result<job_status> status_of_job(const api_backend& backend, const std::string& name) {
  const auto cluster = backend.cluster->status();
  return cluster ? find_job(*cluster, name) : cluster.error();
}

http_reply serve_health(const api_backend& backend, const http_request& /*request*/) {
  return backend.ready() ? outcome_reply({})
                         : error_reply(503, "this node has not joined its cluster, or has failed");
}

http_reply serve_status(const api_backend& backend, const http_request& /*request*/) {
  return reply_with(backend.cluster->status());
}

http_reply serve_job(const api_backend& backend, const http_request& request) {
  return reply_with(status_of_job(backend, request.names[0]));
}

http_reply serve_submit(const api_backend& backend, const http_request& request) {
  if (!backend.takes_jobs)
    return error_reply(403, "`meander run` takes no further jobs; submit to a `meander node`");
  const auto asked = read_submit_request(request.body);
  return asked ? reply_with(backend.cluster->submit(asked->job, asked->how)) : error_reply(asked.error());
}

http_reply serve_stop(const api_backend& backend, const http_request& request) {
  return outcome_reply(backend.cluster->stop(request.names[0]));
}

http_reply serve_cancel(const api_backend& backend, const http_request& request) {
  return outcome_reply(backend.cluster->cancel(request.names[0]));
}

http_reply serve_remove_job(const api_backend& backend, const http_request& request) {
  return outcome_reply(backend.cluster->remove(request.names[0]));
}

http_reply serve_promote(const api_backend& backend, const http_request& request) {
  return outcome_reply(backend.cluster->promote(request.names[0]));
}

/// The controller looks after the jobs' state, but knows nothing of the brokers' logs.
result<> check_events_outlive(const api_backend& backend, const std::string& node) {
  const auto overlay = backend.overlay();
  if (!overlay || overlay->logs.empty()) return overlay ? result<>() : overlay.error();
  const auto cluster = backend.cluster->status();
  if (!cluster) return cluster.error();
  const auto stays = [&](const std::string& holder) {
    return holder != node && std::ranges::count(cluster->nodes, holder, &node_status::name) > 0;
  };
  for (const event_log_status& log : overlay->logs) {
    if (log.served || std::ranges::count(log.holders, node) == 0 || std::ranges::any_of(log.holders, stays))
      continue;
    return failure{failure::kind::conflict, "node '" + node + "' has the only copy of the events of log '" +
                                                log.origin +
                                                "'; bring it back or, to do without them, use --force"};
  }
  return {};
}

http_reply serve_forget(const api_backend& backend, const http_request& request) {
  const auto force = read_force(request.body);
  if (!force) return error_reply(force.error());
  if (const auto safe = *force ? result<>() : check_events_outlive(backend, request.names[0]); !safe)
    return error_reply(safe.error());
  return outcome_reply(backend.cluster->forget(request.names[0]));
}

bool grows_branch(const change& wanted) {
  return wanted.what == change::kind::split && wanted.mode == change::split_mode::configuration;
}

http_reply serve_adapt(const api_backend& backend, const http_request& request) {
  const auto asked = read_adaptation_request(request.body);
  if (!asked) return error_reply(asked.error());
  if (!backend.takes_jobs && std::ranges::any_of(asked->changes, grows_branch)) {
    return error_reply(
        403,
        "`meander run` takes no branches, which could touch any file; submit the job to a `meander node`");
  }
  const auto aid = backend.cluster->adapt(request.names[0], *asked);
  return aid ? http_reply{.body = aid_json(*aid)} : error_reply(aid.error());
}

http_reply serve_history(const api_backend& backend, const http_request& request) {
  const auto found = status_of_job(backend, request.names[0]);
  return found ? http_reply{.body = history_json(*found)} : error_reply(found.error());
}

http_reply serve_rejects(const api_backend& backend, const http_request& request) {
  auto lines = backend.cluster->rejects(request.names[0]);
  if (!lines) return error_reply(lines.error());
  return {.body = std::move(*lines), .content_type = "application/x-ndjson"};
}

result<std::uint64_t> aid_in_path(const std::string& text) {
  std::uint64_t aid = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), aid);
  if (error == std::errc() && rest == text.data() + text.size()) return aid;
  return failure{failure::kind::invalid, "an AID is a number, not '" + text + "'"};
}

http_reply serve_adaptation(const api_backend& backend, const http_request& request) {
  const auto aid = aid_in_path(request.names[1]);
  if (!aid) return error_reply(aid.error());
  const auto found = status_of_job(backend, request.names[0]);
  if (!found) return error_reply(found.error());
  if (const adaptation_entry* entry = find_adaptation(*found, *aid)) return {.body = json_text(*entry)};
  return error_reply(404, "the history of '" + found->name + "' has no adaptation " + request.names[1]);
}

http_reply serve_abort_adaptation(const api_backend& backend, const http_request& request) {
  const auto aid = aid_in_path(request.names[1]);
  return aid ? outcome_reply(backend.cluster->abort_adaptation(request.names[0], *aid))
             : error_reply(aid.error());
}

http_reply serve_drain(const api_backend& backend, const http_request& request) {
  const auto order = read_drain_order(request.body);
  return order ? outcome_reply(backend.cluster->drain(request.names[0], *order)) : error_reply(order.error());
}

http_reply serve_undrain(const api_backend& backend, const http_request& request) {
  return outcome_reply(backend.cluster->drain(request.names[0], drain_order::undrain));
}

http_reply serve_view(const api_backend& backend, const http_request& request) {
  const std::string text = request.names.empty() ? "0" : request.names[0];
  std::int64_t since = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), since);
  if (error != std::errc() || rest != text.data() + text.size())
    return error_reply(400, "a time is a number of milliseconds since 1970, not '" + text + "'");
  const auto facts = backend.cluster->view(since);
  return facts ? http_reply{.body = json_text(**facts)} : error_reply(facts.error());
}

http_reply serve_attach_policy(const api_backend& backend, const http_request& request) {
  const auto entry = read_policy_entry(request.body);
  return entry ? outcome_reply(backend.cluster->set_policy(request.names[0], request.names[1], *entry))
               : error_reply(entry.error());
}

http_reply serve_remove_policy(const api_backend& backend, const http_request& request) {
  return outcome_reply(backend.cluster->set_policy(request.names[0], request.names[1], {}));
}

/// Checked ahead, since a stream's status code goes out before its first record.
result<> check_tap(const api_backend& backend, const std::string& job_name, const std::string& component) {
  const auto found = status_of_job(backend, job_name);
  if (!found) return found.error();
  std::vector<std::string> names;
  for (const component_status& each : found->components) names.push_back(each.name);
  if (std::ranges::count(names, component) == 0) {
    return failure{failure::kind::missing, "job '" + job_name + "' has no component '" + component + "'; " +
                                               suggest(component, names)};
  }
  if (has_ended(found->state)) {
    return failure{failure::kind::conflict, "job '" + job_name + "' is " + to_string(found->state)};
  }
  return {};
}

http_reply serve_tap(const api_backend& backend, const http_request& request) {
  const auto possible = check_tap(backend, request.names[0], request.names[1]);
  if (!possible) return error_reply(possible.error());
  return {.content_type = "application/x-ndjson",
          .stream = tap_stream(backend.tap, request.names[0], request.names[1])};
}

}  // namespace

std::vector<http_route> api_routes(const api_backend& backend) {
  const auto on = [&](auto* answer) { return std::bind_front(answer, backend); };
  return {{"GET", "/healthz", on(serve_health), /*needs_token=*/false},
          {"GET", "/v1/status", on(serve_status)},
          {"GET", "/v1/view", on(serve_view)},
          {"GET", "/v1/view/*", on(serve_view)},
          {"POST", "/v1/jobs", on(serve_submit)},
          {"POST", "/v1/jobs/*/policies/*", on(serve_attach_policy)},
          {"POST", "/v1/jobs/*/policies/*/remove", on(serve_remove_policy)},
          {"GET", "/v1/jobs/*", on(serve_job)},
          {"POST", "/v1/jobs/*/stop", on(serve_stop)},
          {"POST", "/v1/jobs/*/cancel", on(serve_cancel)},
          {"POST", "/v1/jobs/*/remove", on(serve_remove_job)},
          {"POST", "/v1/jobs/*/adaptations", on(serve_adapt)},
          {"GET", "/v1/jobs/*/adaptations/*", on(serve_adaptation)},
          {"POST", "/v1/jobs/*/adaptations/*/abort", on(serve_abort_adaptation)},
          {"GET", "/v1/jobs/*/history", on(serve_history)},
          {"GET", "/v1/jobs/*/rejects", on(serve_rejects)},
          {"GET", "/v1/jobs/*/components/*/tap", on(serve_tap)},
          {"POST", "/v1/nodes/*/drain", on(serve_drain)},
          {"POST", "/v1/nodes/*/undrain", on(serve_undrain)},
          {"POST", "/v1/nodes/*/promote", on(serve_promote)},
          {"POST", "/v1/nodes/*/forget", on(serve_forget)}};
}

std::function<void(const chunk_writer&)> tap_stream(const tap_function& tap, const std::string& job,
                                                    const std::string& component) {
  return [=](const chunk_writer& write) {
    const auto ended = tap(job, component, [&](std::string_view lines, std::uint64_t skipped) {
      if (skipped > 0 && !write(json_text(tap_notice{"skipped", std::to_string(skipped)}))) return false;
      return write(lines.empty() ? "\n" : lines);  // An empty line shows each end that the other is alive.
    });
    if (!ended) write(json_text(tap_notice{"error", ended.error().message}));
  };
}

}  // namespace meander
