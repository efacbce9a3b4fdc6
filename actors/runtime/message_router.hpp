#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "actors/runtime/actor_host.hpp"
#include "actors/runtime/link_meter.hpp"
#include "actors/runtime/net/network.hpp"
#include "storage/base/failpoint.hpp"

namespace meander {

class actor;

/// How messages cross nodes. The node supplies it, since the runtime knows no topic's messages.
struct message_codec {
  std::string (*encode)(const envelope&);
  result<envelope> (*decode)(std::string_view frame);
  lane (*lane_of)(const message&);
};

/// Carries one node's mail: to a local actor's mailbox, or encoded to the connection layer. Tells every
/// actor of links that come and go. Mail for an unknown address is dropped. Thread-safe.
class message_router final : public network_listener, public std::enable_shared_from_this<message_router> {
 public:
  /// `links` may be null. All must outlive the actors.
  message_router(const node_info& self, actor_host& host, network* links, const message_codec& codec,
                 const clock& time, const failpoints& crash_points);

  node_id node() const { return node_; }
  const clock& time() const { return time_; }
  const failpoints& crash_points() const { return crash_points_; }
  /// An `instance` that no other address in the cluster has.
  std::uint64_t new_instance() { return ++last_instance_; }

  link_meter& traffic() { return traffic_; }

  void spawn(std::unique_ptr<actor> newcomer);
  /// Set once an exception has escaped an actor. The node is deaf to that actor's mail, and so must end.
  std::optional<failure> death() const;
  /// Gives an address to something that is not an actor. `deliver` must not block.
  void open_box(const address& where, actor_host::mailbox deliver);
  /// Sends `msg::stop` and frees the address.
  void retire(const address& where);
  /// Retires everyone. From now on nothing is sent or started.
  void close();

  void send(envelope letter);
  /// Makes the calling actor wait for the answer of another on this node. Nothing if that is not there, or
  /// the node ends first.
  std::optional<message> call(const address& to, message request);
  void send_after(duration delay, envelope letter);

  void link_up(const node_info& peer) override;
  void link_down(node_id peer, const std::string& cause) override;
  void received(node_id peer, std::string frame) override;
  void link_failed(const std::string& address, const failure& cause) override;

 private:
  void note_death(const address& of, const char* cause);
  void deliver(envelope letter);
  void tell_everyone(const message& news);

  node_id node_;
  actor_host& host_;
  message_codec codec_;
  const clock& time_;
  const failpoints& crash_points_;
  std::atomic<std::uint64_t> last_instance_;
  link_meter traffic_;

  mutable std::mutex mutex_;
  network* links_;
  bool closed_ = false;
  std::optional<failure> death_;
  std::map<address, std::shared_ptr<const actor_host::mailbox>> boxes_;
};

}  // namespace meander
