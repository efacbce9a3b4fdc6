#include "tests/sim/actors/broker/harness/broker_cluster.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "actors/broker/broker_actors.hpp"
#include "actors/broker/client/port_channel.hpp"
#include "actors/control/node/node_codec.hpp"
#include "actors/runtime/restarter.hpp"
#include "actors/runtime/roster.hpp"

namespace meander::test {
namespace {

using namespace std::chrono_literals;

/// A node's id ends in its index, and is otherwise random.
constexpr std::uint64_t id_spacing = 1024;
constexpr std::uint64_t cluster_id = 7;
constexpr const char* injected_defect = "an injected defect";

/// A store in another node.
class store_over_link final : public store {
 public:
  store_over_link(std::unique_ptr<store> target, std::function<bool()> is_linked)
      : target_(std::move(target)), is_linked_(std::move(is_linked)) {}

  result<store_entry> get(const std::string& key) override { return is_linked_() ? target_->get(key) : cut_; }
  result<std::vector<store_entry>> list(const std::string& prefix) override {
    return is_linked_() ? target_->list(prefix) : cut_;
  }
  result<revision> test_and_set(const std::string& key, revision expected,
                                const std::optional<std::string>& value, lease_id lease) override {
    return is_linked_() ? target_->test_and_set(key, expected, value, lease) : cut_;
  }
  std::unique_ptr<watch_handle> watch(const std::string& prefix, std::function<void()> changed) override {
    return target_->watch(prefix, std::move(changed));
  }
  result<lease_id> grant_lease(std::chrono::seconds lifetime) override {
    return is_linked_() ? target_->grant_lease(lifetime) : cut_;
  }
  result<> renew_lease(lease_id lease) override { return is_linked_() ? target_->renew_lease(lease) : cut_; }
  result<> revoke_lease(lease_id lease) override {
    return is_linked_() ? target_->revoke_lease(lease) : cut_;
  }

