#pragma once

// The JSON of the HTTP API and of --json, as docs/reference/http.md describes it. Each text is one line with
// its line feed, and invalid UTF-8 in it becomes U+FFFD. Readers fail with `invalid`.

#include <optional>
#include <string>
#include <string_view>

#include "actors/engine/plan/job_graph.hpp"
#include "actors/stream/job/status.hpp"
#include "actors/stream/job/submission.hpp"
#include "apps/client/failure_json.hpp"
#include "storage/base/result.hpp"

namespace meander {

struct submit_request {
  job_description job;
  submit_options how;
};

std::string json_text(const cluster_status& cluster);
std::string json_text(const node_status& node);
std::string json_text(const job_status& job);
std::string json_text(const submit_receipt& receipt);
std::string json_text(const job_graph& graph);
std::string json_text(const failure& cause);
/// Fails on text that is not UTF-8, since a mended path would name another file.
result<std::string> json_text(const submit_request& request);
/// {"NAME": "TEXT"}
std::string json_member(std::string_view name, std::string_view text);

result<cluster_status> read_cluster_status(std::string_view text);
result<submit_receipt> read_submit_receipt(std::string_view text);
/// The job may be a job file's text, or the tree that json_text() writes.
result<submit_request> read_submit_request(std::string_view text);

/// Among a tap's records, which are objects, a notice is an array: ["skipped","12"], ["error","CAUSE"].
struct tap_notice {
  std::string kind;
  std::string detail;
};

std::string json_text(const tap_notice& notice);
result<tap_notice> read_tap_notice(std::string_view text);

}  // namespace meander
