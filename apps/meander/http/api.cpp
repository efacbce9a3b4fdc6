#include "apps/meander/http/api.hpp"

#include <algorithm>

#include "apps/meander/json_forms.hpp"
#include "apps/meander/reports.hpp"

namespace meander {
namespace {

template <class T>
http_reply reply_with(const result<T>& outcome) {
  return outcome ? http_reply{.body = json_text(*outcome)} : error_reply(outcome.error());
}

http_reply acknowledge(const result<>& outcome) {
  return outcome ? http_reply{.body = json_member("status", "ok")} : error_reply(outcome.error());
}

result<job_status> status_of_job(const api_backend& backend, const std::string& name) {
  const auto cluster = backend.cluster->status();
  return cluster ? find_job(*cluster, name) : cluster.error();
}

http_reply health(const api_backend& backend, const http_request& /*request*/) {
  return backend.ready() ? acknowledge({}) : error_reply(503, "this node has not joined its cluster");
}

http_reply status(const api_backend& backend, const http_request& /*request*/) {
  return reply_with(backend.cluster->status());
}

http_reply job(const api_backend& backend, const http_request& request) {
  return reply_with(status_of_job(backend, request.names[0]));
}

http_reply submit(const api_backend& backend, const http_request& request) {
  if (!backend.takes_jobs)
    return error_reply(403, "`meander run` takes no further jobs; submit to a `meander node`");
  const auto asked = read_submit_request(request.body);
  return asked ? reply_with(backend.cluster->submit(asked->job, asked->how)) : error_reply(asked.error());
}

http_reply stop(const api_backend& backend, const http_request& request) {
  return acknowledge(backend.cluster->stop(request.names[0]));
}

http_reply cancel(const api_backend& backend, const http_request& request) {
  return acknowledge(backend.cluster->cancel(request.names[0]));
}

http_reply forget(const api_backend& backend, const http_request& request) {
  return acknowledge(backend.cluster->forget(request.names[0]));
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

http_reply tap(const api_backend& backend, const http_request& request) {
  const auto possible = check_tap(backend, request.names[0], request.names[1]);
  if (!possible) return error_reply(possible.error());
  const auto stream = [tap = backend.tap, names = request.names](const chunk_writer& write) {
    const auto ended = tap(names[0], names[1], [&](std::string_view lines, std::uint64_t skipped) {
      if (skipped > 0 && !write(json_text(tap_notice{"skipped", std::to_string(skipped)}))) return false;
      return write(lines.empty() ? "\n" : lines);  // An empty line shows each end that the other is alive.
    });
    if (!ended) write(json_text(tap_notice{"error", ended.error().message}));
  };
  return {.content_type = "application/x-ndjson", .stream = stream};
}

}  // namespace

std::vector<http_route> api_routes(const api_backend& backend) {
  const auto on = [&](auto* answer) { return std::bind_front(answer, backend); };
  return {{"GET", "/healthz", on(health), /*needs_token=*/false},
          {"GET", "/v1/status", on(status)},
          {"POST", "/v1/jobs", on(submit)},
          {"GET", "/v1/jobs/*", on(job)},
          {"POST", "/v1/jobs/*/stop", on(stop)},
          {"POST", "/v1/jobs/*/cancel", on(cancel)},
          {"GET", "/v1/jobs/*/components/*/tap", on(tap)},
          {"POST", "/v1/nodes/*/forget", on(forget)}};
}

result<job_status> find_job(const cluster_status& cluster, const std::string& name) {
  if (const job_status* found = cluster.job(name)) return *found;
  std::vector<std::string> names;
  for (const job_status& each : cluster.jobs) names.push_back(each.name);
  return failure{failure::kind::missing,
                 "there is no job '" + name + "'" + (names.empty() ? "" : "; " + suggest(name, names))};
}

}  // namespace meander
