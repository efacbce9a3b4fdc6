#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/control/node/cluster_client.hpp"
#include "actors/control/node/node_settings.hpp"
#include "actors/runtime/net/network.hpp"
#include "storage/base/disk.hpp"
#include "storage/base/failpoint.hpp"
#include "storage/kv/database.hpp"
#include "storage/metadata/store.hpp"

namespace meander {

class broker_port;

/// What a real node stands on. Whatever is pointed to must outlive it.
struct local_machine {
  /// Absolute. Made if it is missing.
  std::string data_folder;
  disk* files = &system_disk();
  /// Given the node's `node_info` without its address. If empty, the node is a cluster of one and opens no
  /// port.
  std::function<result<std::unique_ptr<network>>(const node_info&)> open_network;
  /// Without it the nodes keep the store themselves.
  std::optional<etcd_settings> etcd;
  const failpoints* crash_points = nullptr;
  /// Optional: is shown the database, which lives as long as the node.
  std::function<void(database&)> show_database;
};

/// A node in this process, on real threads and RocksDB. Destroying it ends its tasks without a checkpoint,
/// and waits for component code that is running to return.
class local_node : public cluster_client {
 public:
  /// Takes whole JSON lines, and the number of records left out since the last call because they came too
  /// fast. Called at least every second, with nothing if need be; returns false to end the tap.
  using tap_reader = std::function<bool(std::string_view lines, std::uint64_t skipped)>;

  static result<std::unique_ptr<local_node>> open(node_settings settings, installed_types types,
                                                  local_machine machine);

  /// Shows what a component puts out (for a sink, what it takes) until the job ends or `reader` says so.
  virtual result<> tap(const std::string& job, const std::string& component, const tap_reader& reader) = 0;
  virtual broker_port broker() const = 0;
  /// The jobs of which it holds copies, and runs no task.
  virtual std::vector<std::string> replica_of() const = 0;
  /// Whether the controller has admitted this node to the cluster.
  virtual bool joined() const = 0;
  /// Why the node cannot go on, such as a cluster that refuses it. Its process should then end.
  virtual std::optional<failure> fatal() const = 0;
};

}  // namespace meander
