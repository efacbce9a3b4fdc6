#pragma once

// What the single stories on a simulated overlay share.

#include <gtest/gtest.h>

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

/// What a subscription that acknowledges nothing has been told.
struct bare_subscription {
  void take_from(subscription& source) {
    auto taken = source.take({});
    for (; taken && !taken->empty(); taken = source.take({})) {
      for (const subscriber_notice& each : *taken) note(each);
    }
    if (!taken) failed = taken.error().what;
  }
  void note(const subscriber_notice& news) {
    if (const auto* first = std::get_if<notice::subscribed>(&news)) start = first->start;
    if (const auto* gap = std::get_if<notice::missed>(&news))
      story += "missed " + std::to_string(gap->after + 1) + "-" + std::to_string(gap->upto) + " ";
    if (const auto* events = std::get_if<notice::events>(&news)) {
      for (const std::uint32_t row : events->rows) story += std::to_string(events->batch->number(row)) + " ";
    }
  }

  std::optional<event_cursor> start;
  std::optional<failure::kind> failed;
  /// The numbers of the events that came, or were missed.
  std::string story;
};

inline bare_subscription try_subscribing(overlay_rig& rig, std::size_t node, const subscribe_options& how) {
  using namespace std::chrono_literals;
  bare_subscription told;
  auto opened = rig.machine(node).port().subscribe(selector::parse("TRUE"), how);
  rig.await([&] {
    told.take_from(*opened);
    return told.start || told.failed ? "" : "a subscription to begin";
  });
  rig.run_for(1s);
  told.take_from(*opened);
  opened.reset();
  rig.run_for(1s);
  return told;
}

}  // namespace meander::test
