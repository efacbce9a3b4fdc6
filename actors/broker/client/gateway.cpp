#include "actors/broker/client/gateway.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "actors/broker/matching/event.hpp"

namespace meander {
namespace {

class checking_publisher final : public event_publisher {
 public:
  checking_publisher(std::unique_ptr<publication> opened, const publisher_options& how)
      : publication_(std::move(opened)), next_(how.first), stop_(how.stop) {}

  std::size_t publish(std::string_view lines) override {
    const std::uint64_t first = next_;
    for (checked_events& each : check_events(lines)) {
      await(most_pending_bytes);
      publication_->publish(std::exchange(next_, next_ + each.count), std::move(each.lines));
    }
    return next_ - first;
  }

  void skip_to(std::uint64_t number) override { next_ = std::max(next_, number); }

  std::uint64_t flush() override { return await(0).repeats; }

 private:
  static constexpr std::size_t most_pending_bytes = std::size_t{16} << 20;

  publication::progress await(std::size_t pending_bytes) {
    for (;;) {
      const auto reached = unless_stopped(stop_, publication_->await(pending_bytes, stop_check_interval));
      if (reached.pending_bytes <= pending_bytes) return reached;
    }
  }

  std::unique_ptr<publication> publication_;
  std::uint64_t next_;
  std::stop_token stop_;
};

class gateway_bus final : public event_bus {
 public:
  explicit gateway_bus(event_gateway gateway) : gateway_(std::move(gateway)) {}

  std::unique_ptr<event_publisher> publisher(const publisher_options& how) override {
    require_name(how.name);
    if (how.first == 0) throw std::invalid_argument("a publisher's events are numbered from 1");
    return std::make_unique<checking_publisher>(gateway_.open_publication(how.name), how);
  }

  std::unique_ptr<event_subscriber> subscribe(std::string_view wanted,
                                              const subscriber_options& how) override {
    require_name(how.durable);
    return open_subscriber(gateway_, wanted, how);
  }

  bool forget(const std::string& durable) override {
    require_name(durable);
    const result<> outcome = gateway_.forget_durable(durable);
    if (outcome.failed_as(failure::kind::missing)) return false;
    unless_stopped({}, outcome);
    return true;
  }

 private:
  static void require_name(const std::string& name) {
    if (const auto fit = check_event_name(name); !fit) throw std::invalid_argument(fit.error().message);
  }

  event_gateway gateway_;
};

}  // namespace

std::vector<checked_events> check_events(std::string_view lines) {
  constexpr std::size_t batch_bytes = std::size_t{2} << 20;
  std::vector<checked_events> batches;
  for (std::size_t number = 1; !lines.empty(); ++number) {
    const std::size_t left = lines.size();
    std::string_view line = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(std::min(line.size() + 1, left));
    line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
    if (line.empty()) continue;
    try {
      check_event(line);
    } catch (const record_error& error) {
      throw event_error(number, error.what());
    }
    if (batches.empty() || batches.back().lines.size() + line.size() >= batch_bytes) {
      batches.emplace_back().lines.reserve(std::min(left + 1, batch_bytes));
    }
    batches.back().lines.append(line).push_back('\n');
    ++batches.back().count;
  }
  return batches;
}

result<> check_event_name(std::string_view name) {
  const auto plain = [](char letter) { return letter > ' ' && letter <= '~' && letter != '/'; };
  if (name.size() <= subscription::max_durable_name_bytes && std::ranges::all_of(name, plain)) return {};
  return failure{failure::kind::invalid,
                 "a name has at most 256 characters of ASCII, without spaces or slashes"};
}

event_gateway gateway_to(const broker_port& port) {
  return {[port](std::string publisher) { return port.open_publication(std::move(publisher)); },
          [port](selector wanted, subscribe_options how) {
            return port.subscribe(std::move(wanted), std::move(how));
          },
          [port](std::string name) { return port.forget_durable(std::move(name)); }};
}

std::unique_ptr<event_bus> bus_through(event_gateway gateway) {
  return std::make_unique<gateway_bus>(std::move(gateway));
}

}  // namespace meander
