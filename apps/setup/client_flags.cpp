#include "apps/setup/client_flags.hpp"

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "apps/forms/status_lookup.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/setup/serving_flags.hpp"
#include "apps/setup/this_process.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;
using steady = std::chrono::steady_clock;

options from_environment(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr || *text == '\0' ? options() : options::scalar(text).placed_at(variable);
}

options flag_or_environment(const arguments& given, const std::string& flag, const char* variable) {
  return given.has(flag) ? given[flag] : from_environment(variable);
}

std::string find_authority(const arguments& given, const options& folder) {
  const options source = given.has("ca") ? given["ca"] : folder;
  if (!source) return "";
  std::string path = given.has("ca") ? source.text() : source.text() + "/ca.crt";
  if (const auto bytes = read_small_file(path); !bytes) source.fail(bytes.error().message);
  return path;
}

/// Flags win over the environment, and a token over a folder that holds one.
std::string find_token(const arguments& given, const options& folder) {
  if (given.has("token-file")) return read_token(given.text("token-file"), given["token-file"]);
  const options variable = from_environment("MEANDER_TOKEN");
  if (variable && !given.has("tls")) {
    if (variable.text().find_first_of("\r\n") != std::string::npos) variable.fail("a token is one line");
    return variable.text();
  }
  return folder ? read_token(folder.text() + "/token", folder) : "";
}

}  // namespace

parameters client_flags() {
  return {{"at", "URL", "Any node's HTTP API (default: MEANDER_AT, or http://127.0.0.1:7480)"},
          {"tls", "DIR", "A folder with the cluster's ca.crt and token (default: MEANDER_TLS)"},
          {"ca", "FILE", "The authority that signed the node's certificate"},
          {"token-file", "FILE", "A file with the cluster's token (default: the token in MEANDER_TOKEN)"}};
}

std::vector<http_endpoint> read_endpoints(const arguments& given) {
  const options folder = flag_or_environment(given, "tls", "MEANDER_TLS");
  const std::string authority = find_authority(given, folder);
  const std::string token = find_token(given, folder);
  const options at = flag_or_environment(given, "at", "MEANDER_AT");
  const std::string urls = at ? at.text() : default_http_address;
  std::vector<http_endpoint> endpoints;
  for (const std::string& url : split_at(',', urls)) {
    auto endpoint = endpoint_at(url, authority, token);
    if (!endpoint) at.fail(endpoint.error().message);
    endpoints.push_back(std::move(*endpoint));
  }
  return endpoints;
}

http_endpoint read_endpoint(const arguments& given) {
  return read_endpoints(given).front();
}

parameter job_operand() {
  return {"job", "JOB", "The job's name"};
}

parameter timeout_flag(const std::string& by_default) {
  return {"timeout", "DURATION", "Give up after this long, as in 90s or 10m (default: " + by_default + ")"};
}

job_part read_job_part(const arguments& given, bool with_task) {
  const std::string text = given.text("component");
  const std::size_t slash = text.find('/');
  job_part part{text.substr(0, slash), slash == std::string::npos ? "" : text.substr(slash + 1)};
  if (part.job.empty() || part.component.empty() || part.component.starts_with('/') ||
      (!with_task && part.component.find('/') != std::string::npos)) {
    throw usage_error(std::string("expected JOB/COMPONENT") + (with_task ? "[/TASK]" : "") + ", not '" +
                      text + "'");
  }
  return part;
}

followed_job follow_job(const remote_cluster& cluster, const std::string& job,
                        std::optional<std::chrono::milliseconds> timeout,
                        const std::function<bool(const job_status&)>& reached) {
  const auto began = steady::now();
  bool out_of_touch = false;
  for (auto pause = 10ms;; pause = std::min(pause * 2, 200ms)) {
    const auto left = [&] {
      return *timeout - duration_cast<std::chrono::milliseconds>(steady::now() - began);
    };
    const auto seen = timeout ? cluster.status_once(std::clamp<std::chrono::milliseconds>(left(), 1s, 10s))
                              : cluster.status_once();
    const bool timed_out = timeout && left() <= 0ms;
    if (seen) {
      out_of_touch = false;
      job_status last = need(find_job(*seen, job));
      const bool done = reached(last);
      if (done || timed_out) return {.last = std::move(last), .timed_out = !done};
    } else if (seen.error().what != failure::kind::unavailable) {
      throw command_failed(seen.error().message);
    } else if (timed_out) {
      throw command_failed("timed out: " + seen.error().message);
    } else if (!std::exchange(out_of_touch, true)) {
      say(seen.error().message + "; still trying");
    }
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace meander
