#include "actors/simulation/simulated_cluster.hpp"

#include <algorithm>
#include <utility>

namespace meander {
namespace {

simulated_link_settings links_for(const simulation_settings& settings) {
  return {.heartbeat_interval = settings.heartbeat_timeout / 4,
          .heartbeat_timeout = settings.heartbeat_timeout};
}

}  // namespace

simulated_cluster::simulated_cluster(const simulation_settings& settings,
                                     std::shared_ptr<const installed_types> installed)
    : time_(settings.seed),
      hub_(
          time_.random().next(), time_,
          [this](duration delay, std::function<void()> event) { time_.after(delay, std::move(event)); },
          links_for(settings)),
      world_{time_, hub_, nullptr, shared_files_, std::move(installed)} {
  if (!settings.embedded_store) world_.etcd = &etcd_.emplace(time_);
  world_.cores = settings.cores;
  (void)shared_files_.make_folders(shared_folder);
  for (std::size_t index = 0; index < settings.nodes; ++index) {
    node_settings node{.name = "n" + std::to_string(index + 1),
                       .file_roots = std::vector<std::string>{"/"},
                       .heartbeat_timeout = settings.heartbeat_timeout,
                       .monitor_interval = settings.monitor_interval,
                       .bounds = settings.bounds};
    if (settings.labels.contains(node.name)) node.labels = settings.labels.at(node.name);
    if (settings.embedded_store && index > 0) node.join = machines_.front()->address();
    machines_.push_back(std::make_unique<simulated_machine>(world_, std::move(node)));
    machines_.back()->start();
  }
}

simulated_cluster::~simulated_cluster() {
  for (const auto& each : machines_) each->retire();
  time_.settle();
}

result<submit_receipt> simulated_cluster::submit(const job_description& job, const submit_options& how) {
  contact_ = 0;
  return request_client::submit(job, how);
}

void simulated_cluster::run_for(duration span) {
  time_.run_until([] { return false; }, time_.now() + span);
}

std::optional<cluster_status> simulated_cluster::await(
    const std::function<bool(const cluster_status&)>& wanted, duration limit) {
  using namespace std::chrono_literals;
  const instant start = time_.now();
  while (time_.now() < start + limit) {
    if (auto shown = status(); shown && wanted(*shown)) return std::move(*shown);
    run_for(std::clamp<duration>((time_.now() - start) / 4, 5ms, 500ms));
  }
  return std::nullopt;
}

bool simulated_cluster::await_nodes(duration limit) {
  const auto all_are_up = [&](const cluster_status& shown) {
    // The controller knows of a node a moment before the node knows that it is a member.
    const auto has_joined = [](const auto& each) {
      return each->running() != nullptr && each->running()->notices().joined;
    };
    return std::ranges::count_if(shown.nodes, &node_status::up) == std::ssize(machines_) &&
           std::ranges::all_of(machines_, has_joined);
  };
  return await(all_are_up, limit).has_value();
}

std::optional<job_status> simulated_cluster::run_to_end(const std::string& job, duration limit) {
  const auto shown = await(
      [&](const cluster_status& now) { return now.job(job) != nullptr && has_ended(now.job(job)->state); },
      limit);
  return shown ? std::optional(*shown->job(job)) : std::nullopt;
}

simulated_machine* simulated_cluster::machine(const std::string& name) const {
  for (const auto& each : machines_) {
    if (each->name() == name) return each.get();
  }
  return nullptr;
}

result<msg::reply> simulated_cluster::ask(const request_maker& make) {
  node* through = nullptr;
  for (std::size_t tried = 0; tried < machines_.size() && through == nullptr; ++tried) {
    if (!machines_[contact_]->is_paused()) through = machines_[contact_]->running();
    if (through == nullptr) contact_ = (contact_ + 1) % machines_.size();
  }
  if (through == nullptr) return failure{failure::kind::unavailable, "no node is running"};
  auto request = make(*through);
  if (!request) return request.error();

  std::optional<msg::reply> answer;
  const address client =
      through->ask(std::move(*request), [&](msg::reply reply) { answer = std::move(reply); });
  time_.run_until([&] { return answer.has_value(); }, time_.now() + std::chrono::milliseconds(200));
  through->router().retire(client);
  if (answer && !answer->failed) return std::move(*answer);
  const failure cause =
      answer ? *answer->failed : failure{failure::kind::unavailable, "no answer came in time"};
  if (cause.what == failure::kind::unavailable) contact_ = (contact_ + 1) % machines_.size();
  return cause;
}

}  // namespace meander
