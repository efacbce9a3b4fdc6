#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <meander/cluster_facts.hpp>

namespace meander {

/// A task that is placed. Valid as long as the view that it came from.
class task_view : public task_facts {
 public:
  task_view(const task_facts& task, const component_facts& component, const node_facts& node)
      : task_facts(task), component_(&component), node_(&node) {}

  const component_facts& component() const { return *component_; }
  const node_facts& node() const { return *node_; }

 private:
  const component_facts* component_;
  const node_facts* node_;
};

/// The cluster at one moment, as the policy of one job sees it. Cheap to copy.
class cluster_view {
 public:
  /// `steered` names the components that the policy is meant for; none stands for all. Throws `job_error` if
  /// there is no such job.
  cluster_view(std::shared_ptr<const cluster_facts> facts, std::string_view job,
               std::vector<std::string> steered = {});

  timestamp time() const { return facts_->now; }
  /// Other jobs are in here too.
  const cluster_facts& cluster() const { return *facts_; }
  const job_facts& job() const { return *job_; }
  const std::vector<node_facts>& nodes() const { return facts_->nodes; }

  bool steers(const component_facts& component) const;
  /// Of the components that the policy steers, heads included.
  std::vector<task_view> tasks() const;
  /// The available node with the most idle processors. Throws `unavailable` if there is none.
  const node_facts& idlest_node() const;

  /// Each is null if there is none.
  const node_facts* node(std::string_view name) const;
  const component_facts* component(std::string_view name) const;
  const link_facts* link(std::string_view from, std::string_view to) const;

 private:
  std::shared_ptr<const cluster_facts> facts_;
  const job_facts* job_;
  std::vector<std::string> steered_;
};

}  // namespace meander
