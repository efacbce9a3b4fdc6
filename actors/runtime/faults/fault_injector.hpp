#pragma once

// What `--allow-faults` adds to a node: a disk, a link filter and failpoints that obey orders.

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "actors/runtime/faults/faulty_disk.hpp"
#include "actors/runtime/faults/faulty_links.hpp"
#include "storage/kv/database.hpp"

namespace meander {

/// Must outlive the node that stands on it. Thread-safe.
class fault_injector {
 public:
  struct injected {
    /// What it did, where that is not plain from the fault.
    std::string note;
    /// If set, the caller must run it once it has answered. It may kill or stop this process.
    std::function<void()> last_act;
  };

  /// Without `holds_store`, the cluster's store is in etcd.
  fault_injector(std::string data_folder, bool holds_store);

  disk& files() { return disk_; }
  faulty_links& links() { return links_; }
  const failpoints& crash_points() const { return crash_points_; }
  /// Call it before the node reads the database, and before any inject().
  void use_database(database& data);
  /// Is requested once the node is to give way to stranger().
  std::stop_token stranger_due() const { return stranger_due_.get_token(); }
  fault stranger() const;

  /// Strikes this node, whichever `strike.node` names.
  result<injected> inject(const fault& strike);
  /// The faults in force, each with the time that it has left.
  std::vector<fault> active() const;

 private:
  struct lasting_fault {
    fault strike;
    instant until;
  };

  result<injected> strike_disk(const fault& strike);
  result<injected> strike_store(const fault& strike);
  result<injected> restore();
  result<injected> cut_log();
  void begin(const fault& strike);
  void crash(failpoint point) const;
  /// Makes the parts follow lasting_. Requires mutex_.
  void enforce();
  void expire(const std::stop_token& stop);

  std::string data_folder_;
  bool holds_store_;
  faulty_disk disk_;
  faulty_links links_;
  failpoints crash_points_;
  database* data_ = nullptr;
  /// Orders to crash that have not been answered yet. A crash waits for them.
  std::atomic<int> unanswered_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::uint64_t changes_ = 0;
  std::vector<lasting_fault> lasting_;
  fault stranger_;
  std::stop_source stranger_due_;
  std::vector<std::jthread> spinners_;
  std::jthread timer_;
};

}  // namespace meander
