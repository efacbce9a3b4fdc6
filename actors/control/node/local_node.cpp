#include "actors/control/node/local_node.hpp"

#include <fmt/core.h>

#include <condition_variable>
#include <future>
#include <mutex>
#include <random>
#include <thread>
#include <utility>

#include "actors/broker/client/broker_port.hpp"
#include "actors/control/node/request_client.hpp"
#include "actors/stream/job/replica_role.hpp"
#include "actors/stream/task/task_messages.hpp"
#include "storage/kv/rocks/divided_database.hpp"
#include "storage/kv/stored_form.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

constexpr auto reply_patience = 5s;
/// A new node takes a moment to found or join its cluster, which its first client should not notice.
constexpr auto start_up_patience = 3s;
constexpr std::uint64_t tap_budget_bytes = std::uint64_t{1} << 20;

std::uint64_t random_boot() {
  std::random_device entropy;
  return (std::uint64_t{entropy()} << 32 | entropy()) | 1;
}

/// Checkpoints are written apart from the origin logs and the message logs, which steps wait for.
result<std::unique_ptr<database>> open_node_database(disk& files, const std::string& folder) {
  const auto is_checkpoint = [](std::string_view key) { return key.starts_with('c'); };
  // Cancelling a job writes to the store and the node's own records, but to no log.
  const auto is_essential = [](std::string_view key) {
    return !key.starts_with('l') && !key.starts_with("bl");
  };
  auto data = open_divided_database(files, folder, is_checkpoint, is_essential);
  if (!data.failed_as(failure::kind::damaged)) return data;
  return failure{
      failure::kind::damaged,
      fmt::format("{}. Nothing was deleted. Keep {} as it is; \"A damaged folder\" in the manual's "
                  "page on deploying says how to go on",
                  data.error().message, folder)};
}

/// What tasks have shown to a tap, until the client's thread fetches it.
class tap_buffer {
 public:
  void add(const msg::tapped& shown) {
    const std::lock_guard lock(mutex_);
    gathered_.lines += shown.lines;
    gathered_.skipped += shown.skipped;
    if (!shown.lines.empty()) arrived_.notify_one();
  }

