#include "actors/broker/broker_port.hpp"

#include <algorithm>
#include <condition_variable>
#include <future>
#include <mutex>

#include "actors/broker/broker_parcel.hpp"
#include "actors/runtime/post_office.hpp"

namespace meander {
namespace {

using post_ptr = std::shared_ptr<post_office>;

const failure node_has_ended{failure::kind::unavailable, "the node has ended"};

void call_broker(post_office& post, overlay::broker_call call) {
  const address broker{post.node(), role::broker};
  post.send({broker, broker, overlay::wrapped(std::move(call))});
}

/// What a client's thread and the broker's share.
template <class State>
class meeting_point {
 public:
  explicit meeting_point(std::function<void()> wake) : wake_(std::move(wake)) {}

  /// For the broker.
  void update(const auto& change) {
    const std::lock_guard waking(wake_mutex_);
    visit(change);
    changed_.notify_all();
    if (wake_) wake_();
  }
  void fail(const failure& cause) {
    update([&](State& state) {
      if (!state.failed) state.failed = cause;
    });
  }

  auto visit(const auto& act) {
    const std::lock_guard lock(mutex_);
    return act(state_);
  }
  /// Acts once the state is ready or has failed, or after `patience`.
  auto await(duration patience, const auto& is_ready, const auto& act) {
    std::unique_lock lock(mutex_);
    if (patience > duration::zero()) {
      changed_.wait_for(lock, patience, [&] { return state_.failed || is_ready(state_); });
    }
    return act(state_);
  }
  /// After this, the client is not woken again.
  void leave() {
    const std::lock_guard waking(wake_mutex_);
    wake_ = nullptr;
  }

 private:
  std::recursive_mutex wake_mutex_;
  std::function<void()> wake_;
  std::mutex mutex_;
  std::condition_variable changed_;
  State state_;
};

struct publication_state {
  publication::progress progress;
  std::uint64_t last_sequence = 0;
  std::optional<failure> failed;
};

/// The broker holds an end. If it lets go of it unasked, the node has ended.
class publication_end final : public overlay::publisher_end {
 public:
  explicit publication_end(std::shared_ptr<meeting_point<publication_state>> shared)
      : shared_(std::move(shared)) {}
  ~publication_end() override { shared_->fail(node_has_ended); }

  void durable(std::uint64_t sequence, std::uint64_t repeats, std::size_t bytes) override {
    shared_->update([&](publication_state& state) {
      state.progress = {sequence, state.progress.repeats + repeats, state.progress.pending_bytes - bytes};
    });
  }
  void fail(failure cause) override { shared_->fail(cause); }

 private:
  std::shared_ptr<meeting_point<publication_state>> shared_;
};

class open_publication_handle final : public publication {
 public:
  open_publication_handle(post_ptr post, std::string publisher, std::function<void()> wake)
      : post_(std::move(post)), shared_(std::make_shared<meeting_point<publication_state>>(std::move(wake))) {
    if (publisher.size() > max_publisher_bytes ||
        publisher.find(overlay::unnamed_mark) != std::string::npos) {
      shared_->fail({failure::kind::invalid, "a publisher's name has at most 256 bytes, and no line break"});
      return;
    }
    call_broker(*post_, [id = id_, publisher = std::move(publisher),
                         end = std::make_shared<publication_end>(shared_)](overlay::broker& broker) {
      broker.publishing().open(id, publisher, end);
    });
  }

  ~open_publication_handle() override {
    shared_->leave();
    call_broker(*post_, [id = id_](overlay::broker& broker) { broker.publishing().close(id); });
  }

  void publish(std::uint64_t first, std::string lines) override {
    if (lines.empty()) return;
    const std::uint64_t count = count_lines(lines);
    // Held while the batch is sent, so that batches reach the broker in the order of their numbers.
    const std::lock_guard sending(send_mutex_);
    const bool is_taken = shared_->visit([&](publication_state& state) {
      if (!state.failed) state.failed = objection(state, first, count, lines);
      if (state.failed) return false;
      state.last_sequence = first + (count - 1);
      state.progress.pending_bytes += lines.size();
      return true;
    });
    if (!is_taken) return;
    call_broker(*post_, [id = id_, first, count, lines = std::move(lines)](overlay::broker& broker) mutable {
      broker.publishing().publish(id, first, count, std::move(lines));
    });
  }

  result<progress> await(std::size_t pending_bytes, duration patience) override {
    return shared_->await(
        patience,
        [&](const publication_state& state) { return state.progress.pending_bytes <= pending_bytes; },
        [](const publication_state& state) {
          return state.failed ? result<progress>(*state.failed) : state.progress;
        });
  }

 private:
  static std::uint64_t count_lines(std::string_view lines) {
    std::uint64_t count = 0;
    for (auto end = lines.find('\n'); end != std::string_view::npos; end = lines.find('\n', end + 1)) ++count;
    return count;
  }

