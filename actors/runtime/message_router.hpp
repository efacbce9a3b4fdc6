#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <span>
#include <string>
#include <string_view>

#include "actors/runtime/actor_host.hpp"
#include "actors/runtime/link_meter.hpp"
#include "actors/runtime/net/network.hpp"
#include "storage/base/failpoint.hpp"

namespace meander {

class actor;
class stage_member;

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
  /// Makes these tasks one stage, in this order. Any that is not here, or may block, is left out.
  void fuse(std::span<const address> tasks);
  /// Set once an actor has failed for good, and has no supervisor. The node is deaf to its mail, and so must
  /// end.
  std::optional<failure> death() const;
  /// Of any actor, whatever came of it. Each is a bug, and is logged.
  std::optional<failure> first_failure() const;
  failure note_failure(const address& of, std::string_view cause);
  /// Gives an address to something that is not an actor, unless all are retired. `deliver` must not block.
  bool open_box(const address& where, actor_host::mailbox deliver);
  /// Sends `msg::stop` and frees the address.
  void retire(const address& where);
  /// Retires everyone. From now on nothing is sent or started.
  void close();

  void send(envelope letter);
  /// Makes the calling actor wait for the answer of another on this node. Nothing if that is not there, or
  /// the node ends first.
  std::optional<message> call(const address& to, message request);
  void send_after(duration delay, envelope letter);
  /// As actor_host::run_guarded().
  void run_guarded(std::function<void()> work, duration patience, std::function<void(bool)> then) {
    host_.run_guarded(std::move(work), patience, std::move(then));
  }

  void link_up(const node_info& peer) override;
  void link_down(node_id peer, const std::string& cause) override;
  void received(node_id peer, std::string frame) override;
  void link_failed(const std::string& address, const failure& cause) override;

 private:
  struct resident {
    actor_host::mailbox box;
    /// Of a task on the pool.
    std::shared_ptr<stage_member> member;
  };
  using directory = std::map<address, std::shared_ptr<const resident>>;
  /// Addresses are spread over these, so that senders to different actors seldom share a lock.
  struct alignas(64) shard {
    std::mutex mutex;
    directory residents;
  };

  shard& shard_of(const address& where);
  /// Null if there is none.
  std::shared_ptr<const resident> find(const address& where);
  void escalate(const actor& failed, std::string_view cause);
  void deliver(envelope letter);
  void tell_everyone(const message& news);

  node_id node_;
  actor_host& host_;
  message_codec codec_;
  const clock& time_;
  const failpoints& crash_points_;
  std::atomic<std::uint64_t> last_instance_;
  link_meter traffic_;

  std::array<shard, 64> shards_;
  /// Read under a shard's lock before an address is given out.
  std::atomic<bool> closed_ = false;

  /// Senders only share it.
  mutable std::shared_mutex mutex_;
  network* links_;
  std::optional<failure> death_;
  std::optional<failure> first_failure_;
};

}  // namespace meander
