#include "actors/connectors/http/request_queue.hpp"

#include <algorithm>
#include <utility>

#include <meander/detail/cells.hpp>
#include <meander/json.hpp>

namespace meander::endpoints {
namespace {

/// How long a request waits to be taken, and then to become durable.
constexpr std::chrono::seconds queue_patience{1};
constexpr std::chrono::seconds durable_patience{30};

}  // namespace

http_answer http_answer::refusal(int status, std::string_view cause) {
  std::string json = "{\"error\":";
  append_json(json, value::text(detail::as_utf8(cause)));
  return {status, json + "}"};
}

bool request_queue::is_held_back() const {
  return !awaited_.empty() && clock::now() - awaited_.front().second > queue_patience;
}

http_answer request_queue::submit(posted_request request) {
  const auto own = std::make_shared<entry>(entry{std::make_shared<const posted_request>(std::move(request))});
  std::unique_lock lock(mutex_);
  if (!is_held_back()) {
    waiting_.push_back(own);
    changed_.notify_all();
    changed_.wait_for(lock, queue_patience, [&] { return closed_ || !own->request; });
  }
  if (own->request) {
    std::erase(waiting_, own);
    return http_answer::refusal(429, "the job takes no more for now, and nothing of this request was taken");
  }
  const auto is_settled = [&] { return own->answer && own->place <= durable_; };
  changed_.wait_for(lock, durable_patience, [&] { return closed_ || is_settled(); });
  if (is_settled()) return *own->answer;
  return http_answer::refusal(
      503, "the records may or may not be kept; send them again with the same Idempotency-Key");
}

std::shared_ptr<const posted_request> request_queue::take(bool wait, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (wait) changed_.wait(lock, stop, [&] { return !waiting_.empty(); });
  if (waiting_.empty()) return nullptr;
  current_ = std::move(waiting_.front());
  waiting_.pop_front();
  return std::exchange(current_->request, nullptr);
}

void request_queue::answer(http_answer given, std::uint64_t place) {
  const std::lock_guard lock(mutex_);
  current_->answer = std::move(given);
  current_->place = place;
  if (place > durable_) {
    awaited_.emplace_back(place, clock::now());
  } else {
    changed_.notify_all();
  }
}

void request_queue::durable(std::uint64_t place) {
  const std::lock_guard lock(mutex_);
  durable_ = std::max(durable_, place);
  while (!awaited_.empty() && awaited_.front().first <= durable_) awaited_.pop_front();
  changed_.notify_all();
}

void request_queue::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

}  // namespace meander::endpoints
