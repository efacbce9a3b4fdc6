#include "tests/sim/actors/broker/harness/overlay_world.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

namespace meander::test {
namespace {

using namespace std::chrono_literals;

struct crash_at_failpoint {};

/// A node's id ends in its index, and is otherwise random.
constexpr std::uint64_t id_spacing = 1024;
constexpr std::uint64_t simulated_cluster = 7;

}  // namespace

broker_machine::broker_machine(overlay_world& world, std::size_t index, broker_settings settings)
    : world_(world),
      index_(index),
      id_((world.random().below(UINT32_MAX) + 1) * id_spacing + index),
      name_("n" + std::to_string(index)),
      settings_(std::move(settings)),
      wrong_store_(world.time()) {}

void broker_machine::start() {
  start_with(world_.store_);
}

void broker_machine::start_astray() {
  start_with(wrong_store_);
}

void broker_machine::start_with(store& shared) {
  if (is_up()) return;
  data_.heal();
  auto stored = overlay::load_broker(data_);
  if (!stored) throw std::runtime_error(name_ + " does not start: " + stored.error().message);
  ++run_;
  mail_done_ = disk_done_ = store_done_ = world_.time().now();
  alarm_.reset();
  broker_ = std::make_unique<overlay::broker>(overlay::broker_info{id_, name_, world_.random().next() | 1},
                                              settings_, std::move(*stored), *this);
  store_caller_ = std::make_unique<overlay::store_caller>(
      shared, simulated_cluster, [this](overlay::broker_message content) {
        if (!loses_answer_ || !std::holds_alternative<overlay::store_answer>(content))
          send(id_, std::move(content));
      });
  send_members();
  for (std::size_t other = 0; other < world_.size(); ++other) world_.connect(index_, other);
}

void broker_machine::kill() {
  if (!is_up()) return;
  ++run_;
  armed_.reset();
  broker_.reset();
  store_caller_.reset();
  if (world_.is_store_embedded_ && index_ == 0) world_.store_.expire_leases(instant::max());
  for (std::size_t other = 0; other < world_.size(); ++other) world_.disconnect(index_, other);
}

write_batch broker_machine::copy_disk() {
  write_batch copy;
  copy.erase_range("a", "z");
  const auto scanned = data_.scan("a", "z", [&](std::string_view key, std::string_view value) {
    copy.put(std::string(key), std::string(value));
  });
  if (!scanned) throw std::runtime_error(scanned.error().message);
  return copy;
}

void broker_machine::restore_disk(const write_batch& copy) {
  data_.heal();
  if (const auto written = data_.write(copy, durability::synced); !written)
    throw std::runtime_error(written.error().message);
}

void broker_machine::stall(duration length) {
  mail_done_ = std::max(mail_done_, world_.time().now() + length);
}

void broker_machine::post(std::function<void(overlay::broker&)> call) {
  if (is_up()) enqueue(mail_done_, world_.jitter(10us), [this, call = std::move(call)] { handle(call); });
}

void broker_machine::deliver(node_id from, overlay::broker_message content) {
  if (const auto* call = std::get_if<overlay::store_call>(&content)) {
    return enqueue(store_done_, world_.jitter(100us), [this, call = *call] { serve(call); });
  }
  post([from, content = std::move(content)](overlay::broker& broker) mutable {
    broker.receive(from, content);
  });
}

void broker_machine::link_up(const broker_machine& peer) {
  post([&peer](overlay::broker& broker) { broker.link_up(peer.id(), peer.name()); });
}

void broker_machine::link_down(const broker_machine& peer) {
  post([&peer](overlay::broker& broker) { broker.link_down(peer.id()); });
}

void broker_machine::send_members() {
  std::map<node_id, std::string> members;
  for (const auto& each : world_.machines_) {
    if (!world_.forgotten_.contains(each->index())) members.emplace(each->id(), each->name());
  }
  post([members = std::move(members)](overlay::broker& broker) { broker.set_members(members); });
}

const clock& broker_machine::time() const {
  return world_.time();
}

void broker_machine::send(node_id to, overlay::broker_message content) {
  if (to == id_) return deliver(id_, std::move(content));
  world_.transmit(*this, to, content);
}

void broker_machine::use_disk(overlay::disk_task task) {
  enqueue(disk_done_, world_.jitter(500us), [this, task = std::move(task)] {
    post([outcome = overlay::perform(task, data_)](overlay::broker& broker) mutable {
      broker.receive(outcome);
    });
  });
}

void broker_machine::reach(failpoint point) {
  if (armed_ != point) return;
  ++world_.crashes_at[static_cast<std::size_t>(point)];
  throw crash_at_failpoint{};
}

void broker_machine::serve(const overlay::store_call& call) {
  const bool is_reached = world_.reaches_store(index_);
  const bool fails = !is_reached || world_.time().now() < world_.store_fails_until_;
  loses_answer_ = fails && call.what != overlay::store_call::kind::watch;
  if (!loses_answer_ || (is_reached && world_.random().one_in(2))) store_caller_->serve(call);
  if (!std::exchange(loses_answer_, false)) return;
  send(id_, overlay::store_answer{call.id, failure{failure::kind::unavailable, "it is out of reach"}});
}

void broker_machine::handle(const std::function<void(overlay::broker&)>& call) {
  std::optional<instant> next;
  try {
    call(*broker_);
    next = broker_->settle();
  } catch (const crash_at_failpoint&) {
    if (world_.trace) world_.trace(name_ + " crashes at its failpoint");
    return kill();
  }
  if (!next || (alarm_ && *alarm_ <= *next)) return;
  alarm_ = next;
  world_.time().after(*next - world_.time().now(), [this, run = run_, at = *next] {
    if (run != run_ || alarm_ != at) return;
    alarm_.reset();
    post([](overlay::broker&) {});
  });
}

void broker_machine::enqueue(instant& queue, duration takes, std::function<void()> act) {
  const instant now = world_.time().now();
  queue = std::max(queue, now + takes);
  world_.time().after(queue - now, [this, run = run_, act = std::move(act)] {
    if (run == run_) act();
  });
}

overlay_world::overlay_world(const world_settings& settings)
    : time_(settings.seed),
      is_store_embedded_(settings.embedded_store),
      wires_(settings.nodes * settings.nodes) {
  (void)store_.test_and_set(cluster_id_key, 0, encode(simulated_cluster));
  expire_leases();
  for (std::size_t index = 0; index < settings.nodes; ++index) {
    machines_.push_back(std::make_unique<broker_machine>(*this, index, settings.brokers));
  }
  for (const auto& each : machines_) each->start();
}

void overlay_world::run_for(duration span) {
  run_until([] { return false; }, span);
}

bool overlay_world::run_until(const std::function<bool()>& done, duration limit) {
  return time_.run_until(done, time_.now() + limit);
}

void overlay_world::cut(std::size_t first, std::size_t second) {
  wire_between(first, second).is_cut = true;
  disconnect(first, second);
}

void overlay_world::mend(std::size_t first, std::size_t second) {
  wire_between(first, second).is_cut = false;
  connect(first, second);
}

void overlay_world::forget(std::size_t index) {
  forgotten_.insert(index);
  for (const auto& each : machines_) each->send_members();
}

overlay_world::wire& overlay_world::wire_between(std::size_t first, std::size_t second) {
  return wires_[std::min(first, second) * size() + std::max(first, second)];
}

void overlay_world::connect(std::size_t first, std::size_t second) {
  if (first == second || !machine(first).is_up() || !machine(second).is_up()) return;
  time_.after(jitter(1ms), [this, first, second] {
    wire& link = wire_between(first, second);
    if (link.is_up || link.is_cut || !machine(first).is_up() || !machine(second).is_up()) return;
    link.is_up = true;
    machine(first).link_up(machine(second));
    machine(second).link_up(machine(first));
  });
}

void overlay_world::disconnect(std::size_t first, std::size_t second) {
  wire& link = wire_between(first, second);
  if (!std::exchange(link.is_up, false)) return;
  ++link.connection;
  machine(first).link_down(machine(second));
  machine(second).link_down(machine(first));
}

void overlay_world::transmit(const broker_machine& from, node_id to, const overlay::broker_message& content) {
  if (to % id_spacing >= size() || machine(to % id_spacing).id() != to) return;
  broker_machine& receiver = machine(to % id_spacing);
  wire& link = wire_between(from.index(), receiver.index());
  if (!link.is_up) return;
  ++messages_sent[content.index()];
  if (tap) tap(from.index(), receiver.index(), content);
  if (trace) trace(fmt::format("{} -> {}: kind {}", from.name(), receiver.name(), content.index()));
  const std::size_t way =
      (from.index() < receiver.index() ? 2 : 0) + static_cast<std::size_t>(lane_for(content));
  link.arrival[way] = std::max(link.arrival[way], time_.now() + jitter(200us));
  time_.after(link.arrival[way] - time_.now(),
              [&link, &receiver, sender = from.id(), connection = link.connection, bytes = encode(content)] {
                if (link.connection != connection) return;
                receiver.deliver(sender, std::move(*decode<overlay::broker_message>(bytes)));
              });
}

bool overlay_world::reaches_store(std::size_t index) {
  return !is_store_embedded_ || index == 0 || wire_between(0, index).is_up;
}

void overlay_world::expire_leases() {
  store_.expire_leases(time_.now());
  time_.after(500ms, [this] { expire_leases(); });
}

duration overlay_world::jitter(duration usual) {
  return random().between(usual / 10, usual * (random().one_in(50) ? 100 : 2));
}

}  // namespace meander::test
