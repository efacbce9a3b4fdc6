// A publication through the node's own broker.

#include <mutex>
#include <optional>

#include "actors/broker/client/broker_port.hpp"
#include "actors/broker/client/port_channel.hpp"

namespace meander {
namespace {

struct publication_state {
  publication::progress progress;
  std::uint64_t last_sequence = 0;
  std::optional<failure> failed;
};

/// The broker holds an end. If it lets go of it unasked, the node has ended.
class publication_end final : public overlay::publisher_end {
 public:
  explicit publication_end(std::shared_ptr<port_channel<publication_state>> shared)
      : shared_(std::move(shared)) {}
  ~publication_end() override { shared_->fail(node_has_ended); }

  void durable(std::uint64_t sequence, std::uint64_t repeats, std::size_t bytes) override {
    shared_->update([&](publication_state& state) {
      state.progress = {sequence, state.progress.repeats + repeats, state.progress.pending_bytes - bytes};
    });
  }
  void fail(failure cause) override { shared_->fail(cause); }

 private:
  std::shared_ptr<port_channel<publication_state>> shared_;
};

class open_publication_handle final : public publication {
 public:
  open_publication_handle(std::shared_ptr<message_router> router, std::string publisher,
                          std::function<void()> wake)
      : router_(std::move(router)),
        shared_(std::make_shared<port_channel<publication_state>>(std::move(wake))) {
    if (publisher.size() > max_publisher_bytes ||
        publisher.find(overlay::unnamed_mark) != std::string::npos) {
      shared_->fail({failure::kind::invalid, "a publisher's name has at most 256 bytes, and no line break"});
      return;
    }
    call_broker(*router_, [id = id_, publisher = std::move(publisher),
                           end = std::make_shared<publication_end>(shared_)](overlay::broker& broker) {
      broker.publishing().open(id, publisher, end);
    });
  }

  ~open_publication_handle() override {
    shared_->leave();
    call_broker(*router_, [id = id_](overlay::broker& broker) { broker.publishing().close(id); });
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
    call_broker(*router_,
                [id = id_, first, count, lines = std::move(lines)](overlay::broker& broker) mutable {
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

  std::shared_ptr<message_router> router_;
  std::uint64_t id_ = router_->new_instance();
  std::shared_ptr<port_channel<publication_state>> shared_;
  std::mutex send_mutex_;
};

}  // namespace

std::unique_ptr<publication> broker_port::open_publication(std::string publisher,
                                                           std::function<void()> wake) const {
  return std::make_unique<open_publication_handle>(router_, std::move(publisher), std::move(wake));
}

}  // namespace meander
