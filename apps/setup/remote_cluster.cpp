#include "apps/setup/remote_cluster.hpp"

#include <cstdlib>
#include <thread>

#include "apps/forms/adaptation_json.hpp"
#include "apps/forms/json_forms.hpp"
#include "apps/forms/view_json.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

template <class T>
result<T> decoded(const result<std::string>& body, result<T> (*read)(std::string_view)) {
  if (!body) return body.error();
  result<T> content = read(*body);
  if (content) return content;
  return failure{failure::kind::damaged,
                 "the answer is not that of a Meander node: " + content.error().message};
}

/// Cuts a tap's body, which arrives in any pieces, into records and notices.
class tap_decoder {
 public:
  explicit tap_decoder(const local_node::tap_reader& reader) : reader_(reader) {}

  bool take(std::string_view bytes) {
    std::string records;
    std::uint64_t skipped = 0;
    for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;
         bytes.remove_prefix(end + 1)) {
      line_ += bytes.substr(0, end + 1);
      if (line_.starts_with('[')) {
        skipped += note(line_);
      } else if (line_ != "\n") {
        records += line_;
      }
      line_.clear();
    }
    line_ += bytes;
    return reader_(records, skipped);
  }

  const result<>& outcome() const { return outcome_; }

 private:
  /// Returns how many records the notice says were skipped.
  std::uint64_t note(std::string_view line) {
    const auto notice = read_tap_notice(line);
    if (notice && notice->kind == "error") outcome_ = failure{failure::kind::conflict, notice->detail};
    return notice && notice->kind == "skipped" ? std::strtoull(notice->detail.c_str(), nullptr, 10) : 0;
  }

  const local_node::tap_reader& reader_;
  std::string line_;
  result<> outcome_;
};

}  // namespace

result<std::string> remote_cluster::call(const http_call& request) const {
  const auto began = std::chrono::steady_clock::now();
  for (;; std::this_thread::sleep_for(100ms)) {
    http_outcome outcome = call_node(node_, request);
    if (outcome.body || outcome.body.error().what != failure::kind::unavailable ||
        (outcome.reached == http_outcome::stage::unanswered && !request.idempotent)) {
      return std::move(outcome.body);
    }
    const bool listens = outcome.reached != http_outcome::stage::unsent;
    if (std::chrono::steady_clock::now() - began >=
        (listens ? patience_.unavailable : patience_.unreachable)) {
      return std::move(outcome.body);
    }
  }
}

result<> remote_cluster::post(const std::string& path, const std::string& content) const {
  const auto body = call({.method = "POST", .path = path, .body = content});
  return body ? result<>() : body.error();
}

result<cluster_status> remote_cluster::status() {
  return decoded(call({.path = "/v1/status", .timeout = 15s}), read_cluster_status);
}

result<cluster_status> remote_cluster::status_once(std::chrono::milliseconds timeout) const {
  return decoded(call_node(node_, {.path = "/v1/status", .timeout = timeout}).body, read_cluster_status);
}

result<submit_receipt> remote_cluster::submit(const job_description& job, const submit_options& how) {
  const auto body = json_text(submit_request{job, how});
  if (!body) return body.error();
  return decoded(call({.method = "POST", .path = "/v1/jobs", .body = *body}), read_submit_receipt);
}

result<> remote_cluster::stop(const std::string& job) {
  return post("/v1/jobs/" + path_segment(job) + "/stop");
}

result<> remote_cluster::cancel(const std::string& job) {
  return post("/v1/jobs/" + path_segment(job) + "/cancel");
}

result<> remote_cluster::remove(const std::string& job) {
  return post("/v1/jobs/" + path_segment(job) + "/remove");
}

result<std::string> remote_cluster::rejects(const std::string& job) {
  // There may be more than a reply that is not streamed can have.
  std::string lines;
  const auto body =
      call({.path = "/v1/jobs/" + path_segment(job) + "/rejects", .receive = [&](std::string_view bytes) {
              lines += bytes;
              return true;
            }});
  if (!body) return body.error();
  return lines;
}

result<> remote_cluster::promote(const std::string& node) {
  return post("/v1/nodes/" + path_segment(node) + "/promote");
}

result<> remote_cluster::forget(const std::string& node, bool force) {
  return post("/v1/nodes/" + path_segment(node) + "/forget", force ? R"({"force":true})" : "{}");
}

result<std::uint64_t> remote_cluster::adapt(const std::string& job, const adaptation_request& request) {
  const auto body = json_text(request);
  if (!body) return body.error();
  return decoded(call({.method = "POST",
                       .path = "/v1/jobs/" + path_segment(job) + "/adaptations",
                       .body = *body,
                       .idempotent = request.token != 0}),
                 read_aid);
}

result<> remote_cluster::abort_adaptation(const std::string& job, std::uint64_t aid) {
  return post("/v1/jobs/" + path_segment(job) + "/adaptations/" + std::to_string(aid) + "/abort");
}

result<> remote_cluster::drain(const std::string& node, drain_order order) {
  return post("/v1/nodes/" + path_segment(node) + (order == drain_order::undrain ? "/undrain" : "/drain"),
              order == drain_order::drain_until_restart ? R"({"until_restart":true})" : "{}");
}

result<std::shared_ptr<const cluster_facts>> remote_cluster::view(std::int64_t since) {
  return decoded(call({.path = "/v1/view/" + std::to_string(since), .timeout = 15s}), read_cluster_facts);
}

result<> remote_cluster::set_policy(const std::string& job, const std::string& name, const options& entry) {
  const std::string path = "/v1/jobs/" + path_segment(job) + "/policies/" + path_segment(name);
  return entry ? post(path, policy_entry_json(entry)) : post(path + "/remove");
}

result<> remote_cluster::tap(const std::string& job, const std::string& component,
                             const local_node::tap_reader& reader) const {
  tap_decoder decoder(reader);
  const auto body =
      call({.path = "/v1/jobs/" + path_segment(job) + "/components/" + path_segment(component) + "/tap",
            .receive = [&](std::string_view bytes) { return decoder.take(bytes); }});
  return body ? decoder.outcome() : body.error();
}

}  // namespace meander
