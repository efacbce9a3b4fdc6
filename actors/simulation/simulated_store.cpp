#include "actors/simulation/simulated_store.hpp"

#include <utility>

namespace meander {
namespace {

class store_connection final : public store {
 public:
  store_connection(simulated_etcd& etcd, const simulated_process& from, timeline& time)
      : target_(etcd.contents()), etcd_(etcd), from_(from), time_(time) {}

  result<store_entry> get(const std::string& key) override {
    return call([&] { return target_.get(key); });
  }
  result<std::vector<store_entry>> list(const std::string& prefix) override {
    return call([&] { return target_.list(prefix); });
  }
  result<revision> test_and_set(const std::string& key, revision expected,
                                const std::optional<std::string>& value, lease_id lease) override {
    return call([&] { return target_.test_and_set(key, expected, value, lease); });
  }
  std::unique_ptr<watch_handle> watch(const std::string& prefix, std::function<void()> changed) override {
    return target_.watch(prefix, std::move(changed));
  }
  result<lease_id> grant_lease(std::chrono::seconds lifetime) override {
    return call([&] { return target_.grant_lease(lifetime); });
  }
  result<> renew_lease(lease_id lease) override {
    return call([&] { return target_.renew_lease(lease); });
  }
  result<> revoke_lease(lease_id lease) override {
    return call([&] { return target_.revoke_lease(lease); });
  }

 private:
  template <class Call>
  std::invoke_result_t<Call> call(const Call& make) {
    if (from_.has_ended()) return failure{failure::kind::unavailable, "the process has ended"};
    if (!etcd_.is_failing()) return make();
    if (time_.random().one_in(3)) (void)make();  // Only the answer is lost.
    return failure{failure::kind::unavailable, "the simulated store is out of reach"};
  }

  store& target_;
  const simulated_etcd& etcd_;
  const simulated_process& from_;
  timeline& time_;
};

}  // namespace

std::unique_ptr<store> connect_to(simulated_etcd& etcd, const simulated_process& from, timeline& time) {
  return std::make_unique<store_connection>(etcd, from, time);
}

}  // namespace meander
