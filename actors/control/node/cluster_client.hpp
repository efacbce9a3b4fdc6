#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "actors/engine/plan/job_graph.hpp"
#include "actors/stream/job/status.hpp"
#include "actors/stream/job/submission.hpp"
#include "storage/base/clock.hpp"
#include "storage/base/result.hpp"

namespace meander {

struct cluster_facts;

/// A cluster as its users see it, through any one node. Calls block for a bounded time. Failures are
/// `invalid` for a wrong job description, `missing` for an unknown name, `conflict` for any other refusal,
/// and `unavailable` while the controller or the store cannot be reached. Thread-safe.
class cluster_client {
 public:
  virtual ~cluster_client() = default;

  virtual result<cluster_status> status() = 0;
  /// Returns once the job is recorded; job_status::started tells when its tasks have accepted their state.
  virtual result<submit_receipt> submit(const job_description& job, const submit_options& how) = 0;
  /// Returns once the request is recorded; the job is `stopped` after a last checkpoint.
  virtual result<> stop(const std::string& job) = 0;
  virtual result<> cancel(const std::string& job) = 0;
  /// Forgets a job that has ended, and any state that it has.
  virtual result<> remove(const std::string& job) = 0;
  /// The late and bad records kept with the job, as JSON Lines in the order of their sources. A running job
  /// takes a checkpoint for it; if it cannot within seconds, they are those of its last one.
  virtual result<std::string> rejects(const std::string& job) = 0;
  virtual result<> forget(const std::string& node) = 0;
  /// Lets the node hold the store alone, when the nodes that the store needs are gone for good.
  virtual result<> promote(const std::string& node) = 0;

  /// Queues an adaptation and returns its AID; job_status::history tells how it fares.
  virtual result<std::uint64_t> adapt(const std::string& job, const adaptation_request& request) = 0;
  /// Refused once the adaptation is committed.
  virtual result<> abort_adaptation(const std::string& job, std::uint64_t aid) = 0;
  /// Returns once the order is recorded; node_status::remaining tells when the node has been emptied.
  virtual result<> drain(const std::string& node, drain_order order) = 0;

  /// What the monitors have measured after `since`, in milliseconds since 1970.
  virtual result<std::shared_ptr<const cluster_facts>> view(std::int64_t since) = 0;
  /// Attaches a policy, or changes the one of that name. An absent entry removes it.
  virtual result<> set_policy(const std::string& job, const std::string& name, const options& entry) = 0;

  /// Sleeps until the job seems to have ended, for at most `patience`; only status() is sure of it. Returns
  /// false at once if the end would go unnoticed, and the caller must then ask often.
  virtual bool await_end(const std::string& /*job*/, duration /*patience*/, const std::stop_token& /*stop*/) {
    return false;
  }
};

/// Follows a submitted job until it ends, or waits on a fault that nobody is there to mend, and returns its
/// last status. Once `interrupt` is requested it stops the job. `progress` is called at least once a second.
result<job_status> see_through(cluster_client& cluster, const std::string& job,
                               const std::stop_token& interrupt,
                               const std::function<void(const job_status&)>& progress);

}  // namespace meander
