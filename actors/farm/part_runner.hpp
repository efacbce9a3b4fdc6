#pragma once

#include <functional>
#include <map>
#include <set>
#include <stop_token>

#include "actors/farm/operation_cache.hpp"
#include "actors/runtime/message_sender.hpp"
#include "storage/base/clock.hpp"

namespace meander {

/// A data-parallel worker's parts of one head's records. It takes them through their rounds one record at a
/// time, in the order given, which is the same on every worker.
class part_runner {
 public:
  /// Gives the operation for an adaptation's options, or null if this node has not heard of those yet.
  using operation_source =
      std::function<std::shared_ptr<detail::data_parallel_operation>(std::uint64_t settings_aid)>;

  part_runner(const address& self, const address& head, std::stop_token stop, const clock& time,
              message_sender& out)
      : self_(self), head_(head), stop_(std::move(stop)), time_(time), out_(out) {}

  void receive(msg::part_order order);
  void receive(msg::halo halo);
  /// Forgets the orders up to `through` that are not open.
  void keep_only(order_id through, const std::vector<order_id>& open);
  /// What it had sent to that node before may not have arrived.
  void link_up(node_id node);
  /// Does all the rounds that it has the halos for.
  void advance(const operation_source& source);

  /// The orders whose result is still to come.
  std::vector<order_id> held() const;

 private:
  struct run {
    /// Halos may come before it.
    std::optional<msg::part_order> order;
    part_place place;
    std::shared_ptr<detail::data_parallel_operation> code;
    std::uint32_t next_round = 0;
    instant begun{0};
    bool finished = false;
    /// By round and part.
    std::map<std::pair<std::uint32_t, std::uint16_t>, std::string> heard;
    std::set<node_id> sent_to;
  };

  /// Returns false if it must wait, or has been dismissed.
  bool go_through_rounds(run& part);
  std::vector<std::uint16_t> stencil_of(const run& part, std::uint16_t index, std::uint32_t round) const;
  void send_halo(run& part, const std::string& bytes);

  address self_;
  address head_;
  std::stop_token stop_;
  const clock& time_;
  message_sender& out_;
  std::map<order_id, run> runs_;
};

}  // namespace meander
