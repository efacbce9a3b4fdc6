#include <algorithm>
#include <atomic>

#include "storage/metadata/request_store.hpp"

namespace meander {
namespace {

class moving_store final : public store {
 public:
  moving_store(request_store& source, store& target, std::string last_key)
      : source_(source), target_(target), last_key_(std::move(last_key)) {}

  result<store_entry> get(const std::string& key) override {
    return once_moved([&] { return target_.get(key); });
  }
  result<std::vector<store_entry>> list(const std::string& prefix) override {
    return once_moved([&] { return target_.list(prefix); });
  }
  result<revision> test_and_set(const std::string& key, revision expected,
                                const std::optional<std::string>& value, lease_id lease) override {
    return once_moved([&] { return target_.test_and_set(key, expected, value, lease); });
  }
  std::unique_ptr<watch_handle> watch(const std::string& prefix, std::function<void()> changed) override {
    return target_.watch(prefix, std::move(changed));
  }
  result<lease_id> grant_lease(std::chrono::seconds lifetime) override {
    return once_moved([&] { return target_.grant_lease(lifetime); });
  }
  result<> renew_lease(lease_id lease) override {
    return once_moved([&] { return target_.renew_lease(lease); });
  }
  result<> revoke_lease(lease_id lease) override {
    return once_moved([&] { return target_.revoke_lease(lease); });
  }

 private:
  template <class Call>
  std::invoke_result_t<Call> once_moved(const Call& make) {
    if (const auto moved = move(); !moved) return moved.error();
    return make();
  }

  result<> move() {
    if (auto looked = look(); !looked || is_moved_) return looked;
    store_reply frozen = source_.call({.what = store_request::kind::freeze});
    if (frozen.failed)
      return failure{failure::kind::unavailable, "it cannot be moved to etcd yet: " + frozen.failed->message};
    std::stable_partition(frozen.entries.begin(), frozen.entries.end(),
                          [&](const store_entry& each) { return each.key != last_key_; });
    for (const store_entry& each : frozen.entries) {
      if (auto copied = copy(each); !copied || is_moved_) return copied;
    }
    return {};
  }

  result<> look() {
    if (is_moved_) return {};
    const auto last = target_.get(last_key_);
    if (last) is_moved_ = true;
    return last || last.failed_as(failure::kind::missing) ? result<>() : last.error();
  }

  // The key's revision is read before the look, so what was written after another node's move stays.
  result<> copy(const store_entry& entry) {
    while (true) {
      const auto there = target_.get(entry.key);
      if (!there && !there.failed_as(failure::kind::missing)) return there.error();
      if (auto looked = look(); !looked || is_moved_) return looked;
      if (there && there->value == entry.value) return {};
      const auto written = target_.test_and_set(entry.key, there ? there->modified : 0, entry.value);
      if (!written.failed_as(failure::kind::conflict)) return written ? result<>() : written.error();
    }
  }

  request_store& source_;
  store& target_;
  std::string last_key_;
  std::atomic<bool> is_moved_ = false;
};

}  // namespace

std::unique_ptr<store> open_moving_store(request_store& source, store& target, std::string last_key) {
  return std::make_unique<moving_store>(source, target, std::move(last_key));
}

}  // namespace meander
