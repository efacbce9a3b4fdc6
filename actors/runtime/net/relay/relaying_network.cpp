#include "actors/runtime/net/relay/relaying_network.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "actors/runtime/net/relay/link_router.hpp"
#include "storage/base/log.hpp"
#include "storage/base/overloaded.hpp"

namespace meander {

/// Runs a link_router under a lock. Only calls from the direct network cause events, so the listener is
/// called from that network's thread alone, and never under the lock, since it may send.
class relaying_network::driver final : public network_listener, public std::enable_shared_from_this<driver> {
 public:
  driver(link_router router, const clock& time, schedule_function schedule)
      : time_(time), schedule_(std::move(schedule)), router_(std::move(router)) {}

  /// Comes before the direct network starts.
  void report_to(network_listener& listener) { listener_ = &listener; }

  /// Calls `act(router, now)`, unless it is closed.
  void apply(const auto& act) {
    const std::lock_guard lock(mutex_);
    if (!router_) return;
    const instant now = time_.now();
    act(*router_, now);
    if (router_->due() < alarm_) set_alarm(router_->due(), now);
  }

  void close() {
    const std::lock_guard lock(mutex_);
    router_.reset();
  }

  void link_up(const node_info& peer) override {
    pass_on([&](link_router& router, instant now) { router.link_up(peer, now); });
  }
  void link_down(node_id peer, const std::string& cause) override {
    pass_on([&](link_router& router, instant now) { router.link_down(peer, cause, now); });
  }
  void received(node_id peer, std::string frame) override {
    pass_on([&](link_router& router, instant now) { router.received(peer, std::move(frame), now); });
  }
  void link_failed(const std::string& address, const failure& cause) override {
    listener_->link_failed(address, cause);
  }

 private:
  void set_alarm(instant due, instant now) {
    alarm_ = due;
    schedule_(std::max(due - now, duration::zero()), [weak = weak_from_this(), due] {
      const auto self = weak.lock();
      if (!self) return;
      self->apply([&](link_router& router, instant rung) {
        if (self->alarm_ == due) self->alarm_ = instant::max();
        router.advance(rung);
      });
    });
  }

  void pass_on(const auto& act) {
    // The listener of a simulated network may destroy it.
    const auto alive = shared_from_this();
    apply(act);
    while (auto next = take_event()) tell(*next);
  }

  std::optional<link_router::event> take_event() {
    const std::lock_guard lock(mutex_);
    return router_ ? router_->take_event() : std::nullopt;
  }

  void tell(link_router::event& news) {
    const overloaded handlers{
        [&](const link_router::up& up) {
          if (up.relay_name) {
            log(log_level::warning,
                fmt::format("no direct link with node '{}': it is relayed through node '{}'", up.peer.name,
                            *up.relay_name),
                {{"peer", up.peer.name}, {"relay", *up.relay_name}});
          }
          listener_->link_up(up.peer);
        },
        [&](const link_router::down& down) { listener_->link_down(down.peer, down.cause); },
        [&](link_router::arrival& arrival) { listener_->received(arrival.peer, std::move(arrival.frame)); },
        [&](const link_router::refusal& refusal) {
          listener_->link_failed(refusal.address, {failure::kind::invalid, refusal.cause});
        },
    };
    std::visit(handlers, news);
  }

  const clock& time_;
  schedule_function schedule_;
  network_listener* listener_ = nullptr;

  std::mutex mutex_;                   ///< Guards the rest.
  std::optional<link_router> router_;  ///< Empty once closed.
  instant alarm_ = instant::max();
};

relaying_network::relaying_network(std::unique_ptr<network> direct, node_info own, duration patience,
                                   const clock& time, schedule_function schedule)
    : direct_(std::move(direct)) {
  own.address = direct_->address();
  link_router router(std::move(own), patience, std::bind_front(&network::send, direct_.get()));
  driver_ = std::make_shared<driver>(std::move(router), time, std::move(schedule));
}

void relaying_network::start(network_listener& listener) {
  driver_->report_to(listener);
  direct_->start(*driver_);
}

void relaying_network::connect(const std::string& address) {
  direct_->connect(address);
  driver_->apply([&](link_router& router, instant now) { router.connect(address, now); });
}

void relaying_network::stop_connecting(const std::string& address) {
  direct_->stop_connecting(address);
  driver_->apply([&](link_router& router, instant) { router.stop_connecting(address); });
}

void relaying_network::send(node_id peer, lane priority, std::string frame) {
  driver_->apply([&](link_router& router, instant) { router.send(peer, priority, std::move(frame)); });
}

void relaying_network::join_cluster(std::uint64_t cluster) {
  direct_->join_cluster(cluster);
  driver_->apply([&](link_router& router, instant now) { router.join_cluster(cluster, now); });
}

std::map<node_id, node_id> relaying_network::relayed() const {
  std::map<node_id, node_id> relays;
  driver_->apply([&](const link_router& router, instant) { relays = router.relayed(); });
  return relays;
}

void relaying_network::close() {
  driver_->close();
}

}  // namespace meander
