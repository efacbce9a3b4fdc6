#pragma once

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "actors/stream/keeper.hpp"

namespace meander {

/// Keeps a node's copies of origin logs. All the requests that are waiting share one sync, and none is
/// answered before it.
class log_keeper final : public keeper {
 public:
  explicit log_keeper(const node_services& node) : keeper(node, role::log_keeper), data_(node.data) {}

 private:
  struct pending {
    address from;
    msg::log_request request;
  };

  void receive(const address& from, message& content) override;
  result<> commit();
  result<> stage(const pending& each, write_batch& batch);
  void answer(const pending& each, std::optional<failure> failed);
  result<> tidy();
  result<step_log*> open(std::uint64_t job, const std::string& name);

  database& data_;
  std::map<std::pair<std::uint64_t, std::string>, step_log> logs_;
  std::vector<pending> pending_;
  bool commit_is_queued_ = false;
  /// The plans whose stable step is yet to be trimmed to.
  std::map<std::uint64_t, std::shared_ptr<const job_record>> to_trim_;
  bool has_garbage_ = false;
};

}  // namespace meander
