#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "actors/broker/client/cursor_text.hpp"
#include "apps/client/remote_gateway.hpp"

namespace meander {
namespace {

/// One request is under way at a time, and what is published meanwhile goes together in the next.
class remote_publication final : public publication {
 public:
  remote_publication(node_rotation nodes, std::string publisher)
      : nodes_(std::move(nodes)),
        is_named_(!publisher.empty()),
        publisher_(is_named_ ? std::move(publisher) : unique_name()),
        sender_([this](const std::stop_token& stop) { send_all(stop); }) {}

  void publish(std::uint64_t first, std::string lines) override {
    const auto count = static_cast<std::uint64_t>(std::ranges::count(lines, '\n'));
    const std::lock_guard lock(mutex_);
    progress_.pending_bytes += lines.size();
    request* last = waiting_.empty() ? nullptr : &waiting_.back();
    if (last != nullptr && last->end == first && last->lines.size() + lines.size() <= request_bytes) {
      last->lines += lines;
      last->end += count;
    } else {
      waiting_.push_back({first, first + count, std::move(lines)});
      changed_.notify_all();
    }
  }

  result<progress> await(std::size_t pending_bytes, duration patience) override {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, patience, [&] { return failure_ || progress_.pending_bytes <= pending_bytes; });
    if (failure_) return *failure_;
    return progress_;
  }

 private:
  static constexpr std::size_t request_bytes = std::size_t{2} << 20;

  struct request {
    std::uint64_t first = 0;
    std::uint64_t end = 0;
    std::string lines;
  };

  void send_all(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!failure_ && changed_.wait(lock, stop, [&] { return !waiting_.empty(); })) {
      request next = std::move(waiting_.front());
      waiting_.pop_front();
      lock.unlock();
      const std::size_t bytes = next.lines.size();
      const auto receipt = nodes_.call(
          {.method = "POST",
           .path = fmt::format("/v1/events?publisher={}&first={}", path_segment(publisher_), next.first),
           .body = std::move(next.lines),
           .timeout = std::chrono::seconds(15),
           .stop = stop});
      lock.lock();
      settle(receipt, next.end - 1, bytes);
      changed_.notify_all();
    }
  }

  void settle(const result<std::string>& receipt, std::uint64_t last, std::size_t bytes) {
    constexpr std::string_view member = "\"repeats\":";
    const std::size_t place = receipt ? receipt->find(member) : std::string::npos;
    std::string_view rest =
        place == std::string::npos ? "" : std::string_view(*receipt).substr(place + member.size());
    std::uint64_t repeats = 0;
    if (!take_number(rest, repeats)) {
      failure_ = receipt ? failure{failure::kind::damaged,
                                   nodes_.current().url() + " did not answer as a Meander node does"}
                         : receipt.error();
      return;
    }
    progress_.durable = last;
    progress_.pending_bytes -= bytes;
    // Without a name, only this publication's own retries can be repeats.
    if (is_named_) progress_.repeats += repeats;
  }

  node_rotation nodes_;
  bool is_named_;
  std::string publisher_;
  std::mutex mutex_;  ///< Guards what follows.
  std::condition_variable_any changed_;
  std::deque<request> waiting_;
  progress progress_;
  std::optional<failure> failure_;
  std::jthread sender_;
};

}  // namespace

std::unique_ptr<publication> open_remote_publication(node_rotation nodes, std::string publisher) {
  return std::make_unique<remote_publication>(std::move(nodes), std::move(publisher));
}

}  // namespace meander
