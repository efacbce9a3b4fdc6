#pragma once

// A policy watches a running job and proposes adaptations. The controller decides which are made.

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <meander/catalog.hpp>
#include <meander/change.hpp>
#include <meander/cluster_view.hpp>

namespace boost::archive {
class binary_iarchive;
class binary_oarchive;
}  // namespace boost::archive

namespace meander {

struct broker_change {
  std::string node;
  bool leaves = false;
  /// Chosen by the overlay if there are none.
  std::vector<std::string> neighbours;
};

/// An adaptation, or else a change to the broker overlay.
struct proposal {
  std::vector<change> changes;
  std::optional<broker_change> broker;
  std::string reason;
};

/// What a policy wants. The controller takes up at most one proposal of a round: the first that it can.
class proposals {
 public:
  /// One more proposal or timer than this throws, and counts as a failure of the policy.
  static constexpr std::size_t most_proposals = 1000;
  static constexpr std::size_t most_timers = 64;

  /// Proposes nothing if the task is pinned, is there already, or the node is unfit for it.
  void migrate(const task_view& task, const node_facts& to, std::string reason);
  /// A split or a merge, to a new total. Proposes nothing if that is what it has.
  void scale(const component_facts& component, std::size_t tasks, std::string reason);
  /// Any changes, all or none.
  void adapt(std::vector<change> changes, std::string reason);
  /// For a node that is a broker already, this changes its neighbours.
  void join_broker(const node_facts& node, std::vector<std::string> neighbours, std::string reason);
  void leave_broker(const node_facts& node, std::string reason);

  /// Tells the user something, in `status` and `history`.
  void report(std::string text) { report_ = std::move(text); }
  /// Replaces the timer of that name. It fires once, in the first round that is at least `delay` later.
  void set_timer(const std::string& name, std::chrono::milliseconds delay);
  void cancel_timer(const std::string& name);

  const std::vector<proposal>& made() const { return made_; }
  const std::string& reported() const { return report_; }
  /// Those that were cancelled have no delay.
  const std::map<std::string, std::optional<std::chrono::milliseconds>>& timers() const { return timers_; }

 private:
  void add(proposal wanted);
  void change_timer(const std::string& name, std::optional<std::chrono::milliseconds> delay);

  std::vector<proposal> made_;
  std::string report_;
  std::map<std::string, std::optional<std::chrono::milliseconds>> timers_;
};

struct policy_event {
  enum class kind : std::uint8_t { node_joined, node_left, adaptation_ended, timer };

  kind what = kind::timer;
  /// The node's or the timer's name, or the adaptation as the history words it.
  std::string name;
  /// For an adaptation: whether this policy proposed it, and whether it was made, or else why not.
  bool own = false;
  bool committed = false;
  std::string detail;
};

/// Runs on the controller's node, one call at a time. A call that throws has no effect, and the policy is
/// made anew from its last saved state.
struct policy {
  /// The most that save() may write.
  static constexpr std::size_t max_state_bytes = std::size_t{16} << 10;

  virtual ~policy() = default;

  /// Called once a round, which is every half second.
  virtual void observe(const cluster_view& now, proposals& out) = 0;
  /// Called before that, for each thing that has happened since the last round.
  virtual void notice(const policy_event& /*event*/, const cluster_view& /*now*/, proposals& /*out*/) {}

  /// What these keep survives a restart of the policy, a change of its options and a new controller. The
  /// archives are `output_archive` and `input_archive`.
  virtual void save(boost::archive::binary_oarchive& /*out*/) const {}
  virtual void restore(boost::archive::binary_iarchive& /*in*/) {}
};

}  // namespace meander
