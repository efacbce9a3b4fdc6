#include "storage/metadata/etcd/watch.hpp"

namespace meander {
namespace {

/// A frozen member looks just like an idle store, so a silent stream is replaced after this long.
constexpr std::chrono::milliseconds longest_silence(2000);
constexpr std::chrono::milliseconds least_between_attempts(200);

}  // namespace

etcd_watch::etcd_watch(std::shared_ptr<etcd_client> client, const std::string& prefix,
                       std::function<void()> changed)
    : client_(std::move(client)),
      request_(etcd_request::watch(prefix)),
      changed_(std::move(changed)),
      connections_(client_->members()),
      thread_([this] { run(); }) {}

etcd_watch::~etcd_watch() {
  std::unique_lock guard(mutex_);
  stopping_ = true;
  state_changed_.notify_all();
  interrupt_until(connections_, guard, state_changed_, stopped_);
  guard.unlock();
  thread_.join();
}

void etcd_watch::run() {
  for (auto member = client_->preferred();;) {
    const auto next_attempt = std::chrono::steady_clock::now() + least_between_attempts;
    member = follow(member) ? client_->preferred() : (member + 1) % client_->members();
    std::unique_lock guard(mutex_);
    if (state_changed_.wait_until(guard, next_attempt, [this] { return stopping_; })) {
      stopped_ = true;
      state_changed_.notify_all();
      return;
    }
  }
}

bool etcd_watch::follow(std::size_t member) {
  auto* connection = connection_to(member);
  if (connection == nullptr) return false;
  bool accepted = false;
  std::string pending;
  connection->post(request_.path, request_.body, longest_silence, [&](std::string_view bytes) {
    for (auto end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
      const auto reply = etcd_reply::parse(pending.append(bytes.substr(0, end)));
      pending.clear();
      bytes.remove_prefix(end + 1);
      if (!reply || reply->watch_canceled) return false;
      if (!accepted) client_->prefer(member);
      accepted = true;
      if (reply->has_events || reply->store_revision != reported_) changed_();
      reported_ = reply->store_revision;
    }
    pending += bytes;
    return true;
  });
  return accepted;
}

etcd_connection* etcd_watch::connection_to(std::size_t member) {
  const std::scoped_lock guard(mutex_);
  if (!connections_[member]) {
    if (auto made = client_->connect(member)) connections_[member] = std::move(*made);
  }
  return connections_[member].get();
}

}  // namespace meander
