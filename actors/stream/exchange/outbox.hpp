#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "actors/runtime/message_sender.hpp"
#include "actors/stream/exchange/exchange_messages.hpp"
#include "actors/stream/job/job_record.hpp"

namespace meander {

/// The producing end of a task's streams: knows who has pulled what, sends each consumer its share as far
/// as its credit goes, and checks a position that is computed again against what the consumer once got.
///
/// The consumers that the job cannot do without set the task's pace. Others may lag and read from the log:
/// standbys, temporary copies, and the slowest of redundant copies.
class outbox {
 public:
  /// Finds the position or fragment in which a point lies, or nothing if it is no longer kept.
  using lookup = std::function<std::optional<position>(const stream_point&)>;

  /// A standby that is no further behind than this has caught up, and does not slow the task.
  static constexpr step_number standby_slack = 16;

  outbox(const address& self, message_sender& out) : self_(self), out_(out) {}

  void follow(const job_record& plan, std::shared_ptr<const job_graph> graph);
  void receive(const address& from, const msg::pull& request);
  void receive(const address& from, const msg::credit& grant);
  /// Forgets a temporary copy, or all those on a node that is out of reach.
  void unsubscribe(const address& copy);
  void link_down(node_id node);
  /// See msg::delivery.
  void note_transit(duration transit) { transit_ = transit; }

  /// Whether a newly computed position agrees with every earlier computation of it that is still known.
  /// Fragments are compared only where they were cut alike.
  bool agrees(const position& computed);
  /// Sends what the consumers lack before `end`. Returns the first point that one of them lacks and `find`
  /// does not have.
  std::optional<stream_point> serve(const stream_point& end, const lookup& find);

  /// The last step that the task may compute for now. It falls while consumers have no room for a fragment.
  step_number limit() const;
  /// How many steps the slowest consuming task takes at a time.
  step_number window() const;
  /// The first point that some consumer has not yet been sent, and the first that one may ask for again.
  stream_point first_unsent() const;
  stream_point first_unconsumed() const;
  /// The same among the consumers that set the pace.
  stream_point first_in_flight() const;
  /// Whether a consumer has yet to be sent what those that set the pace have consumed.
  bool has_laggard() const;
  /// Whether a consumer could be lost or replaced while this task lives on.
  bool needs_log() const;

 private:
  /// The consumer without its node, and which of its inputs this is.
  using subscription = std::tuple<task_id, std::uint64_t, std::uint16_t>;

  struct subscriber {
    meander::share share;
    std::uint16_t copies = 1;
    bool standby = false;
    bool is_unmetered = false;
    address consumer;  ///< On node 0 until it has pulled.
    std::uint32_t attempt = 0;
    /// It was sent all before `next`, and is done with all before `consumed`.
    stream_point next;
    stream_point consumed;
    /// The ends of the fragments between those, but for each step's last.
    std::deque<stream_point> fragments;
    step_number limit = 0;
    step_number extra = 0;
    /// While there is extra credit: the bytes of the positions that it was sent and has not consumed.
    std::map<step_number, std::size_t> unconsumed;
    std::size_t unconsumed_bytes = 0;
    std::map<fragment_id, std::uint64_t> digests;
    /// For a standby that has begun to consume: the task's newest step then, and the standby's.
    std::optional<std::pair<step_number, step_number>> chase;

    bool temporary() const { return consumer.instance != 0; }
    step_number last_consumed() const { return consumed.step - 1; }
    step_number last_allowed() const;
    void skip_to(const stream_point& point);
    void forget_bytes_through(step_number step);
  };

  struct cut_batch {
    std::vector<batch> shares;
    std::string key_summary;
  };

  /// The least value among the consumers that set the pace; of redundant ones, the second best of three and
  /// the better of two.
  template <class Value>
  Value least_of_pacers(const std::function<Value(const subscriber&)>& measure) const;
  const cut_batch& cut_for(const position& whole, const subscription& whose, std::uint16_t parts);
  void deliver(const position& whole, const subscription& whose, subscriber& to);

  address self_;
  message_sender& out_;
  std::shared_ptr<const job_graph> graph_;
  step_number stable_ = 0;
  stream_point end_{1};
  duration transit_{0};

  bool consumers_may_change_ = false;
  std::map<subscription, subscriber> subscribers_;
  /// Pulls from tasks that a plan names which has not reached us yet.
  std::map<subscription, std::pair<address, msg::pull>> early_;
  /// The shares of the position at hand, by consuming component, port and number of parts: each is cut once.
  std::map<std::tuple<std::uint16_t, port, std::uint16_t>, cut_batch> shares_;
};

}  // namespace meander
