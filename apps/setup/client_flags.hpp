#pragma once

// What the commands that talk to a cluster share. Mistakes and failures are thrown.

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "apps/setup/command.hpp"
#include "apps/setup/remote_cluster.hpp"

namespace meander {

/// --at, --tls, --ca and --token-file.
parameters client_flags();
/// The nodes that those flags name, or else MEANDER_AT, MEANDER_TLS and MEANDER_TOKEN.
std::vector<http_endpoint> read_endpoints(const arguments& given);
/// The first of them.
http_endpoint read_endpoint(const arguments& given);

parameter job_operand();
parameter timeout_flag(const std::string& by_default);

struct job_part {
  std::string job;
  std::string component;
};

/// Reads the operand named "component": JOB/COMPONENT, and with `with_task` an optional /TASK, which stays in
/// `component`.
job_part read_job_part(const arguments& given, bool with_task = false);

struct followed_job {
  job_status last;
  bool timed_out = false;
};

/// Watches a job until `reached` holds or the timeout passes. It rides out a lost controller or node, and
/// throws if it then cannot tell the job's state.
followed_job follow_job(const remote_cluster& cluster, const std::string& job,
                        std::optional<std::chrono::milliseconds> timeout,
                        const std::function<bool(const job_status&)>& reached);

}  // namespace meander
