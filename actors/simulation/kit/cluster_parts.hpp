#pragma once

#include <meander/testing/test_cluster.hpp>

#include "actors/engine/plan/job_graph.hpp"
#include "actors/simulation/simulated_cluster.hpp"

namespace meander {

struct test_cluster::parts {
  parts(const test_job& job, const test_cluster_settings& chosen);

  /// Throws `job_error` for an unknown node.
  bool strike(const fault& blow);
  /// Throws `unavailable` if no controller answers.
  job_status status();

  test_cluster_settings settings;
  std::shared_ptr<const installed_types> installed;
  simulated_cluster cluster;
  job_graph graph;
  /// How many more disks the job can lose.
  std::size_t spare_copies = 0;
  std::uint64_t last_token = 0;
};

}  // namespace meander
