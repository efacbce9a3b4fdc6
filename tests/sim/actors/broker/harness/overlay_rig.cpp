#include "tests/sim/actors/broker/harness/overlay_rig.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "actors/broker/client/port_channel.hpp"

namespace meander::test {
namespace {

using namespace std::chrono_literals;

constexpr duration rig_patience = 60s;

std::string unrest_in(const overlay_status& status) {
  std::string text =
      fmt::format("the overlay to rest at epoch {}, with {} pending;", status.epoch, status.pending);
  for (const broker_status& each : status.brokers) {
    if (!each.at_rest)
      text += fmt::format(" {} (up {}, epoch {}) {};", each.name, each.up, each.epoch, each.trouble);
  }
  for (const event_log_status& each : status.logs) {
    if (!each.served) text += fmt::format(" log {} at {} {};", each.origin, each.owner, each.trouble);
  }
  return text;
}

}  // namespace

overlay_rig::overlay_rig(const broker_cluster_settings& settings) : broker_cluster(settings) {
  run_for(150ms);  // For the links to come up.
}

void overlay_rig::order(std::size_t node, overlay::admin_order what,
                        std::optional<result<std::uint64_t>>* outcome) {
  call_broker(machine(node).router(),
              [name = machine(node).name(), what = std::move(what), outcome](overlay::broker& broker) {
                broker.admin().order(name, what, [outcome](result<std::uint64_t> given) {
                  if (outcome != nullptr) *outcome = std::move(given);
                });
              });
}

result<std::uint64_t> overlay_rig::await_order(std::size_t node, overlay::admin_order what) {
  std::optional<result<std::uint64_t>> outcome;
  order(node, std::move(what), &outcome);
  if (!run_until([&] { return outcome.has_value(); }, rig_patience)) throw broken_promise("no answer came");
  return *outcome;
}

void overlay_rig::change(const std::map<std::size_t, overlay::admin_order>& orders) {
  std::map<std::size_t, std::optional<result<std::uint64_t>>> outcomes;
  for (const auto& [node, what] : orders) order(node, what, &outcomes[node]);
  for (const auto& [node, outcome] : outcomes) {
    run_until([&answer = outcome] { return answer.has_value(); }, rig_patience);
    if (outcome && *outcome) continue;
    throw broken_promise(machine(node).name() +
                         " did not change: " + (outcome ? outcome->error().message : ""));
  }
}

overlay_status overlay_rig::status() {
  std::size_t asked = 0;
  while (!machine(asked).is_up()) ++asked;
  // The port answers even when the node ends, which may be after this has thrown.
  const auto answer = std::make_shared<std::optional<result<overlay_status>>>();
  machine(asked).port().status([answer](result<overlay_status> given) { *answer = std::move(given); });
  if (!run_until([&] { return answer->has_value(); }, rig_patience)) throw broken_promise("no status came");
  result<overlay_status>& given = answer->value();
  if (!given) throw broken_promise("no status: " + given.error().message);
  return std::move(*given);
}

overlay_status overlay_rig::await_rest() {
  overlay_status latest;
  await([&] {
    latest = status();
    return latest.at_rest ? "" : unrest_in(latest);
  });
  return latest;
}

void overlay_rig::await_delivery() {
  await([&]() -> std::string {
    if (!std::all_of(publishers.begin(), publishers.end(), std::mem_fn(&test_publisher::is_done))) {
      return "events to be durable";
    }
    for (const test_subscriber& each : subscribers) {
      if (!each.is_connected()) continue;
      std::string owed = each.is_active() ? each.audit(publishers) : "a subscription";
      if (!owed.empty()) return owed + " at " + each.machine().name();
    }
    return "";
  });
}

test_publisher& overlay_rig::add_publisher(std::size_t node, bool is_named) {
  test_publisher& added = publishers.emplace_back(time(), publishers.size(), is_named);
  added.connect(machine(node));
  return added;
}

test_subscriber& overlay_rig::add_subscriber(std::size_t node, test_filter filter, std::string durable,
                                             std::size_t window_bytes) {
  test_subscriber& added = subscribers.emplace_back(time(), filter, std::move(durable), window_bytes);
  added.connect(machine(node));
  return added;
}

void overlay_rig::await_subscribers() {
  await([&] {
    const auto is_starting = [](const test_subscriber& each) {
      return each.is_connected() && !each.is_active();
    };
    return std::any_of(subscribers.begin(), subscribers.end(), is_starting) ? "a subscription to begin" : "";
  });
  run_for(1us);  // What is published from here on is published after.
}

overlay_rig::link_counts overlay_rig::counts_in(const overlay_status& status) {
  link_counts counts;
  for (const broker_status& broker : status.brokers) {
    for (const link_status& link : broker.links) counts[{broker.name, link.to}] = link.events;
  }
  return counts;
}

std::uint64_t overlay_rig::log_reads_in(const overlay_status& status) {
  std::uint64_t reads = 0;
  for (const broker_status& broker : status.brokers) reads += broker.log_reads;
  return reads;
}

void overlay_rig::await(const std::function<std::string()>& obstacle) {
  const instant deadline = time().now() + rig_patience;
  for (duration pause = 5ms;; pause = std::min<duration>(2 * pause, 1s)) {
    const std::string awaited = obstacle();
    if (awaited.empty()) return;
    if (time().now() > deadline) throw broken_promise("waited in vain for " + awaited);
    run_for(pause);
  }
}

}  // namespace meander::test
