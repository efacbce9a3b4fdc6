#pragma once

#include <functional>
#include <string>

#include "actors/stream/job/client_messages.hpp"
#include "storage/base/clock.hpp"

namespace meander {

/// How a client reaches its cluster. Both calls block.
struct request_channel {
  std::function<result<msg::reply>(const msg::request&)> ask;
  std::function<void(duration)> pause;
};

/// As cluster_client::rejects(). Reads them from the holders of the stable checkpoint, so the job need not
/// run.
result<std::string> read_rejects(const std::string& job, const request_channel& cluster);

}  // namespace meander
