#pragma once

#include <bitset>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <meander/operation.hpp>

#include "actors/runtime/message_sender.hpp"
#include "actors/stream/checkpoint/checkpoint_messages.hpp"
#include "actors/stream/job/reports.hpp"

namespace meander {

/// Takes a task's checkpoints and sees each onto all of its replicas: first its own node, from which the
/// others then fetch what they lack. A replica that is new to the task thereby gets whole chains.
class checkpointer final : public state_writer {
 public:
  /// A chain that is long, or whose changes outweigh its whole segment, is replaced by a whole segment. That
  /// takes the task's time, so a checkpoint rewrites only about as much as changes between two, or
  /// `least_rewrite_bytes`.
  static constexpr std::size_t long_chain = 32;
  static constexpr std::size_t least_rewrite_bytes = std::size_t{4} << 20;

  checkpointer(const job_record& plan, const address& self, message_sender& out);

  /// Goes on from restored chains.
  void adopt(std::map<key_group, std::vector<segment_id>> chains);
  void follow(const job_record& plan);
  void resync(node_id node);
  void receive(node_id from, const msg::held& reply);

  /// A checkpoint is begun, filled through state_writer, and finished.
  /// Step 0 stands for the empty state with which a task of a new branch starts.
  void begin(step_number step);
  /// `notes` is what to report of it, but for its manifest and holders.
  void finish(std::string progress, checkpoint_report notes);

  bool wants_whole(key_group group) const override;
  void put_whole(key_group group, std::string bytes) override;
  void put_changes(key_group group, std::string bytes) override;

  /// A spool's segments are added at its end, and dropped by naming those that are left.
  segment_id put_spooled(std::string bytes);
  void keep_spooled(std::vector<segment_id> chain);

  /// The checkpoints after the stable step that all replicas hold.
  std::map<step_number, checkpoint_report> complete() const;
  /// The size of the latest checkpoint.
  std::uint64_t bytes() const;
  const std::optional<failure>& failed() const { return failed_; }

 private:
  /// Each key group has one for its state, and one for its kept rejects.
  static constexpr std::size_t chain_count = std::size_t{2} * key_group_count;

  static bool is_due_for_rewrite(const std::vector<segment_id>& chain);
  void add_segment(key_group group, std::string bytes);
  segment name(key_group group, std::string bytes) const;
  void ask(node_id replica, const checkpoint_report& checkpoint);

  std::string component_;
  address self_;
  message_sender& out_;
  node_set replica_nodes_;
  /// Who else has the older segments of our chains, should our own copy be damaged.
  node_set stable_holders_;
  std::map<key_group, std::vector<segment_id>> chains_;
  step_number stable_ = 0;
  step_number step_ = 0;
  std::vector<segment> segments_;
  std::uint64_t changed_bytes_ = 0;
  std::bitset<chain_count> to_rewrite_;
  /// The groups take turns, since one that is due but no longer changes uses up the budget in vain.
  key_group last_tried_ = 0;
  std::map<step_number, checkpoint_report> unstable_;
  std::optional<failure> failed_;
};

}  // namespace meander
