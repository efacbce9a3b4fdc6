#pragma once

#include <set>

#include "actors/broker/overlay/broker_context.hpp"

namespace meander::overlay {

/// One question to every node of the cluster that is up, this one included. It is how a broker hears what the
/// others remember, when its own disk or the store may have gone back in time.
class node_query {
 public:
  node_query(broker_context& context, broker_message question)
      : context_(context), question_(std::move(question)) {}

  /// Asks the nodes that have not been asked.
  void review();
  /// Has the next review ask that node again.
  void repeat(node_id node);
  /// Returns false if the node was not asked.
  bool note_answer(node_id node);

  /// Whether the linked nodes have answered, or have had their time. If not, it has the broker look again
  /// then.
  bool has_heard_the_linked();
  /// The same, and those that may only be restarting have had time to link.
  bool has_heard_everyone();

 private:
  broker_context& context_;
  broker_message question_;
  instant last_asked_at_{0};
  std::set<node_id> asked_;
  std::set<node_id> awaited_;
};

}  // namespace meander::overlay
