#pragma once

#include <functional>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "actors/protocol/courier.hpp"

namespace meander {

/// The producing end of a task's streams: knows who has pulled what, sends each consumer its share as far
/// as its credit goes, and checks a position that is computed again against what the consumer once got.
class outbox {
 public:
  /// Finds a position that the task has put out, or nothing if it is no longer kept.
  using lookup = std::function<std::optional<position>(step_number)>;

  outbox(const job_graph& graph, const job_record& plan, const address& self, courier& out);

  void receive(const address& from, const msg::pull& request);
  void receive(const address& from, const msg::credit& grant);
  /// Forgets a temporary copy, or all those on a node that is out of reach.
  void unsubscribe(const address& copy);
  void link_down(node_id node);
  void trim(step_number stable);

  /// Whether a newly computed position agrees with every earlier computation of it that is still known.
  bool agrees(const position& computed);
  /// Sends what the consumers lack of the steps up to `newest`. Returns the first step that one of them
  /// lacks and `find` does not have.
  std::optional<step_number> serve(step_number newest, const lookup& find);

  /// The last step that every consuming task has room for. The task computes none beyond it.
  step_number limit() const;
  /// How many steps the slowest consuming task takes at a time.
  step_number window() const;
  /// The first step that some consumer has not yet been sent, and the first that one may ask for again.
  step_number first_unsent() const;
  step_number first_unconsumed() const;
  /// Whether a consumer could be lost while this task lives on.
  bool crosses_nodes() const;

 private:
  /// The consumer without its node, and which of its inputs this is.
  using subscription = std::tuple<task_id, std::uint64_t, std::uint16_t>;

  struct subscriber {
    address consumer;  ///< On node 0 until it has pulled.
    std::uint32_t attempt = 0;
    step_number next = 0;
    step_number consumed = 0;
    step_number limit = 0;
    std::map<step_number, std::uint64_t> digests;

    bool temporary() const { return consumer.instance != 0; }
  };

  bool feeds(const task_id& consumer, std::uint16_t input) const;
  const batch& share_of(const position& whole, const subscription& whose);
  void deliver(const position& whole, const subscription& whose, subscriber& to);

  const job_graph& graph_;
  address self_;
  courier& out_;
  step_number stable_;
  std::map<subscription, subscriber> subscribers_;
  /// The shares of one step, by consuming component and port: each batch is partitioned once.
  step_number shares_step_ = 0;
  std::map<std::pair<std::uint16_t, port>, std::vector<batch>> shares_;
};

}  // namespace meander
