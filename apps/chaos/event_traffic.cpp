#include "apps/chaos/event_traffic.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <meander/source.hpp>

#include "apps/client/remote_gateway.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_probers = 3;
constexpr std::uint64_t probes_in_a_batch = 3;
constexpr auto pause_between_batches = 25ms;
/// The trial ends its clients, so they never give up by themselves.
constexpr auto client_patience = 1000h;

std::string probe_prefix(std::size_t publisher) {
  return fmt::format(R"({{"{}":{},)", probe_field, publisher);
}

}  // namespace

std::string probe_event(std::size_t publisher, std::uint64_t number) {
  return fmt::format("{}\"number\":{}}}\n", probe_prefix(publisher), number);
}

event_traffic::event_traffic(std::vector<http_endpoint> nodes, std::vector<std::string> input,
                             duration length)
    : nodes_(std::move(nodes)),
      input_(std::move(input)),
      length_(length),
      probers_(std::min(nodes_.size(), most_probers)) {
  for (std::size_t number = 1; number <= probers_; ++number) {
    launch(publishers_.emplace_back(), fmt::format("publisher {}", number), number - 1,
           std::bind_front(&event_traffic::publish_probes, this, number));
  }
  if (!input_.empty()) {
    launch(publishers_.emplace_back(), "the publisher of --events", 0,
           std::bind_front(&event_traffic::publish_input, this));
  }
  launch(live_, "the subscriber", nodes_.size() - 1, std::bind_front(&event_traffic::subscribe, this));
}

bool event_traffic::wind_down(std::uint64_t others) {
  winding_down_ = true;
  if (!afterwards_.thread.joinable())
    launch(afterwards_, "the later subscriber", 0, std::bind_front(&event_traffic::subscribe, this));
  if (!std::ranges::all_of(publishers_, [](const client& each) { return each.ended.load(); })) return false;
  std::uint64_t probes = 0;
  for (const client& each : publishers_) probes += each.probes;
  const auto is_done = [&](const client& each) {
    return each.ended || (each.probes >= probes && each.others >= others);
  };
  return is_done(live_) && is_done(afterwards_);
}

event_record event_traffic::finish() {
  event_record record;
  const auto end = [&](client& each) {
    const bool ended_by_itself = each.ended;
    each.thread = {};
    if (ended_by_itself && !each.trouble.empty())
      record.problems.push_back(each.name + " gave up: " + each.trouble);
    return ended_by_itself;
  };
  for (client& each : publishers_) {
    if (!end(each)) record.problems.push_back(each.name + " still waited for an acknowledgement at the end");
    if (record.acknowledged.size() < probers_) record.acknowledged.push_back(each.probes);
  }
  end(live_);
  end(afterwards_);
  record.live = std::move(live_.received);
  record.afterwards = std::move(afterwards_.received);
  return record;
}

void event_traffic::launch(client& subject, std::string name, std::size_t first_node, client_task work) {
  std::vector<http_endpoint> order = nodes_;
  std::rotate(order.begin(), order.begin() + static_cast<std::ptrdiff_t>(first_node), order.end());
  subject.name = std::move(name);
  subject.thread = std::jthread([&subject, order, work = std::move(work)](const std::stop_token& stop) {
    try {
      work(subject, *bus_through(gateway_to(node_rotation(order, client_patience))), stop);
    } catch (const std::exception& error) {
      subject.trouble = error.what();
    }
    subject.ended = true;
  });
}

void event_traffic::publish_probes(std::size_t publisher, client& self, event_bus& bus,
                                   const std::stop_token& stop) {
  const auto sender = bus.publisher({.stop = stop});
  // The last batch begins after the faults, and so shows that publishing works again.
  for (bool is_last = false; !is_last && wait_for(pause_between_batches, stop);) {
    is_last = winding_down_;
    std::string batch;
    for (std::uint64_t i = 1; i <= probes_in_a_batch; ++i) batch += probe_event(publisher, self.probes + i);
    sender->publish(batch);
    sender->flush();
    self.probes += probes_in_a_batch;
  }
}

void event_traffic::publish_input(client& /*self*/, event_bus& bus, const std::stop_token& stop) {
  const auto sender = bus.publisher({.stop = stop});
  const instant start = system_clock().now();
  for (std::size_t sent = 0; sent < input_.size() && wait_for(pause_between_batches, stop);) {
    const double share =
        winding_down_ ? 1 : std::chrono::duration<double>(system_clock().now() - start) / length_;
    const auto due = static_cast<std::size_t>(std::min(share, 1.0) * static_cast<double>(input_.size()));
    while (sent < due) sender->publish(input_[sent++]);
  }
  sender->flush();
}

void event_traffic::subscribe(client& self, event_bus& bus, const std::stop_token& stop) const {
  self.received.probes.resize(probers_);
  const auto subscriber = bus.subscribe("", {.from = "0", .stop = stop});
  while (!stop.stop_requested()) {
    for (const std::string_view event : subscriber->take(1s).events) {
      std::size_t publisher = probers_;
      while (publisher > 0 && !event.starts_with(probe_prefix(publisher))) --publisher;
      (publisher > 0 ? self.received.probes[publisher - 1] : self.received.others).append(event) += '\n';
      ++(publisher > 0 ? self.probes : self.others);
    }
  }
}

}  // namespace meander
