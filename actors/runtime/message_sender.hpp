#pragma once

#include <utility>

#include "actors/runtime/interfaces.hpp"
#include "storage/base/failpoint.hpp"

namespace meander {

/// Takes a protocol's effects. An actor carries them out; a test writes them down.
class message_sender {
 public:
  virtual ~message_sender() = default;

  /// To an actor that has one of these roles, all of which must take the message. Never blocks. Mail for node
  /// 0, a task that is not yet placed, is dropped.
  template <role... To, taken_by<To...> Content>
  void send(const address& to, Content content) {
    post(to, std::move(content));
  }
  /// To a node's one actor of that role.
  template <role To, taken_by<To> Content>
  void send(node_id to, Content content) {
    post({to, To}, std::move(content));
  }
  virtual void reach(failpoint point) = 0;

 private:
  virtual void post(const address& to, message content) = 0;
};

}  // namespace meander
