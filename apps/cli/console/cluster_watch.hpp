#pragma once

// Waiting for what a command has asked of a cluster.

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "apps/setup/command.hpp"
#include "apps/setup/remote_cluster.hpp"

namespace meander {

/// --no-wait, --timeout and --json, then those of every client.
parameters waiting_flags();

/// How a command waits, by its flags.
class cluster_watch {
 public:
  /// From now on SIGINT and SIGTERM only set interrupted().
  explicit cluster_watch(const arguments& given);

  remote_cluster& cluster() { return cluster_; }
  bool interrupted() const { return interrupt_.stop_requested(); }

  /// Shows each new status to `reached` until it holds, quickly at first. Returns false if --timeout passes.
  /// It rides out an election, and throws if the cluster stays silent for a minute or past an interrupt.
  bool until(const std::function<bool(const cluster_status&)>& reached);

  /// Follows an adaptation with its progress on a terminal, and asks for its abort on an interrupt. The entry
  /// has ended unless --timeout has passed.
  adaptation_entry follow(const std::string& job, std::uint64_t aid);

 private:
  remote_cluster cluster_;
  std::optional<std::chrono::milliseconds> timeout_;
  std::stop_token interrupt_;
};

}  // namespace meander
