#include "actors/control/controller/elector.hpp"

#include <fmt/core.h>

#include <utility>

#include "storage/base/codec.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

/// The shortest that etcd grants with its default election timeout.
constexpr std::chrono::seconds lease_lifetime = 2s;
constexpr duration round_interval = 500ms;
/// Between reads of the key, while the watch reports nothing.
constexpr duration look_interval = 10 * round_interval;

}  // namespace

elector::elector(message_router& router, store& shared, node_info self, std::uint64_t cluster)
    : actor(router, {router.node(), role::elector}),
      store_(shared),
      info_(std::move(self)),
      own_cluster_(cluster) {}

void elector::receive(const address& /*from*/, message& content) {
  if (content.is<msg::stop>()) {
    watch_.reset();
    return resign();
  }
  const msg::election before = outcome_;
  dispatch<interface_of<role::elector>>(
      content,
      [&](const msg::start&) {
        watch_ = store_.watch(key, [this] { tell<role::elector>(msg::store_changed{}); });
      },
      [&](const msg::store_changed&) { next_look_ = next_round_ = now(); },
      [&](const msg::resign&) {
        resign();
        abstain_until_ = now() + lease_lifetime;
      });
  if (now() >= next_round_) {
    result<> round = identify_cluster();
    if (round) round = campaign();
    outcome_.failed = round ? std::nullopt : std::optional(round.error());
    // The watch tells the others when the lease has ended.
    const bool at_ease = round && outcome_.won_at == 0 && !outcome_.controller_address.empty();
    next_round_ = now() + (at_ease ? look_interval : round_interval);
  }
  wake_at(next_round_);
  if (outcome_ == before) return;
  if (outcome_.won_at != 0 && before.won_at == 0) reach(failpoint::controller_elected);
  tell<role::agent>(outcome_);
  tell<role::controller>(outcome_);
}

result<> elector::identify_cluster() {
  while (outcome_.cluster == 0) {
    const auto stored = store_.get(cluster_id_key);
    if (stored.failed_as(failure::kind::missing) && own_cluster_ == 0) {
      const auto founded = store_.test_and_set(cluster_id_key, 0, encode(info_.boot));
      if (!founded && !founded.failed_as(failure::kind::conflict)) return founded.error();
      continue;
    }
    if (!stored && !stored.failed_as(failure::kind::missing)) return stored.error();
    const auto id = stored ? decode<std::uint64_t>(stored->value) : result<std::uint64_t>(0);
    if (!id) return id.error();
    if (own_cluster_ != 0 && *id != own_cluster_) {
      return failure{failure::kind::conflict,
                     fmt::format("the data folder belongs to another cluster than this store does; give the "
                                 "node the --join or --etcd that it had before{}",
                                 stored ? "" : ". To move the cluster's store here, add --move-to-etcd")};
    }
    outcome_.cluster = *id;
  }
  return {};
}

result<> elector::campaign() {
  if (lease_ != 0) {
    auto renewed = store_.renew_lease(lease_);
    if (renewed.failed_as(failure::kind::unavailable)) return renewed;
    if (!renewed) lease_ = 0;
  }
  if (outcome_.won_at != 0 && lease_ != 0 && now() < next_look_) return {};
  const auto stored = store_.get(key);
  if (!stored && !stored.failed_as(failure::kind::missing)) return stored.error();
  next_look_ = now() + look_interval;
  const auto current = stored ? decode<holder>(stored->value) : holder{};
  if (!current) return current.error();

  const bool is_ours = current->boot == info_.boot && lease_ != 0;
  outcome_.won_at = is_ours ? stored->modified : 0;
  // There is no need to wait for the lease of this node's own earlier run.
  const bool is_vacant = !stored || current->node == info_.id;
  outcome_.controller_address = is_vacant ? "" : current->address;
  if (is_ours || !is_vacant || now() < abstain_until_) return {};

  if (lease_ == 0) {
    const auto granted = store_.grant_lease(lease_lifetime);
    if (!granted) return granted.error();
    lease_ = *granted;
  }
  const auto won = store_.test_and_set(key, stored ? stored->modified : 0,
                                       encode(holder{info_.id, info_.boot, info_.address}), lease_);
  if (won) outcome_.won_at = *won;
  // Losing the race, or the lease on the way, is settled by the next round.
  if (won || won.failed_as(failure::kind::conflict) || won.failed_as(failure::kind::missing)) return {};
  return won.error();
}

void elector::resign() {
  // If the store cannot be reached, the lease runs out by itself.
  if (lease_ != 0 && !outcome_.failed) (void)store_.revoke_lease(lease_);
  lease_ = 0;
  outcome_.won_at = 0;
}

}  // namespace meander
