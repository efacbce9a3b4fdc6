#pragma once

// A network that routes around a cut. When a link that a node wants stays down, and some peer has direct
// links with both ends, the two talk through that peer until their own link is back. Its user sees ordinary
// links.

#include <map>
#include <memory>
#include <string>

#include "actors/runtime/net/network.hpp"
#include "actors/runtime/net/schedule.hpp"

namespace meander {

class relaying_network final : public network {
 public:
  /// `own` is the `node_info` that `direct` was opened with. A relay is sought for a link that has been
  /// missing for `patience`, by the address in the peer's `node_info`. `time` and `schedule` are used until
  /// close().
  relaying_network(std::unique_ptr<network> direct, node_info own, duration patience, const clock& time,
                   schedule_function schedule);
  ~relaying_network() override { close(); }

  std::string address() const override { return direct_->address(); }
  void start(network_listener& listener) override;
  void connect(const std::string& address) override;
  void stop_connecting(const std::string& address) override;
  void send(node_id peer, lane priority, std::string frame) override;
  void join_cluster(std::uint64_t cluster) override;

  /// The relay of each peer whose link is relayed. The listener hears of every change, as a link that goes
  /// down or comes up.
  std::map<node_id, node_id> relayed() const;
  /// Nothing is sent, relayed or scheduled once this returns.
  void close();

 private:
  class driver;

  std::shared_ptr<driver> driver_;  ///< The listener of `direct_`, so it must be destroyed last.
  std::unique_ptr<network> direct_;
};

}  // namespace meander
