// delivery PUBLISH_AT SUBSCRIBE_AT SECONDS: events per second from one publisher to one durable subscriber,
// on the installed client, with events of 100 bytes. It fails unless every event arrives once and in order.

#include <charconv>
#include <cstdio>
#include <future>
#include <stdexcept>
#include <vector>

#include <meander/client.hpp>

namespace {

using namespace std::chrono_literals;

constexpr std::string_view event_start = "{\"n\":";

double now_s() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::uint64_t publish_until(meander::event_bus& bus, double end_s) {
  const auto publisher = bus.publisher();
  std::string event;
  std::uint64_t number = 0;
  for (; number % 1024 != 0 || now_s() < end_s; ++number) {
    event.assign(event_start).append(std::to_string(number)).append(",\"text\":\"");
    event.resize(98, 'x');
    publisher->publish(event.append("\"}"));
  }
  publisher->publish(R"({"last":true})");
  publisher->flush();
  return number;
}

/// Returns how many came before the end. It acknowledges ten times a second, and at the end.
std::uint64_t receive_all(meander::event_subscriber& source) {
  std::uint64_t count = 0;
  for (double acknowledged_s = now_s();;) {
    const meander::delivery& news = source.take(30s);
    if (news.events.empty() || !news.missed.empty()) throw std::runtime_error("events are missing");
    for (const std::string_view event : news.events) {
      if (!event.starts_with(event_start)) {
        source.acknowledge();
        return count;
      }
      std::uint64_t number = 0;
      std::from_chars(event.data() + event_start.size(), event.data() + event.size(), number);
      if (number != count++ || event.size() != 100) throw std::runtime_error("an event is out of order");
    }
    if (now_s() - acknowledged_s < 0.1) continue;
    source.acknowledge();
    acknowledged_s = now_s();
  }
}

void measure(const std::vector<std::string>& words) {
  const auto bus = meander::connect({.nodes = {words.at(0)}});
  const auto source =
      meander::connect({.nodes = {words.at(1)}})->subscribe("n >= 0 OR last", {.durable = "bench"});
  const double start_s = now_s();
  auto published =
      std::async(std::launch::async, publish_until, std::ref(*bus), start_s + std::stod(words.at(2)));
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
