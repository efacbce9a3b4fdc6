#pragma once

// What the single stories on the overlay's simulator share.

#include <gtest/gtest.h>

#include "actors/broker/client/broker_port.hpp"
#include "tests/sim/actors/broker/harness/overlay_rig.hpp"

namespace meander::test {

/// n0 - n1 - n2, and so on.
struct line_of_brokers : overlay_rig {
  explicit line_of_brokers(std::size_t brokers, broker_settings settings = {})
      : overlay_rig({.nodes = brokers + 1, .brokers = std::move(settings)}) {
    change({{0, joining()}});
    for (std::size_t node = 1; node < brokers; ++node) change({{node, joining({machine(node - 1).name()})}});
    await_rest();
  }

  std::uint64_t advertisements_at_first() { return await_rest().brokers[0].links[0].advertisements; }
};

/// A subscription that acknowledges nothing.
struct bare_subscription final : overlay::subscriber_end {
  void notify(subscriber_notice news, std::size_t /*weight*/) override {
    if (const auto* first = std::get_if<notice::subscribed>(&news)) start = first->start;
    if (const auto* gap = std::get_if<notice::missed>(&news))
      story += "missed " + std::to_string(gap->after + 1) + "-" + std::to_string(gap->upto) + " ";
    if (const auto* events = std::get_if<notice::events>(&news)) {
      for (const std::uint32_t row : events->rows) story += std::to_string(events->batch->number(row)) + " ";
    }
  }
  void saved(std::uint64_t /*serial*/) override {}
  void fail(failure cause) override { failed = cause.what; }

  std::optional<event_cursor> start;
  std::optional<failure::kind> failed;
  /// The numbers of the events that came, or were missed.
  std::string story;
};

inline overlay::subscription_request open_subscription(
    overlay_rig& rig, std::size_t node, const subscribe_options& how,
    const std::shared_ptr<bare_subscription>& end = std::make_shared<bare_subscription>()) {
  overlay::subscription_request request{
      rig.random().next(), selector::parse("TRUE"), how.durable, how.from, how.window_bytes, end, how.client,
      how.resumes};
  rig.machine(node).post([request](overlay::broker& broker) { broker.subscribing().open(request); });
  return request;
}

inline bare_subscription try_subscribing(overlay_rig& rig, std::size_t node, const subscribe_options& how) {
  using namespace std::chrono_literals;
  const auto end = std::make_shared<bare_subscription>();
  const overlay::subscription_request request = open_subscription(rig, node, how, end);
  EXPECT_TRUE(rig.run_until([&] { return end->start || end->failed; }, 60s));
  rig.run_for(1s);
  rig.machine(node).post([id = request.id](overlay::broker& broker) { broker.subscribing().close(id); });
  rig.run_for(1s);
  return *end;
}

}  // namespace meander::test
