#pragma once

// The cost model of the built-in policies: how fast a job would run with its tasks in other places or
// numbers.
//
// As in DS2 ("Three steps is all you need"), it rests on what a record costs, not on how many came by, since
// back pressure changes only the latter. The sources' flow is carried through each component's selectivity,
// and gives what is asked of each task, node and link. The most strained of those sets the speed.

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include <meander/policy.hpp>

namespace meander::policies {

/// A task or a head. Its costs are per second, at the modelled flow.
struct unit {
  const task_facts* task = nullptr;
  std::size_t stage = 0;
  /// Of its component's records.
  double share = 1;
  /// The seconds that it needs a processor, and that it is occupied if it always gets one.
  double cpu = 0;
  double time = 0;
  /// The share of its time in which it was at work, as measured, with or without a processor.
  double busy = 0;
};

/// A component at the modelled flow.
struct stage {
  const component_facts* facts = nullptr;
  std::vector<std::size_t> inputs;
  double records_in = 0;
  double records_out = 0;
  double bytes_in = 0;
  double bytes_out = 0;
  /// Its tasks or workers, and those units that its neighbours talk to: the same, or its head.
  std::vector<std::size_t> workers;
  std::vector<std::size_t> ports;
};

/// For each unit, the index of its node in the view.
using layout = std::vector<std::size_t>;

/// How much is asked of one resource, where 1 is all that it can give.
struct strain {
  enum class resource : std::uint8_t { task, node, link };

  resource of = resource::task;
  double level = 0;
  /// A unit, a node, or the two ends of a link.
  std::size_t first = 0;
  std::size_t second = 0;
};

class flow_model {
 public:
  /// From the readings of the last `window_ms`. Nothing while the job adapts or a task is not placed, or if a
  /// task's readings since the last adaptation cover less than `least_seconds`. `view` must outlive the
  /// model.
  static std::optional<flow_model> of(const cluster_view& view, timestamp window_ms, double least_seconds);
  /// The same for a policy's option `window`, of which the readings must cover nearly all.
  static std::optional<flow_model> over(const cluster_view& view, std::chrono::milliseconds window) {
    return of(view, window.count() + 500, 0.9 * std::chrono::duration<double>(window).count());
  }

  const cluster_view& view() const { return *view_; }
  const std::vector<stage>& stages() const { return stages_; }
  const std::vector<unit>& units() const { return units_; }
  const layout& present() const { return present_; }

  /// Whether back pressure or a crowded node slows a source, for a reason that the model knows.
  bool held_back() const { return held_back_; }
  /// Speeds are multiples of the modelled flow. This is the most that the sources would give: 1, or infinity.
  double wanted_speed() const { return wanted_speed_; }
  double speed(const layout& places) const;
  /// The speed at which the job would fill the processors of all the nodes that it can use.
  double processor_bound() const;
  /// Highest first.
  std::vector<strain> strains(const layout& places) const;

  /// The processors that a node has to spare for this job.
  double capacity(std::size_t node) const { return capacity_[node]; }
  double bandwidth(std::size_t from, std::size_t to) const;
  bool may_host(std::size_t node, const component_facts& component) const;
  /// What to expect of an adaptation that copies so much state over the job's slowest link in use.
  double adaptation_seconds(double state_bytes) const;

 private:
  explicit flow_model(const cluster_view& view) : view_(&view) {}

  bool add_stage(const component_facts& component, timestamp since, double least_seconds);
  void carry_flow(stage& next, timestamp since);
  void measure_cluster(timestamp since);

  const cluster_view* view_;
  std::vector<stage> stages_;
  std::vector<unit> units_;
  layout present_;
  std::vector<double> capacity_;
  std::map<std::pair<std::size_t, std::size_t>, double> bandwidths_;
  /// Each node's fastest link, or 0.
  std::vector<double> best_bandwidth_;
  bool held_back_ = false;
  double wanted_speed_ = 1;
  /// Of the source that falls furthest short of its modelled flow.
  double measured_speed_ = 1;
};

}  // namespace meander::policies
