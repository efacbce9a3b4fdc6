#include "storage/metadata/etcd/client.hpp"

namespace meander {
namespace {

constexpr std::chrono::milliseconds answer_timeout(1000);

}  // namespace

etcd_client::etcd_client(etcd_settings settings) : settings_(std::move(settings)), idle_(members()) {}

result<etcd_client::answer> etcd_client::call(const etcd_request& request) {
  const auto first = preferred();
  bool may_have_happened = false;
  std::string problems;
  for (std::size_t tried = 0; tried < members(); ++tried) {
    const auto member = (first + tried) % members();
    auto reply = call_member(member, request, may_have_happened);
    if (!reply.failed_as(failure::kind::unavailable)) {
      prefer(member);
      if (!reply) return reply.error();
      return answer{std::move(*reply), may_have_happened};
    }
    problems += (tried == 0 ? "" : "; ") + settings_.endpoints[member] + ": " + reply.error().message;
  }
  return failure{failure::kind::unavailable, "etcd is unavailable: " + problems};
}

result<std::unique_ptr<etcd_connection>> etcd_client::connect(std::size_t member) const {
  return etcd_connection::make(settings_.endpoints[member], settings_);
}

result<etcd_reply> etcd_client::call_member(std::size_t member, const etcd_request& request,
                                            bool& may_have_happened) {
  while (true) {
    auto connection = take_idle(member);
    const bool reused = connection != nullptr;
    if (!reused) {
      auto made = connect(member);
      if (!made) return failure{failure::kind::unavailable, made.error().message};
      connection = std::move(*made);
    }
    std::string text;
    const auto started = system_clock().now();
    const auto posted =
        connection->post(request.path, request.body, answer_timeout, [&](std::string_view bytes) {
          text += bytes;
          return true;
        });
    if (posted.problem.empty()) {
      auto reply = etcd_reply::parse(text);
      if (!reply) may_have_happened = true;
      const std::scoped_lock guard(mutex_);
      idle_[member].push_back(std::move(connection));
      return reply;
    }
    may_have_happened = may_have_happened || posted.may_have_arrived;
    // A quick failure may only mean that the member closed the connection while it was idle.
    const bool quick = system_clock().now() - started < answer_timeout / 2;
    if (!reused || !quick) return failure{failure::kind::unavailable, posted.problem};
  }
}

std::unique_ptr<etcd_connection> etcd_client::take_idle(std::size_t member) {
  const std::scoped_lock guard(mutex_);
  if (idle_[member].empty()) return nullptr;
  auto connection = std::move(idle_[member].back());
  idle_[member].pop_back();
  return connection;
}

}  // namespace meander
