#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "actors/stream/checkpoint/checkpoint_messages.hpp"
#include "actors/stream/disk_actor.hpp"
#include "actors/stream/job/client_messages.hpp"
#include "storage/checkpoint/checkpoint_store.hpp"

namespace meander {

/// Keeps a node's checkpoints. Replicating a checkpoint, restoring it on another node, rebuilding a lost copy
/// and mending a damaged one are all the same thing: the replica fetches the segments that it lacks.
class checkpoint_replica final : public disk_actor {
 public:
  explicit checkpoint_replica(const node_services& node)
      : disk_actor(node, role::checkpoint_replica),
        store_(node.data),
        slice_bytes_(node.bounds.checkpoint_slice_bytes) {}

 private:
  /// A checkpoint that someone wants on this disk: a holder all of it, a loader its own key groups.
  struct wanted {
    bool needs(const segment_id& id) const;

    std::set<address> holders_waiting;
    std::map<address, msg::load_checkpoint> loaders_waiting;
    std::vector<node_id> sources;
    /// The sources that cannot give the next segment, and the last one's reason.
    node_set refused;
    std::optional<failure> cause;
    /// Who owes us an answer, if anyone.
    node_id asked = 0;
    instant not_before = instant::min();
    std::deque<segment_id> lacking;
    std::vector<segment> fetched;
  };

  struct unstored {
    address from;
    std::deque<segment> segments;
  };

  void receive(const address& from, message& content) override;
  wanted& want(const segment_id& manifest, const std::vector<node_id>& sources);
  void give(const address& to, const msg::fetch_segments& request);
  void give_rejects(const msg::request& request);
  void take(node_id from, msg::fetched_segments reply);
  /// Returns false if no source is within reach that has not refused.
  bool ask_next_source(const segment_id& manifest, wanted& want);
  void follow(const std::shared_ptr<const job_record>& plan);

  /// Each fails only if the disk is out of order.
  result<> work();
  result<> tidy();
  result<> store_next();
  /// Returns whether the checkpoint is done with, for better or worse.
  result<bool> pursue(const segment_id& manifest, wanted& want);
  /// Answers the loaders whose next slice is here and whole.
  result<> serve_loaders(wanted& want);
  result<> answer(const segment_id& manifest, wanted& want, const std::optional<failure>& failed);
  result<msg::checkpoint_loaded> load(const msg::load_checkpoint& request, bool with_state = true);

  checkpoint_store store_;
  std::size_t slice_bytes_;
  node_set links_;
  std::deque<unstored> unstored_;
  std::map<segment_id, wanted> wanted_;
  /// The manifests, from the stable step on, of the checkpoints that this run has seen whole on its disk.
  std::set<segment_id> seen_whole_;
  std::map<std::uint64_t, step_number> stable_;
  std::map<std::uint64_t, std::shared_ptr<const job_record>> to_trim_;
  bool has_garbage_ = false;
};

}  // namespace meander
