#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

namespace meander::endpoints {

struct http_answer {
  int status = 200;
  std::string json;

  static http_answer refusal(int status, std::string_view cause);
};

struct posted_request {
  std::string body;
  /// Empty if it has none.
  std::string idempotency_key;
};

/// Hands requests from the connections' threads to the source's, and the answers back once they are durable.
class request_queue {
 public:
  /// Returns the answer. With 429, nothing of the request was taken. With 503, it may have been.
  http_answer submit(posted_request request);

  /// The next request, which is then no longer refused. Null on a stop, or without `wait` if there is none.
  std::shared_ptr<const posted_request> take(bool wait, const std::stop_token& stop);
  /// Answers the request that was taken last, once the records up to `place` are durable.
  void answer(http_answer given, std::uint64_t place);
  void durable(std::uint64_t place);
  /// Ends all waits, present and future.
  void close();

 private:
  using clock = std::chrono::steady_clock;

  struct entry {
    std::shared_ptr<const posted_request> request;
    std::optional<http_answer> answer;
    std::uint64_t place = 0;
  };

  /// Whether what has been read waits to become durable for so long that more should not be taken.
  bool is_held_back() const;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::shared_ptr<entry>> waiting_;
  std::shared_ptr<entry> current_;
  /// The places that answers wait for, and since when.
  std::deque<std::pair<std::uint64_t, clock::time_point>> awaited_;
  std::uint64_t durable_ = 0;
  bool closed_ = false;
};

}  // namespace meander::endpoints
