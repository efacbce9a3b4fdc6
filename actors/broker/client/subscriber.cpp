#include <algorithm>
#include <stdexcept>

#include "actors/broker/client/cursor_text.hpp"
#include "actors/broker/client/gateway.hpp"
#include "actors/broker/client/notice_reader.hpp"

namespace meander {
namespace {

class reading_subscriber final : public event_subscriber {
 public:
  reading_subscriber(std::unique_ptr<subscription> opened, const subscriber_options& how)
      : subscription_(std::move(opened)), is_durable_(!how.durable.empty()), stop_(how.stop) {
    // The first notice says that the subscription is active.
    while (!reader_.next()) reader_.add(unless_stopped(stop_, subscription_->take(stop_check_interval)));
  }

  const delivery& take(std::chrono::milliseconds patience, std::size_t most) override {
    using std::chrono::steady_clock;
    taken_.missed.clear();
    taken_.events.clear();
    const auto began = steady_clock::now();
    for (bool asked = false; most > 0 && !gather(most); asked = true) {
      const auto left = patience - duration_cast<std::chrono::milliseconds>(steady_clock::now() - began);
      if (asked && (left.count() <= 0 || stop_.stop_requested())) break;
      reader_.add(unless_stopped({}, subscription_->take(std::clamp(left, {}, stop_check_interval))));
    }
    return taken_;
  }

  std::string cursor() const override { return cursor_text(reader_.cursor()); }

  void acknowledge() override {
    if (!is_durable_) throw std::logic_error("only a durable subscriber acknowledges");
    subscription_->acknowledge(reader_.cursor());
    while (!unless_stopped({}, subscription_->saved(stop_check_interval))) unless_stopped(stop_, result<>());
  }

 private:
  /// Says whether there is anything.
  bool gather(std::size_t most) {
    while (taken_.missed.size() + taken_.events.size() < most) {
      auto next = reader_.next();
      if (!next) break;
      if (const auto* event = std::get_if<std::string_view>(&*next)) taken_.events.push_back(*event);
      if (auto* gap = std::get_if<missed_events>(&*next)) taken_.missed.push_back(std::move(*gap));
    }
    return !taken_.missed.empty() || !taken_.events.empty();
  }

  std::unique_ptr<subscription> subscription_;
  bool is_durable_;
  std::stop_token stop_;
  notice_reader reader_;
  delivery taken_;
};

}  // namespace

std::unique_ptr<event_subscriber> open_subscriber(const event_gateway& gateway, std::string_view wanted,
                                                  const subscriber_options& how) {
  subscribe_options options{.durable = how.durable};
  if (!how.from.empty()) {
    auto cursor = read_cursor(how.from);
    if (!cursor) throw std::invalid_argument(cursor.error().message);
    options.from = std::move(*cursor);
  }
  return std::make_unique<reading_subscriber>(gateway.subscribe(selector::parse(wanted), std::move(options)),
                                              how);
}

}  // namespace meander
