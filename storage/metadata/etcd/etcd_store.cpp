#include <atomic>
#include <random>

#include "storage/metadata/etcd/client.hpp"
#include "storage/metadata/etcd/maintenance.hpp"
#include "storage/metadata/etcd/watch.hpp"
#include "storage/metadata/store.hpp"
#include "storage/metadata/store_rules.hpp"

namespace meander {
namespace {

std::uint64_t random_number() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>()(source);
}

/// Each stored value ends in a mark of the call that wrote it, by which a repeated call knows its own work.
class etcd_store final : public store {
 public:
  etcd_store(std::shared_ptr<etcd_client> client, std::string prefix)
      : client_(std::move(client)), prefix_(std::move(prefix)), maintenance_(client_) {}

  result<store_entry> get(const std::string& key) override {
    if (key.empty()) return no_such_key(key);
    const auto answer = client_->call(etcd_request::get(prefix_ + key));
    if (!answer) return answer.error();
    if (answer->reply.entries.empty()) return no_such_key(key);
    return unwrap(answer->reply.entries.front());
  }

  result<std::vector<store_entry>> list(const std::string& prefix) override {
    const auto answer = client_->call(etcd_request::list(prefix_ + prefix));
    if (!answer) return answer.error();
    std::vector<store_entry> entries;
    for (const auto& stored : answer->reply.entries) {
      auto entry = unwrap(stored);
      if (!entry) return entry.error();
      entries.push_back(std::move(*entry));
    }
    return entries;
  }

  result<revision> test_and_set(const std::string& key, revision expected,
                                const std::optional<std::string>& value, lease_id lease) override {
    if (const auto allowed = check_store_write(key, value); !allowed) return allowed.error();
    auto stored = value;
    if (stored) {
      *stored += key_part(next_mark_++);
      *stored += seal(key, *stored);
    }
    const auto answer = call_to_write(etcd_request::test_and_set(prefix_ + key, expected, stored, lease));
    if (!answer) return answer.failed_as(failure::kind::missing) ? lease_ended(lease) : answer.error();
    if (answer->reply.succeeded) return answer->reply.store_revision;

    const auto& found = answer->reply.entries;
    if (!found.empty() && found.front().value == stored) return found.front().modified;
    if (!answer->repeated)
      return changed_meanwhile(key, expected, found.empty() ? 0 : found.front().modified);
    return failure{failure::kind::unavailable, "etcd did not confirm a write, and " + printable_key(key) +
                                                   " has changed since: the write may have happened"};
  }

  std::unique_ptr<watch_handle> watch(const std::string& prefix, std::function<void()> changed) override {
    return std::make_unique<etcd_watch>(client_, prefix_ + prefix, std::move(changed));
  }

  result<lease_id> grant_lease(std::chrono::seconds lifetime) override {
    if (const auto allowed = check_lease_lifetime(lifetime); !allowed) return allowed.error();
    const auto answer = call_to_write(etcd_request::grant_lease(lifetime));
    if (!answer) return answer.error();
    return answer->reply.lease;
  }

  // For a lease that has ended etcd gives no error, but a lifetime of zero.
  result<> renew_lease(lease_id lease) override {
    const auto answer = client_->call(etcd_request::renew_lease(lease));
    if (!answer) return answer.error();
    if (answer->reply.lease_seconds <= 0) return lease_ended(lease);
    return {};
  }

  result<> revoke_lease(lease_id lease) override {
    const auto answer = client_->call(etcd_request::revoke_lease(lease));
    if (!answer && !answer.failed_as(failure::kind::missing)) return answer.error();
    return {};
  }

 private:
  result<etcd_client::answer> call_to_write(const etcd_request& request) {
    auto answer = client_->call(request);
    if (answer) maintenance_.note_write(request.body.size());
    if (answer || !exceeds_quota(answer.error()) || !maintenance_.recover()) return answer;
    answer = client_->call(request);
    if (answer) answer->repeated = true;
    return answer;
  }

  result<store_entry> unwrap(const store_entry& stored) const {
    auto key = stored.key.substr(std::min(prefix_.size(), stored.key.size()));
    const auto marked = unseal(key, stored.value);
    if (!marked) return marked.error();
    return store_entry{std::move(key), std::string(marked->substr(0, marked->size() - sizeof(std::uint64_t))),
                       stored.modified};
  }

  std::shared_ptr<etcd_client> client_;
  std::string prefix_;
  etcd_maintenance maintenance_;
  std::atomic<std::uint64_t> next_mark_ = random_number();
};

}  // namespace

result<std::unique_ptr<store>> open_etcd_store(const etcd_settings& settings) {
  if (settings.endpoints.empty()) return failure{failure::kind::invalid, "etcd needs at least one endpoint"};
  auto client = std::make_shared<etcd_client>(settings);
  for (std::size_t member = 0; member < client->members(); ++member) {
    if (const auto connection = client->connect(member); !connection) return connection.error();
  }
  return std::unique_ptr<store>(std::make_unique<etcd_store>(std::move(client), settings.prefix));
}

}  // namespace meander
