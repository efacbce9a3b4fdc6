#include "actors/runtime/net/simulated/simulated_network.hpp"

#include "actors/runtime/net/simulated/simulated_world.hpp"

namespace meander {
namespace {

class simulated_network final : public network {
 public:
  simulated_network(std::shared_ptr<simulated_world> world, const node_info& info)
      : world_(std::move(world)), self_(world_->add(info)) {}

  ~simulated_network() override { world_->remove(self_, true); }

  std::string address() const override { return self_->info.address; }

  void start(network_listener& listener) override {
    if (self_->dead) return;
    self_->listener = &listener;
    world_->resume_dialling();
  }

  void connect(const std::string& address) override {
    if (!self_->dead && self_->targets.try_emplace(address).second) world_->resume_dialling();
  }

  void stop_connecting(const std::string& address) override {
    self_->targets.erase(address);
    self_->filter.forget(address);
  }

  void send(node_id peer, lane priority, std::string frame) override {
    world_->send(*self_, peer, priority, std::move(frame));
  }

  void join_cluster(std::uint64_t cluster) override { world_->join_cluster(*self_, cluster); }

 private:
  std::shared_ptr<simulated_world> world_;
  simulated_world::node_ptr self_;
};

}  // namespace

simulated_hub::simulated_hub(std::uint64_t seed, const clock& time, schedule_function schedule,
                             simulated_link_settings settings)
    : world_(std::make_shared<simulated_world>(seed, time, std::move(schedule), settings)) {
  invariant(settings.least_latency <= settings.most_latency, "the latencies make a range");
  invariant(settings.heartbeat_interval < settings.heartbeat_timeout, "heartbeats come before the timeout");
}

simulated_hub::~simulated_hub() {
  world_->stop();
}

std::unique_ptr<network> simulated_hub::open(const node_info& info) {
  return std::make_unique<simulated_network>(world_, info);
}

void simulated_hub::partition(const std::string& from, const std::string& to) {
  world_->route_between(from, to).blocked = true;
  world_->review();
}

void simulated_hub::delay(const std::string& from, const std::string& to, duration added,
                          std::uint64_t bytes_per_second) {
  auto& way = world_->route_between(from, to);
  way.added = added;
  way.bytes_per_second = bytes_per_second;
}

void simulated_hub::heal(const std::string& from, const std::string& to) {
  world_->route_between(from, to) = {};
  world_->review();
}

void simulated_hub::heal() {
  world_->heal_routes();
  world_->review();
}

void simulated_hub::reset(const std::string& one, const std::string& other) {
  world_->break_between(one, other, true);
}

void simulated_hub::half_open(const std::string& aware, const std::string& unaware) {
  world_->break_between(aware, unaware, false);
}

void simulated_hub::pause(const std::string& address) {
  if (const auto node = world_->at(address)) node->paused = true;
  world_->review();
}

void simulated_hub::resume(const std::string& address) {
  if (const auto node = world_->at(address)) node->paused = false;
  world_->review();
}

void simulated_hub::power_off(const std::string& address) {
  if (const auto node = world_->at(address)) world_->remove(node, false);
}

}  // namespace meander
