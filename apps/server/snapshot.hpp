#pragma once

#include <memory>
#include <string>

#include <meander/cluster_facts.hpp>

#include "actors/control/node/cluster_client.hpp"

namespace meander {

/// A cluster's status, with its last few seconds of measurements. The lookups give null for what has none.
struct cluster_snapshot {
  cluster_status status;
  std::shared_ptr<const cluster_facts> facts;

  const node_facts* node(const std::string& name) const;
  const job_facts* job(const std::string& name) const;
  const component_facts* component(const std::string& job_name, const std::string& name) const;
};

result<cluster_snapshot> take_snapshot(cluster_client& cluster);

}  // namespace meander
