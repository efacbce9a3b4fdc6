#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <meander/catalog.hpp>

#include "actors/broker/overlay/broker_settings.hpp"
#include "actors/stream/log_bounds.hpp"
#include "storage/base/clock.hpp"

namespace meander {

/// The component types that a node can run.
struct installed_types {
  catalog types;
  /// The checksum of each loaded plug-in, by name.
  std::map<std::string, std::uint64_t> plugins;
  /// For each type that came from a plug-in, that plug-in's name.
  std::map<std::string, std::string> plugin_of_type;
};

struct node_settings {
  std::string name;
  std::map<std::string, std::string> labels;
  /// The address of any node of a cluster that keeps its store itself.
  std::optional<std::string> join;
  /// With an outside store: that is to be filled from the one that the nodes have kept so far.
  bool moves_store = false;
  /// The folders whose files jobs may use. Without a list they may use any, and standard input and output.
  std::optional<std::vector<std::string>> file_roots;
  /// For `meander run`: a job found in the store stays at rest until it is submitted again.
  bool await_submit = false;
  /// How long a silent node is taken to be alive.
  duration heartbeat_timeout = std::chrono::seconds(2);
  /// How often it measures itself and runs the policies. Zero for never.
  duration monitor_interval = std::chrono::milliseconds(500);
  log_bounds bounds;
  broker_settings broker;
};

}  // namespace meander
