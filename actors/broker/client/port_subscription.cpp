// A subscription at the node's own broker.

#include <algorithm>
#include <mutex>
#include <optional>

#include "actors/broker/client/broker_port.hpp"
#include "actors/broker/client/port_channel.hpp"

namespace meander {
namespace {

struct subscription_state {
  std::vector<subscriber_notice> notices;
  std::size_t weight = 0;
  std::uint64_t acknowledged = 0;
  std::uint64_t saved = 0;
  std::optional<failure> failed;
};

class subscription_end final : public overlay::subscriber_end {
 public:
  explicit subscription_end(std::shared_ptr<port_channel<subscription_state>> shared)
      : shared_(std::move(shared)) {}
  ~subscription_end() override { shared_->fail(node_has_ended); }

  void notify(subscriber_notice news, std::size_t weight) override {
    shared_->update([&](subscription_state& state) {
      state.notices.push_back(std::move(news));
      state.weight += weight;
    });
  }
  void saved(std::uint64_t serial) override {
    shared_->update([&](subscription_state& state) { state.saved = serial; });
  }
  void fail(failure cause) override { shared_->fail(cause); }

 private:
  std::shared_ptr<port_channel<subscription_state>> shared_;
};

class open_subscription_handle final : public subscription {
 public:
  open_subscription_handle(std::shared_ptr<message_router> router, selector wanted, subscribe_options how)
      : router_(std::move(router)),
        is_durable_(!how.durable.empty()),
        shared_(std::make_shared<port_channel<subscription_state>>(std::move(how.wake))) {
    if (how.durable.size() > max_durable_name_bytes) {
      shared_->fail({failure::kind::invalid, "a durable subscription's name has at most 256 bytes"});
      return;
    }
    overlay::subscription_request request{id_,
                                          std::move(wanted),
                                          std::move(how.durable),
                                          std::move(how.from),
                                          std::clamp<std::size_t>(how.window_bytes, 1, std::size_t{1} << 40),
                                          std::make_shared<subscription_end>(shared_),
                                          std::move(how.client),
                                          how.resumes};
    call_broker(*router_, [request = std::move(request)](overlay::broker& broker) mutable {
      broker.subscribing().open(std::move(request));
    });
  }

  ~open_subscription_handle() override {
    shared_->leave();
    call_broker(*router_, [id = id_](overlay::broker& broker) { broker.subscribing().close(id); });
  }

  result<std::vector<subscriber_notice>> take(duration patience) override {
    using notices = std::vector<subscriber_notice>;
    std::size_t weight = 0;
    auto taken = shared_->await(
        patience, [](const subscription_state& state) { return !state.notices.empty(); },
        [&](subscription_state& state) -> result<notices> {
          if (state.notices.empty() && state.failed) return *state.failed;
          weight = std::exchange(state.weight, 0);
          return std::exchange(state.notices, {});
        });
    if (weight > 0)
      call_broker(*router_, [id = id_, weight](overlay::broker& broker) { broker.grant(id, weight); });
    return taken;
  }

  void acknowledge(event_cursor cursor) override {
    if (!is_durable_) return;
    const std::lock_guard sending(send_mutex_);
    const std::uint64_t serial =
        shared_->visit([](subscription_state& state) { return ++state.acknowledged; });
    call_broker(*router_, [id = id_, cursor = std::move(cursor), serial](overlay::broker& broker) {
      broker.subscribing().acknowledge(id, cursor, serial);
    });
  }

  result<bool> saved(duration patience) override {
    const auto is_saved = [](const subscription_state& state) { return state.saved == state.acknowledged; };
    return shared_->await(patience, is_saved, [&](const subscription_state& state) {
      return state.failed && !is_saved(state) ? result<bool>(*state.failed) : is_saved(state);
    });
  }

 private:
  std::shared_ptr<message_router> router_;
  std::uint64_t id_ = router_->new_instance();
  bool is_durable_;
  std::shared_ptr<port_channel<subscription_state>> shared_;
  std::mutex send_mutex_;
};

}  // namespace

std::unique_ptr<subscription> broker_port::subscribe(selector wanted, subscribe_options how) const {
  return std::make_unique<open_subscription_handle>(router_, std::move(wanted), std::move(how));
}

}  // namespace meander
