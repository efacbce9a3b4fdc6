#pragma once

// The list of all messages between actors, and those that belong to no one kind of actor.
//
// Messages between nodes are lost when a link breaks, and any message is lost if its receiver has not
// started yet. Both are followed by a `resync`, on which an actor repeats its standing requests to that
// node. Every request may therefore be repeated without harm, and none needs a timeout.

#include <memory>
#include <string>
#include <variant>

#include "actors/protocol/client_messages.hpp"
#include "actors/protocol/control_messages.hpp"
#include "actors/protocol/keeper_messages.hpp"
#include "actors/protocol/reports.hpp"
#include "actors/protocol/task_messages.hpp"
#include "actors/protocol/work.hpp"
#include "storage/base/clock.hpp"

namespace meander {

struct monitoring_mail;

namespace msg {

struct resync {
  node_id node = 0;

  void serialize(auto& archive) { archive(node); }
};

/// All traffic of the broker overlay, whose own messages are in actors/broker.
struct brokered {
  std::string bytes;
  lane priority = lane::control;
  /// Within a node, this stands for the bytes.
  std::shared_ptr<void> parcel;

  void serialize(auto& archive) { archive(bytes); }
};

/// All traffic of monitors and policies, whose own messages are in monitoring_mail.hpp.
struct monitoring {
  std::string bytes;
  lane priority = lane::control;
  /// Within a node, this stands for the bytes.
  std::shared_ptr<monitoring_mail> parcel;

  void serialize(auto& archive) { archive(bytes); }
};

/// All traffic of the store that the nodes keep themselves, whose own messages are in actors/store.
struct store_letter {
  std::uint64_t cluster = 0;
  std::string bytes;

  void serialize(auto& archive) { archive(cluster, bytes); }
};

// The rest never leave their node.

/// An actor's first and last messages.
struct start {};
struct stop {};

/// A timer that the actor set for itself.
struct alarm {
  instant at{0};
};

struct link_up {
  node_card peer;
};

struct link_down {
  node_id peer = 0;
  std::string cause;
};

struct link_failed {
  std::string address;
  failure cause;
};

/// Messages before this one in the list below may cross nodes. Their order is part of the wire format.
using first_local = start;

}  // namespace msg

using message =
    std::variant<msg::pull, msg::credit, msg::unsubscribe, msg::delivery, msg::follow, msg::open_step,
                 msg::wishes, msg::log_request, msg::log_reply, msg::hold, msg::held, msg::fetch_pieces,
                 msg::fetched_pieces, msg::roster, msg::plan, msg::refusal, msg::resync, node_report,
                 msg::request, msg::reply, msg::tap, msg::tapped, msg::work, msg::brokered, msg::monitoring,
                 msg::store_letter, msg::recall, msg::recollection, msg::introductions,  //
                 msg::start, msg::stop, msg::alarm, msg::link_up, msg::link_down, msg::link_failed,
                 msg::plan_changed, msg::regenerate, msg::regenerated, msg::read_chunk, msg::chunk_read,
                 msg::helper_failed, msg::input_checked, msg::store_pieces, msg::load_checkpoint,
                 msg::checkpoint_loaded, msg::disk_trouble, msg::election, msg::resign, msg::store_changed,
                 msg::retain, msg::joined, msg::store_layout, task_report>;

}  // namespace meander
