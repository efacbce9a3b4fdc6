#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>

#include "storage/base/clock.hpp"
#include "storage/metadata/raft/raft_messages.hpp"

namespace meander {

/// One member of a Raft group. libraft elects, replicates and commits; this gives it a disk, mail and a clock
/// of the caller's choosing, so that it also runs in the simulator. Calls block on the disk. Not thread-safe.
class raft_node {
 public:
  /// Called from within the node's own calls.
  class host {
   public:
    virtual ~host() = default;
    virtual void send(std::uint64_t to, rpc::message content) = 0;
    /// The state machine.
    virtual void apply(const std::string& command) = 0;
    virtual std::string save() const = 0;
    virtual void restore(const std::string& saved) = 0;
  };

  struct settings {
    std::uint64_t id = 0;
    duration election_timeout{};
    std::uint64_t seed = 0;
  };

  /// A sole voter leads at once. Nothing is sent before the first tick() or receive().
  static std::unique_ptr<raft_node> start(raft_log log, const settings& chosen, const clock& time,
                                          host& owner);
  /// The entry that makes `servers` the group, whatever it was before.
  static raft_image::entry forced_change(const raft_servers& servers, std::uint64_t term);

  virtual ~raft_node() = default;

  /// Also the time between heartbeats. A new server is first sent the log with one, so they are never rare.
  static duration tick_interval(duration election_timeout) {
    return std::min<duration>(election_timeout / 10, std::chrono::milliseconds(100));
  }
  virtual void tick() = 0;
  virtual void receive(std::uint64_t from, rpc::message content) = 0;
  /// Shortens the wait for an election, when the leader is known to be gone.
  virtual void hurry() = 0;

  virtual const raft_image& image() const = 0;
  /// With the latest change, committed or not.
  virtual raft_servers servers() const = 0;
  virtual bool leads() const = 0;
  /// Whether it leads, and has applied its whole log. Only then may it propose or change anything.
  virtual bool is_idle() const = 0;
  virtual bool has_caught_up(std::uint64_t server) const = 0;

  /// A new leader must propose something before it is given any mail, idle or not.
  virtual void propose(const std::string& command) = 0;
  /// A new server must begin as a spare. Without a role, the server is removed.
  virtual void change(std::uint64_t server, std::optional<raft_role> role) = 0;

  /// Once either is set, the node does nothing more, and what its last call applied may not be on the disk.
  /// It must be started anew from there.
  virtual const std::optional<failure>& disk_failure() const = 0;
  virtual bool is_spent() const = 0;
};

}  // namespace meander
