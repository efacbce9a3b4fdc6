#pragma once

#include <map>
#include <vector>

#include "actors/farm/collector.hpp"
#include "actors/farm/cost_model.hpp"
#include "actors/farm/operation_cache.hpp"
#include "actors/runtime/message_sender.hpp"
#include "actors/stream/exchange/distance.hpp"
#include "actors/stream/job/job_record.hpp"
#include "storage/base/clock.hpp"

namespace meander {

/// Keeps a module's workers supplied with the collector's waiting records, in chunks or in parts, and brings
/// back the results. What a worker had when it was lost goes back to waiting.
///
/// One operation works at a time: the plan's gets nothing while another holds records.
class emitter {
 public:
  /// Calls throw what the component's code throws.
  emitter(const address& self, task_context context, std::uint32_t attempt, collector& steps,
          const clock& time, message_sender& out);

  void follow(const job_record& plan);
  void resync(node_id node);
  void link_down(node_id node);
  void receive(const address& from, msg::work& mail);
  void note_round_trip(node_id node, duration took) { nodes_.note_round_trip(node, took); }
  /// Gives out as much as the workers can take.
  void supply();

  /// Without workers, it works on the records itself.
  bool works_alone() const { return works_alone_; }
  /// To the farthest worker.
  duration round_trip() const;
  bool retiring_are_done() const;
  /// Set once a worker's code has failed.
  const std::optional<failure>& failed() const { return failed_; }
  /// The records that are out with workers.
  input_set held() const;
  /// Of the operation that it is following, or of another with this many workers.
  operation_load load() const;
  operation_load load_of(std::uint16_t operation, std::size_t workers) const;
  /// Zero until the operation has finished a record since it was switched to.
  work_times fresh_times() const { return has_fresh_times_ ? times_[operation_] : work_times{}; }
  std::uint16_t reachable() const;
  /// Whether any worker is placed and not known to be cut off.
  bool may_reach_workers() const;
  void describe(module_report& report) const;

 private:
  struct worker {
    enum class contact : std::uint8_t { awaited, made, lost };

    address where;
    bool retiring = false;
    contact reach = contact::awaited;
    /// The last order that it was given.
    order_id latest = 0;
    /// When its last result arrived, or that of the team that it leads.
    instant answered{0};
    std::pair<std::uint64_t, std::uint64_t> worked;
    /// Its open orders, and the size of their records.
    std::size_t queue = 0;
    std::size_t queue_bytes = 0;
    duration round_trip{0};
    step_rate answers;
  };

  struct order {
    input_range records;
    std::uint16_t operation = 0;
    /// The serial of each part's worker. A chunk has one.
    std::vector<std::uint32_t> team;
    instant begun{0};
    /// It did not queue behind another, so its time away tells how long the way is.
    bool went_straight = false;
    duration slowest_part{0};
    /// About the size of its records. Zero for a chunk that stays on the node.
    std::size_t bytes = 0;

    std::shared_ptr<detail::data_parallel_operation> code;
    detail::scattered_record scattered;
    std::map<std::uint16_t, std::string> results;
  };

  /// How many orders the worker may have. A far one gets more, as distance.hpp describes.
  std::size_t window_of(const worker& whom) const;
  /// Under the id `last_order_`.
  void open_order(order given);
  order close_order(order_id id);
  bool emit_chunk(input_range some);
  bool scatter(input_range some);
  std::uint32_t chunk_size(const step_work& work) const;
  void take_chunk(order_id id, msg::chunk_done& done);
  void take_part(order_id id, std::uint16_t part, msg::part_done& done);
  void finish(order_id id, step_output result, instant arrived);
  void take_back_if(const std::function<bool(order_id, const order&)>& is_lost);
  void dismiss(const order& dropped);
  void query_workers(const worker& whom);
  std::vector<order_id> open_orders() const;

  address self_;
  operation_cache operation_cache_;
  collector& steps_;
  const clock& time_;
  message_sender& out_;
  distances nodes_{self_.node, out_};

  std::vector<graph_operation> operations_;
  std::uint16_t operation_ = 0;
  std::map<std::uint32_t, worker> workers_;
  bool works_alone_ = true;
  std::map<order_id, order> orders_;
  order_id last_order_;
  std::optional<failure> failed_;
  /// By operation: the recent peaks, which size chunks and are reported, and the means for the cost models.
  std::vector<work_times> times_;
  std::vector<work_times> mean_times_;
  bool has_fresh_times_ = false;
  /// Chunks start small and grow, since the first records may say little about the rest.
  std::uint32_t largest_chunk_ = 1;
};

}  // namespace meander
