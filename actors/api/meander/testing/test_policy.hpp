#pragma once

#include <chrono>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include <meander/job.hpp>
#include <meander/policy.hpp>

namespace meander {

/// Drives one policy by hand, with a view that the test makes up. The test says how things stand, and each
/// round adds that to the histories as a reading of half a second. Proposals are returned, and never carried
/// out. What the policy throws is passed on; an unknown name throws `job_error`.
class test_policy {
 public:
  /// `type` is a built-in policy or one of `types`. Its options are checked in the first round.
  explicit test_policy(const std::string& type, std::initializer_list<setting> settings = {},
                       catalog types = {});
  test_policy(const test_policy&) = delete;
  test_policy& operator=(const test_policy&) = delete;
  ~test_policy();

  // References stay valid until the next node or component is added.

  /// A node that is added after the first round has joined, and every component is fit for it.
  node_facts& add_node(const std::string& name, double cores = 1);
  /// With a task on each of `nodes`. Without inputs it is a source, and otherwise keyed.
  component_facts& add_component(const std::string& name, std::vector<std::string> inputs,
                                 const std::vector<std::string>& nodes);
  component_facts& component(const std::string& name);
  node_facts& node(const std::string& name);
  job_facts& job();

  /// What each round measures from now on. A link's holds for both directions.
  node_reading& load(const std::string& node);
  task_reading& task(const std::string& component, std::uint16_t index = 0);
  link_reading& link(const std::string& one, const std::string& other);

  /// For the next round.
  void send(policy_event event);
  proposals round();
  /// Runs rounds until one proposes or reports something, and returns that one, or else the last.
  proposals run_for(std::chrono::milliseconds length);
  /// Makes the policy anew from what it has saved, as a new controller would.
  void fail_over();

 private:
  struct parts;
  std::unique_ptr<parts> parts_;
};

}  // namespace meander
