#pragma once

#include <chrono>
#include <string>

#include "actors/control/node/local_node.hpp"
#include "apps/client/http_client.hpp"

namespace meander {

/// How long a call is repeated.
struct retry_patience {
  /// While the node says that the controller or the store cannot be reached. Outlasts an election.
  std::chrono::milliseconds unavailable = std::chrono::seconds(8);
  /// While nothing listens. Outlasts a node's start.
  std::chrono::milliseconds unreachable = std::chrono::seconds(2);
};

/// A cluster, through one node's HTTP API.
class remote_cluster : public cluster_client {
 public:
  explicit remote_cluster(http_endpoint node, retry_patience patience = {})
      : node_(std::move(node)), patience_(patience) {}

  result<cluster_status> status() override;
  result<submit_receipt> submit(const job_description& job, const submit_options& how) override;
  result<> stop(const std::string& job) override;
  result<> cancel(const std::string& job) override;
  result<> remove(const std::string& job) override;
  result<std::string> rejects(const std::string& job) override;
  result<> promote(const std::string& node) override;
  result<> forget(const std::string& node) override { return forget(node, /*force=*/false); }
  result<> forget(const std::string& node, bool force);
  result<std::uint64_t> adapt(const std::string& job, const adaptation_request& request) override;
  result<> abort_adaptation(const std::string& job, std::uint64_t aid) override;
  result<> drain(const std::string& node, drain_order order) override;
  result<std::shared_ptr<const cluster_facts>> view(std::int64_t since) override;
  result<> set_policy(const std::string& job, const std::string& name, const options& entry) override;

  const http_endpoint& endpoint() const { return node_; }
  /// As local_node::tap().
  result<> tap(const std::string& job, const std::string& component,
               const local_node::tap_reader& reader) const;
  /// For callers that have their own patience.
  result<cluster_status> status_once(std::chrono::milliseconds timeout = std::chrono::seconds(10)) const;
  /// Any route. A call that may have taken effect without an answer is not repeated, unless it is idempotent.
  result<std::string> call(const http_call& request) const;

 private:
  result<> post(const std::string& path, const std::string& content = "{}") const;

  http_endpoint node_;
  retry_patience patience_;
};

}  // namespace meander