  static std::optional<failure> objection(const publication_state& state, std::uint64_t first,
                                          std::uint64_t count, const std::string& lines) {
    const auto refused = [](const char* cause) { return failure{failure::kind::invalid, cause}; };
    if (lines.back() != '\n') return refused("a batch of events must end in a newline");
    if (lines.size() > max_batch_bytes) return refused("a batch of events has at most 4 MiB");
    if (first <= state.last_sequence || first - 1 > UINT64_MAX - count) {
      return refused("a publisher's sequence numbers must rise, from 1 to at most 2^64 - 1");
    }
    if (state.progress.pending_bytes + lines.size() > max_pending_bytes) {
      return refused("a publisher may have at most 64 MiB that are not yet durable");
    }
    return std::nullopt;
  }

  post_ptr post_;
  std::uint64_t id_ = post_->new_instance();
  std::shared_ptr<meeting_point<publication_state>> shared_;
  std::mutex send_mutex_;
};

struct subscription_state {
  std::vector<subscriber_notice> notices;
  std::size_t weight = 0;
  std::uint64_t acknowledged = 0;
  std::uint64_t saved = 0;
  std::optional<failure> failed;
};

class subscription_end final : public overlay::subscriber_end {
 public:
  explicit subscription_end(std::shared_ptr<meeting_point<subscription_state>> shared)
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
  std::shared_ptr<meeting_point<subscription_state>> shared_;
};

class open_subscription_handle final : public subscription {
 public:
  open_subscription_handle(post_ptr post, selector wanted, subscribe_options how)
      : post_(std::move(post)),
        is_durable_(!how.durable.empty()),
        shared_(std::make_shared<meeting_point<subscription_state>>(std::move(how.wake))) {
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
    call_broker(*post_, [request = std::move(request)](overlay::broker& broker) mutable {
      broker.subscribing().open(std::move(request));
    });
  }

  ~open_subscription_handle() override {
    shared_->leave();
    call_broker(*post_, [id = id_](overlay::broker& broker) { broker.subscribing().close(id); });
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
      call_broker(*post_, [id = id_, weight](overlay::broker& broker) { broker.grant(id, weight); });
    return taken;
  }

  void acknowledge(event_cursor cursor) override {
    if (!is_durable_) return;
    const std::lock_guard sending(send_mutex_);
    const std::uint64_t serial =
        shared_->visit([](subscription_state& state) { return ++state.acknowledged; });
    call_broker(*post_, [id = id_, cursor = std::move(cursor), serial](overlay::broker& broker) {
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
  post_ptr post_;
  std::uint64_t id_ = post_->new_instance();
  bool is_durable_;
  std::shared_ptr<meeting_point<subscription_state>> shared_;
  std::mutex send_mutex_;
};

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

}  // namespace

broker_port::broker_port(post_office& post) : post_(post.shared_from_this()) {}

std::unique_ptr<publication> broker_port::open_publication(std::string publisher,
                                                           std::function<void()> wake) const {
  return std::make_unique<open_publication_handle>(post_, std::move(publisher), std::move(wake));
}

std::unique_ptr<subscription> broker_port::subscribe(selector wanted, subscribe_options how) const {
  return std::make_unique<open_subscription_handle>(post_, std::move(wanted), std::move(how));
}

void broker_port::forget_durable(std::string name, done<> then) const {
  call_broker(*post_, [name = std::move(name), then = exactly_once(std::move(then))](
                          overlay::broker& broker) { broker.subscribing().forget(name, then); });
}

void broker_port::join(std::string node, std::vector<std::string> neighbors, done<std::uint64_t> then) const {
  call_broker(*post_, [node = std::move(node), wish = overlay::membership_wish{true, std::move(neighbors)},
                       then = exactly_once(std::move(then))](overlay::broker& broker) {
    broker.desk().order(node, wish, then);
  });
}

void broker_port::leave(std::string node, done<std::uint64_t> then) const {
  call_broker(*post_, [node = std::move(node), then = exactly_once(std::move(then))](
                          overlay::broker& broker) { broker.desk().order(node, {}, then); });
}

void broker_port::status(done<overlay_status> then) const {
  call_broker(*post_, [then = exactly_once(std::move(then))](overlay::broker& broker) {
    broker.desk().survey(then);
  });
}

result<> broker_port::forget_durable(std::string name) const {
  return wait_for_outcome<std::monostate>(
      [&](done<> then) { forget_durable(std::move(name), std::move(then)); });
}

result<std::uint64_t> broker_port::join(std::string node, std::vector<std::string> neighbors) const {
  return wait_for_outcome<std::uint64_t>(
      [&](done<std::uint64_t> then) { join(std::move(node), std::move(neighbors), std::move(then)); });
}

result<std::uint64_t> broker_port::leave(std::string node) const {
  return wait_for_outcome<std::uint64_t>(
      [&](done<std::uint64_t> then) { leave(std::move(node), std::move(then)); });
}

result<overlay_status> broker_port::status() const {
  return wait_for_outcome<overlay_status>([&](done<overlay_status> then) { status(std::move(then)); });
}

}  // namespace meander
