#pragma once

// A message between actors is any plain struct. Each topic declares its own beside its actors, so the runtime
// knows only those below. interfaces.hpp says who takes which, and node_codec.cpp which may cross nodes.
//
// Messages between nodes are lost when a link breaks, and any message is lost if its receiver has not
// started yet. Both are followed by a `resync`, on which an actor repeats its standing requests to that
// node. Every request may therefore be repeated without harm, and none needs a timeout.

#include <any>
#include <functional>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include "actors/runtime/address.hpp"
#include "storage/base/clock.hpp"
#include "storage/base/result.hpp"

namespace meander {

class message {
 public:
  message() = default;
  /// Only from a plain struct, so that an optional or a variant is not sent in place of what it holds.
  template <class Content, class = std::enable_if_t<std::is_aggregate_v<Content>>>
  message(Content content) : tag_(&tag<Content>), content_(std::move(content)) {}

  template <class Content>
  bool is() const {
    return tag_ == &tag<Content>;
  }
  /// Null if it is another message.
  template <class Content>
  Content* get_if() {
    return is<Content>() ? std::any_cast<Content>(&content_) : nullptr;
  }
  template <class Content>
  const Content* get_if() const {
    return is<Content>() ? std::any_cast<Content>(&content_) : nullptr;
  }
  template <class Content>
  const Content& get() const {
    invariant(is<Content>(), "a message has the expected type");
    return *get_if<Content>();
  }
  const std::type_info& type() const { return content_.type(); }

 private:
  /// Its address stands for the type. Most tests of a type fail, and `std::any` then compares names.
  template <class Content>
  static inline char tag = 0;

  const char* tag_ = nullptr;
  std::any content_;
};

struct envelope {
  address from;
  address to;
  message content;
};

namespace msg {

struct resync {
  node_id node = 0;

  void serialize(auto& archive) { archive(node); }
};

// The rest never leave their node.

/// An actor's first and last messages.
struct start {};
struct stop {};

/// From an actor that has failed, to its supervisor.
struct down {
  failure cause;
};

/// Makes its receiver throw, as a bug would. For tests of supervision.
struct defect {
  std::string cause;
};

/// A timer that the actor set for itself.
struct alarm {
  instant at{0};
};

/// For the actor of a stage, whose tasks have mail.
struct turn {
  std::function<void()> take;
};

struct link_up {
  node_info peer;
};

struct link_down {
  node_id peer = 0;
  std::string cause;
};

struct link_failed {
  std::string address;
  failure cause;
};

}  // namespace msg
}  // namespace meander
