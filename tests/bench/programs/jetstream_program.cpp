// jetstream URL SECONDS: what `delivery` measures, through a NATS server's JetStream. The stream is in files,
// and the durable consumer acknowledges cumulatively.

#include <nats/nats.h>

#include <cstdio>
#include <future>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "delivery_events.hpp"

namespace {

using namespace meander::bench;

/// Of the stream, its one subject, and the consumer.
constexpr const char* name = "bench";
constexpr int most_in_flight = 16'384;
constexpr int fetch_size = 16'384;
constexpr std::int64_t patience_ms = 30'000;

void check(natsStatus status) {
  if (status == NATS_OK) return;
  const char* detail = nats_GetLastError(nullptr);
  throw std::runtime_error(detail != nullptr ? detail : natsStatus_GetText(status));
}

/// A connection with its JetStream context.
class client {
 public:
  explicit client(const std::string& url) {
    natsConnection* connection = nullptr;
    check(natsConnection_ConnectTo(&connection, url.c_str()));
    connection_.reset(connection);
    jsOptions options;
    check(jsOptions_Init(&options));
    options.Wait = patience_ms;
    options.PublishAsync.MaxPending = most_in_flight;
    options.PublishAsync.StallWait = patience_ms;
    jsCtx* context = nullptr;
    check(natsConnection_JetStream(&context, connection, &options));
    context_.reset(context);
  }

  jsCtx* context() const { return context_.get(); }

 private:
  std::unique_ptr<natsConnection, void (*)(natsConnection*)> connection_{nullptr, natsConnection_Destroy};
  std::unique_ptr<jsCtx, void (*)(jsCtx*)> context_{nullptr, jsCtx_Destroy};
};

void add_stream(jsCtx* context) {
  jsStreamConfig stream;
  check(jsStreamConfig_Init(&stream));
  stream.Name = name;
  stream.Storage = js_FileStorage;
  check(js_AddStream(nullptr, context, &stream, nullptr, nullptr));
}

std::shared_ptr<natsSubscription> subscribe(jsCtx* context) {
  jsSubOptions options;
  check(jsSubOptions_Init(&options));
  options.Config.AckPolicy = js_AckAll;
  // The default would stop delivery after 1,000 events, until the next acknowledgement.
  options.Config.MaxAckPending = std::numeric_limits<std::int32_t>::max();
  natsSubscription* source = nullptr;
  check(js_PullSubscribe(&source, context, name, name, nullptr, &options, nullptr));
  return {source, natsSubscription_Destroy};
}

std::uint64_t publish_all(jsCtx* context, double end_s) {
  const std::uint64_t count = publish_until(end_s, [&](const std::string& event) {
    check(js_PublishAsync(context, name, event.data(), static_cast<int>(event.size()), nullptr));
  });
  check(js_PublishAsyncComplete(context, nullptr));
  return count;
}

std::uint64_t receive_all(natsSubscription* source) {
  // A fetch that finds the stream empty may wait for its whole size, so it must not wait long.
  constexpr std::int64_t fetch_ms = 100;
  receipt received;
  for (std::int64_t waited_ms = 0; !received.is_complete();) {
    natsMsgList news{};
    const std::unique_ptr<natsMsgList, void (*)(natsMsgList*)> owner(&news, natsMsgList_Destroy);
    const natsStatus status = natsSubscription_Fetch(&news, source, fetch_size, fetch_ms, nullptr);
    waited_ms = status == NATS_TIMEOUT ? waited_ms + fetch_ms : 0;
    if (waited_ms > 0 && waited_ms < patience_ms) continue;
    check(status);
    const std::span<natsMsg*> events(news.Msgs, news.Count);
    for (const natsMsg* event : events)
      received.take({natsMsg_GetData(event), static_cast<std::size_t>(natsMsg_GetDataLength(event))});
    if (received.should_acknowledge()) check(natsMsg_Ack(events.back(), nullptr));
  }
  return received.count();
}

void measure(const std::vector<std::string>& words) {
  const client publisher(words.at(0));
  const client subscriber(words.at(0));
  add_stream(publisher.context());
  const auto source = subscribe(subscriber.context());
  const double start_s = now_s();
  auto published =
      std::async(std::launch::async, publish_all, publisher.context(), start_s + std::stod(words.at(1)));
  const std::uint64_t received = receive_all(source.get());
  if (received != published.get()) throw std::runtime_error("the last events are missing");
  std::printf("%f\n", static_cast<double>(received) / (now_s() - start_s));
}

}  // namespace

int main(int argc, char** argv) try {
  measure({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
