#include "storage/metadata/request_store.hpp"

namespace meander {
namespace {

result<std::int64_t> number_of(store_reply reply) {
  if (reply.failed) return std::move(*reply.failed);
  return reply.number;
}

result<> outcome_of(store_reply reply) {
  if (reply.failed) return std::move(*reply.failed);
  return {};
}

}  // namespace

class watch_list::handle final : public store::watch_handle {
 public:
  handle(std::shared_ptr<watch_list> list, entry added) : list_(std::move(list)) {
    const std::scoped_lock guard(list_->mutex_);
    entry_ = list_->entries_.insert(list_->entries_.end(), std::move(added));
  }
  handle(const handle&) = delete;
  handle& operator=(const handle&) = delete;
  ~handle() override {
    const std::scoped_lock guard(list_->mutex_);
    list_->entries_.erase(entry_);
  }

 private:
  std::shared_ptr<watch_list> list_;
  std::list<entry>::iterator entry_;
};

std::unique_ptr<store::watch_handle> watch_list::add(const std::string& prefix,
                                                     std::function<void()> changed) {
  return std::make_unique<handle>(shared_from_this(), entry{prefix, std::move(changed)});
}

std::set<std::string> watch_list::prefixes() const {
  const std::scoped_lock guard(mutex_);
  std::set<std::string> all;
  for (const entry& each : entries_) all.insert(each.prefix);
  return all;
}

void watch_list::notify(const std::optional<std::string>& key) const {
  const std::scoped_lock guard(mutex_);
  for (const entry& each : entries_) {
    if (!key || key->starts_with(each.prefix)) each.changed();
  }
}

result<store_entry> request_store::get(const std::string& key) {
  store_reply reply = call({.what = store_request::kind::get, .key = key});
  if (reply.failed) return std::move(*reply.failed);
  return std::move(reply.entries.at(0));
}

result<std::vector<store_entry>> request_store::list(const std::string& prefix) {
  store_reply reply = call({.what = store_request::kind::list, .key = prefix});
  if (reply.failed) return std::move(*reply.failed);
  return std::move(reply.entries);
}

result<revision> request_store::test_and_set(const std::string& key, revision expected,
                                             const std::optional<std::string>& value, lease_id lease) {
  return number_of(call({store_request::kind::test_and_set, key, expected, value, lease}));
}

result<lease_id> request_store::grant_lease(std::chrono::seconds lifetime) {
  return number_of(call({.what = store_request::kind::grant_lease, .lifetime = lifetime}));
}

result<> request_store::renew_lease(lease_id lease) {
  return outcome_of(call({.what = store_request::kind::renew_lease, .lease = lease}));
}

result<> request_store::revoke_lease(lease_id lease) {
  return outcome_of(call({.what = store_request::kind::revoke_lease, .lease = lease}));
}

}  // namespace meander