 private:
  std::unique_ptr<store> target_;
  std::function<bool()> is_linked_;
  failure cut_{failure::kind::unavailable, "it is out of reach"};
};

}  // namespace

broker_machine::broker_machine(broker_cluster& cluster, std::size_t index)
    : cluster_(cluster),
      index_(index),
      info_{.id = (cluster.random().below(UINT32_MAX) + 1) * id_spacing + index,
            .name = fmt::format("n{}", index),
            .address = fmt::format("n{}:7400", index),
            .cluster = cluster_id} {}

void broker_machine::start() {
  start_with(cluster_.etcd_);
}

void broker_machine::start_astray() {
  start_with(cluster_.wrong_etcd_);
}

void broker_machine::start_with(simulated_etcd& etcd) {
  if (is_up()) return;
  data_.heal();
  timeline& time = cluster_.time_;
  info_.boot = time.random().next() | 1;
  node_run& next = runs_.emplace_back(time, std::bind_front(&broker_machine::crash, this));
  // So that crashes find calls to the disk and the store under way.
  next.process.set_slowness(time.random().pick(std::array{0us, 100us, 1000us}), {});
  next.connection = connect_to(etcd, next.process, time);
  if (cluster_.settings_.embedded_store && index_ != 0) {
    next.connection = std::make_unique<store_over_link>(
        std::move(next.connection),
        [&next, first = cluster_.machine(0).id()] { return next.peers.contains(first); });
  }
  next.links = cluster_.hub_->open(info_);
  next.router = std::make_shared<message_router>(info_, next.process, next.links.get(), node_codec, time,
                                                 next.crash_points);
  router().open_box({id(), role::agent}, std::bind_front(&broker_machine::follow_links, this));
  const auto started = start_broker(router(), info_, cluster_.settings_.brokers, {data_, *next.connection});
  if (!started) throw std::runtime_error(name() + " does not start: " + started.error().message);
  call_broker(router(), [&next](const overlay::broker& broker) { next.broker = &broker; });
  send_roster();
  for (std::size_t other = 0; other < cluster_.size(); ++other) cluster_.dial(index_, other);
  next.links->start(router());
}

void broker_machine::kill() {
  if (!is_up()) return;
  runs_.back().process.end();
  router().close();
  runs_.back().links.reset();
  data_.process_crash();
  if (cluster_.settings_.embedded_store && index_ == 0) cluster_.shared_store().expire_leases(instant::max());
}

void broker_machine::break_broker() {
  node_run& current = runs_.back();
  if (current.broker == nullptr || current.defects == restarter::most_restarts) return;
  ++current.defects;
  ++defects_;
  current.broker = nullptr;
  call_broker(router(), [](const overlay::broker&) { throw std::logic_error(injected_defect); });
  call_broker(router(), [&current](const overlay::broker& broker) { current.broker = &broker; });
}

void broker_machine::stall(duration length) {
  timeline& time = cluster_.time_;
  node_run& stalled = runs_.back();
  stalled.stalled_until = std::max(stalled.stalled_until, time.now() + length);
  stalled.process.set_paused(true);
  time.after(length, [&time, &stalled] { stalled.process.set_paused(time.now() < stalled.stalled_until); });
}

void broker_machine::crash_at(std::optional<failpoint> point) {
  runs_.back().crash_points.disarm_all();
  if (point) runs_.back().crash_points.arm(*point);
}

void broker_machine::deliver(node_id from, std::string bytes) const {
  router().send({{from, role::broker}, {id(), role::broker}, msg::brokered{std::move(bytes)}});
}

// It dials only while a link is missing, since the hub looks at every standing dial whenever a link closes.
void broker_machine::follow_links(const envelope& letter) {
  node_run& current = runs_.back();
  if (const auto* news = letter.content.get_if<msg::link_up>()) {
    current.peers.insert(news->peer.id);
    current.links->stop_connecting(news->peer.address);
  }
  if (const auto* news = letter.content.get_if<msg::link_down>()) {
    current.peers.erase(news->peer);
    cluster_.dial(index_, news->peer % id_spacing);
  }
}

void broker_machine::send_roster() const {
  msg::roster roster;
  for (const broker_machine& each : cluster_.machines_) {
    if (!cluster_.forgotten_.contains(each.index_)) roster.members.push_back(each.info_);
  }
  router().send({{id(), role::agent}, {id(), role::broker}, std::move(roster)});
}

void broker_machine::crash(failpoint point) {
  ++cluster_.crashes_at[static_cast<std::size_t>(point)];
  if (cluster_.trace) cluster_.trace(name() + " crashes at its failpoint");
  kill();
  throw simulated_crash{};
}

broker_cluster::broker_cluster(broker_cluster_settings settings) : settings_(std::move(settings)) {
  (void)shared_store().test_and_set(cluster_id_key, 0, encode(cluster_id));
  time_.observe(std::bind_front(&broker_cluster::overhear, this));
  for (std::size_t index = 0; index < settings_.nodes; ++index) machines_.emplace_back(*this, index);
  for (broker_machine& each : machines_) each.start();
}

broker_cluster::~broker_cluster() {
  hub_.reset();  // First, or it would work out the news of each end for all the others.
  for (broker_machine& each : machines_) each.kill();
  time_.settle();
}

void broker_cluster::run_for(duration span) {
  run_until([] { return false; }, span);
}

bool broker_cluster::run_until(const std::function<bool()>& done, duration limit) {
  const bool is_done = time_.run_until(done, time_.now() + limit);
  for (const broker_machine& each : machines_) {
    for (const auto& run : each.runs_) {
      const auto first = run.router->first_failure();
      const bool is_meant = first && first->message.find(injected_defect) != std::string::npos;
      if (const auto death = is_meant ? run.router->death() : first)
        throw std::runtime_error(each.name() + ": " + death->message);
    }
  }
  return is_done;
}

void broker_cluster::cut(std::size_t first, std::size_t second) {
  for (const auto& [from, to] : {std::pair(first, second), std::pair(second, first)}) {
    cuts_.emplace(from, to);
    if (machine(from).is_up()) machine(from).runs_.back().links->stop_connecting(machine(to).info_.address);
  }
  hub_->reset(machine(first).info_.address, machine(second).info_.address);
}

void broker_cluster::mend(std::size_t first, std::size_t second) {
  cuts_.erase({first, second});
  cuts_.erase({second, first});
  dial(first, second);
}

void broker_cluster::forget(std::size_t index) {
  forgotten_.insert(index);
  for (const broker_machine& each : machines_) each.send_roster();
}

// One that is down will dial when it starts.
void broker_cluster::dial(std::size_t from, std::size_t to) {
  if (from == to || !machine(from).is_up() || !machine(to).is_up() || cuts_.contains({from, to})) return;
  machine(from).runs_.back().links->connect(machine(to).info_.address);
}

void broker_cluster::overhear(const envelope& letter) const {
  const auto* brokered = letter.content.get_if<msg::brokered>();
  if ((!tap && !trace) || brokered == nullptr || letter.from.node == letter.to.node) return;
  const auto content = decode<overlay::broker_message>(brokered->bytes);
  if (!content) return;
  const std::size_t from = letter.from.node % id_spacing;
  const std::size_t to = letter.to.node % id_spacing;
  if (tap) tap(from, to, *content);
  if (trace) trace(fmt::format("n{} -> n{}: kind {}", from, to, content->index()));
}

}  // namespace meander::test
