#pragma once

// The network of a whole cluster in one thread. It keeps the contract of network.hpp and replays exactly
// from its seed. It sends no heartbeats, but works out when they would have gone missing, so it schedules
// nothing while every link is idle and every fault has played out.

#include <cstdint>
#include <memory>
#include <string>

#include "actors/runtime/net/network.hpp"
#include "actors/runtime/net/schedule.hpp"

namespace meander {

struct simulated_link_settings {
  duration least_latency = std::chrono::microseconds(50);
  duration most_latency = std::chrono::microseconds(500);
  duration heartbeat_interval = std::chrono::milliseconds(250);
  duration heartbeat_timeout = std::chrono::seconds(2);
};

class simulated_world;

/// Faults name nodes by address, and may name an address at which no node listens now. Listeners are called
/// only from scheduled actions. The hub, its networks and pending actions may be destroyed in any order.
class simulated_hub {
 public:
  /// `time` is the clock by which `schedule` counts, and must outlive the hub and its networks.
  simulated_hub(std::uint64_t seed, const clock& time, schedule_function schedule,
                simulated_link_settings settings = {});
  ~simulated_hub();
  simulated_hub(const simulated_hub&) = delete;
  simulated_hub& operator=(const simulated_hub&) = delete;

  /// The network of a node that listens at `info.address`, which must be free. Destroying it is kill -9:
  /// peers see a reset, after some of the frames in flight.
  std::unique_ptr<network> open(const node_info& info);

  /// Stalls what `from` sends to `to`; call it both ways for a full partition. Lasts until healed.
  void partition(const std::string& from, const std::string& to);
  /// Adds latency from `from` to `to`, and caps the bandwidth unless `bytes_per_second` is 0. Frames
  /// already on their way keep their times, and no delay makes a link time out.
  void delay(const std::string& from, const std::string& to, duration added,
             std::uint64_t bytes_per_second = 0);
  /// Ends the partition and the delay from `from` to `to`.
  void heal(const std::string& from, const std::string& to);
  /// Ends every partition and delay. Paused nodes stay paused.
  void heal();

  /// Breaks the link abruptly: a suffix of the frames in flight is lost, and both ends see it go down.
  void reset(const std::string& one, const std::string& other);
  /// Breaks the link at `aware` alone. `unaware` sends into the void until its timeout or a reconnect.
  void half_open(const std::string& aware, const std::string& unaware);

  /// SIGSTOP: the node's listener is not called, and its peers hear nothing more from it.
  void pause(const std::string& address);
  void resume(const std::string& address);
  /// A power cut: the node's network goes dead without a word to its peers, and its address is free again.
  void power_off(const std::string& address);

 private:
  std::shared_ptr<simulated_world> world_;
};

}  // namespace meander
