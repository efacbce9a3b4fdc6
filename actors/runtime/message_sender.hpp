#pragma once

#include "actors/runtime/message.hpp"
#include "storage/base/failpoint.hpp"

namespace meander {

/// Takes a protocol's effects. An actor carries them out; a test writes them down.
class message_sender {
 public:
  virtual ~message_sender() = default;
  /// Never blocks. Mail for node 0, a task that is not yet placed, is dropped.
  virtual void send(const address& to, message content) = 0;
  virtual void reach(failpoint point) = 0;
};

}  // namespace meander
