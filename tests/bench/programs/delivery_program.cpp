// delivery PUBLISH_AT SUBSCRIBE_AT SECONDS: events per second from one publisher to one durable subscriber,
// on the installed client, with events of 100 bytes. It fails unless every event arrives once and in order.

#include <cstdio>
#include <future>
#include <stdexcept>
#include <vector>

#include <meander/client.hpp>

#include "delivery_events.hpp"

namespace {

using namespace meander::bench;
using namespace std::chrono_literals;

std::uint64_t publish_all(meander::event_bus& bus, double end_s) {
  const auto publisher = bus.publisher();
  const std::uint64_t count =
      publish_until(end_s, [&](const std::string& event) { publisher->publish(event); });
  publisher->flush();
  return count;
}

std::uint64_t receive_all(meander::event_subscriber& source) {
  receipt received;
  while (!received.is_complete()) {
    const meander::delivery& news = source.take(30s);
    if (news.events.empty() || !news.missed.empty()) throw std::runtime_error("events are missing");
    for (const std::string_view event : news.events) received.take(event);
    if (received.should_acknowledge()) source.acknowledge();
  }
  return received.count();
}

void measure(const std::vector<std::string>& words) {
  const auto bus = meander::connect({.nodes = {words.at(0)}});
  const auto source =
      meander::connect({.nodes = {words.at(1)}})->subscribe("n >= 0 OR last", {.durable = "bench"});
  const double start_s = now_s();
  auto published =
      std::async(std::launch::async, publish_all, std::ref(*bus), start_s + std::stod(words.at(2)));
  const std::uint64_t received = receive_all(*source);
  if (received != published.get()) throw std::runtime_error("the last events are missing");
  std::printf("%f\n", static_cast<double>(received) / (now_s() - start_s));
}

}  // namespace

int main(int argc, char** argv) try {
  measure({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
