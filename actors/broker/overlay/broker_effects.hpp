#pragma once

// The effects of a broker's state machines. Its actor carries them out.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "actors/broker/overlay/broker_messages.hpp"
#include "storage/base/failpoint.hpp"
#include "storage/kv/database.hpp"

namespace meander::overlay {

/// A synced write or, if there is nothing to write, a scan.
struct disk_task {
  std::uint64_t id = 0;
  std::shared_ptr<const write_batch> changes;
  std::string from;
  std::string to;
};

struct disk_outcome {
  std::uint64_t id = 0;
  std::optional<failure> failed;
  std::vector<std::pair<std::string, std::string>> found;
};

/// No call blocks, and none calls back.
class broker_effects {
 public:
  virtual ~broker_effects() = default;

  virtual const clock& time() const = 0;
  /// To another node's broker; a `store_call` goes to this node's store caller.
  virtual void send(node_id to, broker_message content) = 0;
  /// Tasks are done in order, and each outcome is handed to the broker.
  virtual void use_disk(disk_task task) = 0;
  virtual void reach(failpoint point) = 0;
};

}  // namespace meander::overlay
