#include "actors/broker/client/broker_port.hpp"

#include <future>

#include "actors/broker/client/port_channel.hpp"

namespace meander {
namespace {

/// A callback that is called exactly once, even if all its copies are dropped first.
template <class T>
broker_port::done<T> exactly_once(broker_port::done<T> then) {
  struct promise {
    broker_port::done<T> then;
    ~promise() {
      if (then) then(node_has_ended);
    }
  };
  auto kept = std::make_shared<promise>();
  kept->then = std::move(then);
  return [kept](result<T> outcome) {
    if (kept->then) std::exchange(kept->then, nullptr)(std::move(outcome));
  };
}

template <class T>
result<T> wait_for_outcome(const std::function<void(broker_port::done<T>)>& start) {
  const auto promise = std::make_shared<std::promise<result<T>>>();
  auto outcome = promise->get_future();
  start([promise](result<T> given) { promise->set_value(std::move(given)); });
  return outcome.get();
}

using order_kind = overlay::admin_order::kind;

void place_order(message_router& router, std::string node, overlay::admin_order order,
                 broker_port::done<std::uint64_t> then) {
  call_broker(router,
              [node = std::move(node), order = std::move(order), then = exactly_once(std::move(then))](
                  overlay::broker& broker) { broker.admin().order(node, order, then); });
}

result<std::uint64_t> wait_for_order(message_router& router, std::string node, overlay::admin_order order) {
  return wait_for_outcome<std::uint64_t>([&](broker_port::done<std::uint64_t> then) {
    place_order(router, std::move(node), std::move(order), std::move(then));
  });
}

}  // namespace

broker_port::broker_port(message_router& router) : router_(router.shared_from_this()) {}

void broker_port::forget_durable(std::string name, done<> then) const {
  call_broker(*router_, [name = std::move(name), then = exactly_once(std::move(then))](
                            overlay::broker& broker) { broker.subscribing().forget(name, then); });
}

void broker_port::join(std::string node, std::vector<std::string> neighbors, done<std::uint64_t> then) const {
  place_order(*router_, std::move(node), {order_kind::join, std::move(neighbors)}, std::move(then));
}

void broker_port::leave(std::string node, done<std::uint64_t> then) const {
  place_order(*router_, std::move(node), {order_kind::leave}, std::move(then));
}

void broker_port::status(done<overlay_status> then) const {
  call_broker(*router_, [then = exactly_once(std::move(then))](overlay::broker& broker) {
    broker.admin().survey(then);
  });
}

result<> broker_port::forget_durable(std::string name) const {
  return wait_for_outcome<std::monostate>(
      [&](done<> then) { forget_durable(std::move(name), std::move(then)); });
}

result<std::uint64_t> broker_port::join(std::string node, std::vector<std::string> neighbors) const {
  return wait_for_order(*router_, std::move(node), {order_kind::join, std::move(neighbors)});
}

result<std::uint64_t> broker_port::leave(std::string node, bool force) const {
  return wait_for_order(*router_, std::move(node), {.what = order_kind::leave, .is_forced = force});
}

result<std::uint64_t> broker_port::accept_loss(std::string node) const {
  return wait_for_order(*router_, std::move(node), {order_kind::accept_loss});
}

result<overlay_status> broker_port::status() const {
  return wait_for_outcome<overlay_status>([&](done<overlay_status> then) { status(std::move(then)); });
}

}  // namespace meander
