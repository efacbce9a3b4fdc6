#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include <meander/json.hpp>

#include "actors/broker/client/cursor_text.hpp"
#include "apps/client/event_stream.hpp"
#include "apps/client/remote_gateway.hpp"

namespace meander {
namespace {

class remote_subscription final : public subscription {
 public:
  remote_subscription(node_rotation nodes, selector wanted, subscribe_options how)
      : nodes_(std::move(nodes)),
        wanted_(std::move(wanted)),
        how_(std::move(how)),
        reader_([this](const std::stop_token& stop) { follow(stop); }) {}

  result<std::vector<subscriber_notice>> take(duration patience) override {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, patience, [&] { return failure_ || !waiting_.empty(); });
    if (failure_ && waiting_.empty()) return *failure_;
    waiting_bytes_ = 0;
    changed_.notify_all();
    return std::exchange(waiting_, {});
  }

  void acknowledge(event_cursor cursor) override {
    const std::lock_guard lock(mutex_);
    unsaved_ = std::move(cursor);
  }

  // Only the stream that holds the durable name may save, so one that has broken must first be opened again.
  result<bool> saved(duration patience) override {
    std::unique_lock lock(mutex_);
    if (!unsaved_) return true;
    changed_.wait_for(lock, patience, [&] { return failure_ || stream_; });
    if (failure_) return *failure_;
    if (!stream_ || !unsaved_) return !unsaved_;
    const event_cursor cursor = *unsaved_;
    const open_stream asked = *stream_;
    lock.unlock();
    const auto answer =
        call_node(asked.node, {.method = "POST",
                               .path = "/v1/streams/" + path_segment(asked.name) + "/acknowledge",
                               .body = R"({"cursor":")" + cursor_text(cursor) + "\"}",
                               .timeout = std::chrono::seconds(15)});
    lock.lock();
    if (answer.body) {
      if (unsaved_ == cursor) unsaved_.reset();
      return !unsaved_;
    }
    if (answer.body.failed_as(failure::kind::conflict)) return answer.body.error();
    if (stream_ && stream_->name == asked.name) stream_.reset();
    changed_.notify_all();
    return false;
  }

 private:
  struct open_stream {
    http_endpoint node;
    std::string name;
  };

  void follow(const std::stop_token& stop) {
    failure cause = read_stream(stop);
    while (nodes_.retries(cause, stop)) cause = read_stream(stop);
    const std::lock_guard lock(mutex_);
    failure_ = std::move(cause);
    changed_.notify_all();
  }

  /// Returns why it ended.
  failure read_stream(const std::stop_token& stop) {
    stream_parser parser;
    result<> parsed;
    const auto receive = [&](std::string_view bytes) {
      std::vector<subscriber_notice> notices;
      parsed = parser.parse(bytes, notices);
      return hand_over(std::move(notices), parser.stream(), stop) && parsed;
    };
    const auto outcome = nodes_.attempt({.method = "POST",
                                         .path = "/v1/subscriptions",
                                         .body = request_body(),
                                         .timeout = 4 * stream_heartbeat,
                                         .receive = receive,
                                         .stop = stop});
    const std::lock_guard lock(mutex_);
    stream_.reset();
    if (!parsed) return parsed.error();
    if (!outcome) return outcome.error();
    return {failure::kind::unavailable, nodes_.current().url() + " ended the subscription"};
  }

  std::string request_body() const {
    const std::string from = how_.from ? cursor_text(*how_.from) : "";
    const member members[] = {{"where", value::text(wanted_.text())},
                              {"durable", value::text(how_.durable)},
                              {"from", value::text(from)},
                              {"format", value::text("batches")},
                              {"acknowledge", value::text("manual")},
                              {"client", value::text(client_)},
                              {"resume", value::text(has_started_ || how_.resumes ? "true" : "false")}};
    std::string body;
    append_json(body, value::object(members));
    return body;
  }

  /// Waits for room. False if the stream is to be given up.
  bool hand_over(std::vector<subscriber_notice> notices, const std::string& stream,
                 const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    for (subscriber_notice& each : notices) {
      if (const auto* start = std::get_if<notice::subscribed>(&each)) {
        nodes_.served();
        stream_ = {nodes_.current(), stream};
        how_.from = start->start;
        if (std::exchange(has_started_, true)) continue;
      } else if (!how_.from) {
        return false;
      } else if (const auto* gap = std::get_if<notice::missed>(&each)) {
        (*how_.from)[gap->log] = gap->upto;
      } else {
        const auto& events = std::get<notice::events>(each);
        (*how_.from)[events.log] = events.upto;
        if (events.batch) waiting_bytes_ += events.batch->lines().size();
      }
      waiting_bytes_ += sizeof each;
      waiting_.push_back(std::move(each));
    }
    if (!notices.empty()) changed_.notify_all();
    if (stream.empty()) return !stop.stop_requested();
    changed_.wait(lock, stop, [&] { return !stream_ || waiting_bytes_ < how_.window_bytes; });
    return stream_ && !stop.stop_requested();
  }

  // The reader's own. `how_.from` is where the next stream starts.
  node_rotation nodes_;
  selector wanted_;
  subscribe_options how_;
  std::string client_ = how_.client.empty() ? unique_name() : how_.client;
  bool has_started_ = false;

  std::mutex mutex_;  ///< Guards what follows.
  std::condition_variable_any changed_;
  std::vector<subscriber_notice> waiting_;
  std::size_t waiting_bytes_ = 0;
  std::optional<open_stream> stream_;
  std::optional<event_cursor> unsaved_;
  std::optional<failure> failure_;
  std::jthread reader_;
};

}  // namespace

std::unique_ptr<subscription> open_remote_subscription(node_rotation nodes, selector wanted,
                                                       subscribe_options how) {
  return std::make_unique<remote_subscription>(std::move(nodes), std::move(wanted), std::move(how));
}

}  // namespace meander
