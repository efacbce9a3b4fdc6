#include "apps/server/event_api.hpp"

#include <fmt/core.h>

#include <mutex>
#include <stdexcept>

#include <meander/expression.hpp>

#include "apps/client/remote_gateway.hpp"
#include "apps/forms/json_forms.hpp"
#include "apps/server/event_parameters.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

/// Shorter than a client's own, so that it hears the cause.
constexpr auto broker_patience = 10s;
/// A subscriber that does not read holds three of these at its node: one that fills, one taken, and its text.
constexpr std::size_t stream_window_bytes = std::size_t{2} << 20;

result<> await_saved(subscription& saving) {
  const auto saved = saving.saved(broker_patience);
  if (!saved) return saved.error();
  return *saved ? result<>() : failure{failure::kind::unavailable, "the store has yet to save the cursor"};
}

/// Writes notices until the client goes, the count is reached or the subscription fails.
void pump_events(subscription& source, stream_writer& out, bool acknowledges, const chunk_writer& write) {
  auto last_write = std::chrono::steady_clock::now();
  // Heartbeats would keep a client waiting for ever on a subscription that cannot start.
  std::optional start_by = last_write + broker_patience;
  event_cursor acknowledged;
  while (!out.done()) {
    auto notices = source.take(250ms);
    if (!notices) return static_cast<void>(write(out.ending(notices.error())));
    if (!notices->empty()) start_by.reset();
    if (start_by && std::chrono::steady_clock::now() > *start_by) {
      return static_cast<void>(write(out.ending({failure::kind::unavailable,
                                                 "the subscription cannot start while the store or a log is "
                                                 "out of reach; `meander broker status` says why"})));
    }
    // The first write to a client that has gone succeeds, and what it held would count as delivered.
    if (!write("")) return;
    out.add(std::move(*notices));
    const auto now = std::chrono::steady_clock::now();
    for (std::string piece; !(piece = out.next()).empty(); last_write = now) {
      if (!write(piece)) return;
    }
    if (acknowledges && out.cursor() != acknowledged) {
      source.acknowledge(acknowledged = out.cursor());
      static_cast<void>(source.saved(0ms));
    }
    if (now - last_write < stream_heartbeat) continue;
    last_write = now;
    if (!write(out.heartbeat())) return;
  }
  if (const auto saved = acknowledges ? await_saved(source) : result<>(); !saved)
    write(out.ending(saved.error()));
}

class event_service {
 public:
  explicit event_service(event_gateway gateway) : gateway_(std::move(gateway)) {}

  http_reply publish(const http_request& request) {
    const event_parameters given(request.query, {"publisher", "first"});
    const std::string publisher = given.name("publisher");
    if (publisher.empty() != given.text("first").empty()) {
      throw std::invalid_argument("give `publisher` together with `first`, the number of the first event");
    }
    const std::uint64_t first = given.positive("first", 1);
    std::vector<checked_events> batches = check_events(request.body);
    const auto opened = gateway_.open_publication(publisher);
    std::uint64_t count = 0;
    for (checked_events& each : batches) {
      opened->publish(first + count, std::move(each.lines));
      count += each.count;
    }
    const auto reached = opened->await(0, broker_patience);
    if (!reached) return error_reply(reached.error());
    if (reached->pending_bytes > 0) {
      return error_reply(
          503, "the events are not yet durable, and some may become so; `meander broker status` says why");
    }
    return {.body = fmt::format("{{\"events\":{},\"repeats\":{}}}\n", count, reached->repeats)};
  }

  http_reply subscribe_by_query(const http_request& request) {
    return subscribe(read_stream_request(request.query, request));
  }

  http_reply subscribe_by_body(const http_request& request) {
    return subscribe(read_stream_request(event_parameters::members_of(request.body), request));
  }

  http_reply acknowledge(const http_request& request) {
    const event_parameters given(event_parameters::members_of(request.body), {"cursor"});
    event_cursor cursor = need_cursor(given.text("cursor"));
    const std::shared_ptr<subscription> found = durable_stream(request.names[0]);
    if (!found) return error_reply(404, "this node serves no such stream of a durable subscription");
    found->acknowledge(std::move(cursor));
    return outcome_reply(await_saved(*found));
  }

  http_reply forget(const http_request& request) {
    const auto fit = check_event_name(request.names[0]);
    return outcome_reply(fit ? gateway_.forget_durable(request.names[0]) : fit);
  }

 private:
  http_reply subscribe(stream_request asked) {
    asked.how.window_bytes = stream_window_bytes;
    // A failure is told within the stream, since a browser tries again only after a status of 200.
    const auto stream = [this, asked](const chunk_writer& write) {
      const std::shared_ptr<subscription> opened = gateway_.subscribe(asked.wanted, asked.how);
      const std::string name = unique_name();
      if (!asked.how.durable.empty()) note_durable_stream(name, opened);
      stream_writer out(asked.format, name, asked.count);
      pump_events(*opened, out, asked.acknowledges, write);
    };
    return {.content_type = asked.format == stream_format::sse ? "text/event-stream" : "application/x-ndjson",
            .stream = stream,
            .is_subscription = true};
  }

  void note_durable_stream(const std::string& name, const std::shared_ptr<subscription>& opened) {
    const std::lock_guard lock(mutex_);
    std::erase_if(durable_streams_, [](const auto& each) { return each.second.expired(); });
    durable_streams_[name] = opened;
  }

  std::shared_ptr<subscription> durable_stream(const std::string& name) {
    const std::lock_guard lock(mutex_);
    const auto found = durable_streams_.find(name);
    return found == durable_streams_.end() ? nullptr : found->second.lock();
  }

  event_gateway gateway_;
  std::mutex mutex_;  ///< Guards durable_streams_.
  std::map<std::string, std::weak_ptr<subscription>> durable_streams_;
};

}  // namespace

std::vector<http_route> event_routes(event_gateway gateway) {
  const auto on = [service = std::make_shared<event_service>(std::move(gateway))](auto answer) {
    return [service, answer](const http_request& request) {
      try {
        return std::invoke(answer, *service, request);
      } catch (const std::invalid_argument& mistake) {
        return error_reply(400, mistake.what());
      } catch (const expression_error& mistake) {
        return error_reply(400, std::string("where: ") + mistake.what());
      } catch (const record_error& mistake) {
        return error_reply(400, mistake.what());
      }
    };
  };
  return {{"POST", "/v1/events", on(&event_service::publish)},
          {"GET", "/v1/events", on(&event_service::subscribe_by_query)},
          {"POST", "/v1/subscriptions", on(&event_service::subscribe_by_body)},
          {"POST", "/v1/subscriptions/*/forget", on(&event_service::forget)},
          {"POST", "/v1/streams/*/acknowledge", on(&event_service::acknowledge)}};
}

}  // namespace meander
