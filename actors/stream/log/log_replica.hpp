#pragma once

#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "actors/replication/log_follower.hpp"
#include "actors/stream/disk_actor.hpp"
#include "actors/stream/log/log_messages.hpp"

namespace meander {

/// Keeps a node's copies of origin logs. All the requests that are waiting share one sync, and none is
/// answered before it.
///
/// The disk may have gone back in time, and with it the fences. So a job's logs take no write until a plan
/// has said which epochs are current, and the controller begins new ones for a replica that has started
/// again.
class log_replica final : public disk_actor {
 public:
  explicit log_replica(const node_services& node) : disk_actor(node, role::log_replica), data_(node.data) {}

 private:
  /// The job's incarnation, and the log's name.
  using log_id = std::pair<std::uint64_t, std::string>;

  struct pending {
    address from;
    msg::log_request request;
    /// For a write.
    std::optional<replica_ack> ack;
    instant since{0};
  };

  void receive(const address& from, message& content) override;
  void enqueue(pending request);
  void follow(const std::shared_ptr<const job_record>& plan);
  result<> commit();
  result<> stage(const pending& each, write_batch& batch);
  void answer(const pending& each, std::optional<failure> failed);
  result<> tidy();
  result<step_log*> open(std::uint64_t job, const std::string& name);

  database& data_;
  std::map<log_id, step_log> logs_;
  std::map<log_id, log_follower> followers_;
  /// The logs that were installed in this run.
  std::set<log_id> witnessed_;
  /// By job, from the first plan of this run: each log's epoch. Requests wait in `early_` until then.
  std::map<std::uint64_t, std::map<std::string, std::uint64_t>> first_epochs_;
  std::vector<pending> early_;
  std::vector<pending> pending_;
  bool commit_is_queued_ = false;
  /// The plans whose stable step is yet to be trimmed to.
  std::map<std::uint64_t, std::shared_ptr<const job_record>> to_trim_;
  bool has_garbage_ = false;
};

}  // namespace meander