  msg::tapped take(duration patience) {
    std::unique_lock lock(mutex_);
    arrived_.wait_for(lock, patience, [&] { return !gathered_.lines.empty(); });
    return std::exchange(gathered_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  msg::tapped gathered_;
};

class threaded_node final : public request_client<local_node> {
 public:
  ~threaded_node() override {
    if (node_) node_->close();
    host_.reset();
    if (node_) node_->disconnect();
  }

  result<> start(node_settings settings, installed_types types, local_machine machine);

  result<> tap(const std::string& job, const std::string& component, const tap_reader& reader) override;
  bool await_end(const std::string& job, duration patience, const std::stop_token& stop) override {
    return node_->await_end(job, patience, stop);
  }
  broker_port broker() const override { return broker_port(node_->router()); }
  std::vector<std::string> replica_of() const override;
  bool joined() const override { return node_->notices().joined; }
  std::optional<failure> fatal() const override { return node_->notices().fatal; }

 private:
  result<msg::reply> ask(const request_maker& make) override;
  void pause(duration span) override { std::this_thread::sleep_for(span); }

  failpoints no_crash_points_;
  std::unique_ptr<database> data_;
  std::unique_ptr<store> store_;
  std::unique_ptr<actor_host> host_;
  std::unique_ptr<node> node_;
  instant started_at_ = system_clock().now();
};

result<> threaded_node::start(node_settings settings, installed_types types, local_machine machine) {
  auto data = open_node_database(*machine.files, machine.data_folder);
  if (!data) return data.error();
  data_ = std::move(*data);
  if (machine.show_database) machine.show_database(*data_);
  if (machine.etcd) {
    auto opened = open_etcd_store(*machine.etcd);
    if (!opened) return opened.error();
    store_ = std::move(*opened);
  }
  host_ = make_threaded_host();
  auto started =
      node::start(std::move(settings), std::make_shared<const installed_types>(std::move(types)),
                  {.host = *host_,
                   .time = system_clock(),
                   .files = *machine.files,
                   .data = *data_,
                   .outside_store = store_.get(),
                   .open_network = std::move(machine.open_network),
                   .crash_points = machine.crash_points != nullptr ? *machine.crash_points : no_crash_points_,
                   .boot = random_boot(),
                   .gauge = system_gauge(machine.data_folder)});
  if (!started) return started.error();
  node_ = std::move(*started);
  started_at_ = system_clock().now();
  return {};
}

result<msg::reply> threaded_node::ask(const request_maker& make) {
  auto request = make(*node_);
  if (!request) return request.error();
  while (system_clock().now() < started_at_ + start_up_patience && !joined() && !fatal()) {
    std::this_thread::sleep_for(1ms);
  }
  if (auto cause = fatal()) return std::move(*cause);
  const auto promise = std::make_shared<std::promise<msg::reply>>();
  auto answer = promise->get_future();
  const address client =
      node_->ask(std::move(*request), [promise](msg::reply reply) { promise->set_value(std::move(reply)); });
  const bool answered = answer.wait_for(reply_patience) == std::future_status::ready;
  node_->router().retire(client);
  if (!answered) return failure{failure::kind::unavailable, "the controller did not answer in time"};
  msg::reply reply = answer.get();
  if (reply.failed) return std::move(*reply.failed);
  return reply;
}

std::vector<std::string> threaded_node::replica_of() const {
  std::vector<std::string> jobs;
  for (const auto& [name, plan] : node_->notices().plans) {
    if (is_only_replica(*plan, node_->router().node())) jobs.push_back(name);
  }
  return jobs;
}

result<> threaded_node::tap(const std::string& job, const std::string& component, const tap_reader& reader) {
  const auto cluster = status();
  if (!cluster) return cluster.error();
  const job_status* shown = cluster->job(job);
  if (shown == nullptr) return failure{failure::kind::missing, fmt::format("there is no job '{}'", job)};
  std::vector<std::string> names;
  for (const component_status& each : shown->components) names.push_back(each.name);
  if (std::find(names.begin(), names.end(), component) == names.end()) {
    return failure{failure::kind::missing, fmt::format("job '{}' has no component '{}'; {}", job, component,
                                                       suggest(component, names))};
  }
  if (has_ended(shown->state))
    return failure{failure::kind::conflict, fmt::format("job '{}' is not running", job)};

  message_router& router = node_->router();
  const address client{router.node(), role::client, {}, router.new_instance()};
  const auto buffer = std::make_shared<tap_buffer>();
  router.open_box(client, [buffer](const envelope& letter) {
    if (const auto* lines = letter.content.get_if<msg::tapped>()) buffer->add(*lines);
  });
  bool was_planned = false;  // This node's plan may lag behind the status.
  bool is_removed = false;
  for (bool goes_on = true; goes_on;) {
    const auto plans = node_->notices().plans;
    const auto plan = plans.find(job);
    goes_on = plan != plans.end() && plan->second->active();
    if (goes_on) {
      bool is_planned = false;
      for_each_task(*plan->second,
                    [&](const task_id& id, const component_plan& owner, const task_plan& task) {
                      if (owner.name != component) return;
                      is_planned = true;
                      if (!task.standby && (&task - owner.tasks.data()) % owner.copies == 0)
                        router.send({client, {task.node, role::task, id}, msg::tap{tap_budget_bytes}});
                    });
      is_removed = std::exchange(was_planned, is_planned) && !is_planned;
    }
    const msg::tapped gathered = buffer->take(100ms);
    goes_on = reader(gathered.lines, gathered.skipped) && goes_on && !is_removed;
  }
  router.retire(client);
  if (is_removed)
    return failure{failure::kind::missing, fmt::format("component '{}' was removed", component)};
  return {};
}

}  // namespace

result<std::unique_ptr<local_node>> local_node::open(node_settings settings, installed_types types,
                                                     local_machine machine) {
  auto made = std::make_unique<threaded_node>();
  if (auto started = made->start(std::move(settings), std::move(types), std::move(machine)); !started) {
    return started.error();
  }
  return std::unique_ptr<local_node>(std::move(made));
}

}  // namespace meander
