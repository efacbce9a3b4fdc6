#include "storage/metadata/memory_store.hpp"

#include <utility>

namespace meander {

store_reply memory_store::call(store_request request) {
  const std::scoped_lock guard(mutex_);
  return apply(request);
}

store_state memory_store::state() const {
  const std::scoped_lock guard(mutex_);
  return state_;
}

void memory_store::restore(store_state earlier) {
  const std::scoped_lock guard(mutex_);
  state_ = std::move(earlier);
  deadlines_.clear();
  for (const auto& [lease, lifetime] : state_.leases) deadlines_[lease] = time_.now() + lifetime;
  watches_->notify(std::nullopt);
}

void memory_store::expire_leases(instant by) {
  const std::scoped_lock guard(mutex_);
  std::erase_if(deadlines_, [&](const auto& each) {
    if (each.second < by) apply({.what = store_request::kind::revoke_lease, .lease = each.first});
    return each.second < by;
  });
}

store_reply memory_store::apply(const store_request& request) {
  std::vector<std::string> changed;
  store_reply reply = state_.apply(request, changed);
  if (!reply.failed && request.what == store_request::kind::grant_lease)
    deadlines_[reply.number] = time_.now() + request.lifetime;
  if (!reply.failed && request.what == store_request::kind::renew_lease)
    deadlines_[request.lease] = time_.now() + state_.leases.at(request.lease);
  for (const std::string& key : changed) watches_->notify(key);
  return reply;
}

}  // namespace meander
