#pragma once

#include <map>
#include <memory>
#include <optional>

#include "actors/control/control_messages.hpp"
#include "actors/stream/disk_actor.hpp"

namespace meander {

/// Keeps the latest roster and plans on the node's disk, so that the node can find the others after a
/// restart, and can tell a controller what its store has lost. The node acts on a plan, and erases a job's
/// data, only afterwards, so it remembers whatever it has done.
class plan_store final : public disk_actor {
 public:
  explicit plan_store(const node_services& node) : disk_actor(node, role::plan_store), data_(node.data) {}

  /// What it kept in earlier runs, without the term. Anything unreadable is left out, as if never heard.
  static msg::state_report load(database& data);
  /// It also keeps the jobs of the last status that the node showed, so that no counter falls at a restart.
  static cluster_status load_shown(database& data);

 private:
  void receive(const address& from, message& content) override;
  result<> save();
  void pass_on();

  database& data_;
  /// Yet to be saved, and yet to be passed on.
  std::optional<msg::roster> roster_;
  std::map<std::uint64_t, std::shared_ptr<const job_record>> plans_;
  std::vector<message> news_;
  std::string shown_;
  bool is_shown_saved_ = true;
  bool save_is_queued_ = false;
};

}  // namespace meander
