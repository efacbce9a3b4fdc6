#include "actors/control/node/node.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <meander/error.hpp>

#include "actors/broker/broker_actors.hpp"
#include "actors/broker/client/gateway.hpp"
#include "actors/control/adaptation/policy_admission.hpp"
#include "actors/control/controller/controller.hpp"
#include "actors/control/controller/elector.hpp"
#include "actors/control/controller/job_store.hpp"
#include "actors/control/monitor/monitor.hpp"
#include "actors/control/monitor/supervisor.hpp"
#include "actors/control/node/node_codec.hpp"
#include "actors/control/node/plan_store.hpp"
#include "actors/control/node/spawn_task.hpp"
#include "actors/control/outline.hpp"
#include "actors/control/unseen_fields.hpp"
#include "actors/engine/plan/policy_entry.hpp"
#include "actors/engine/plan/record_check.hpp"
#include "actors/runtime/restarter.hpp"
#include "actors/stream/checkpoint/checkpoint_replica.hpp"
#include "actors/stream/exchange/message_log.hpp"
#include "actors/stream/log/log_replica.hpp"

namespace meander {
namespace {

file_access access_of(const node_settings& settings) {
  return settings.file_roots ? file_access{.roots = *settings.file_roots} : file_access::everything();
}

/// The plug-ins that the job names, and those whose types it uses.
result<std::map<std::string, std::uint64_t>> plugins_used(const job_graph& graph,
                                                          const installed_types& installed) {
  std::vector<std::string> names = graph.plugins;
  for (const graph_component& component : graph.components) {
    const auto from = installed.plugin_of_type.find(component.type);
    if (from != installed.plugin_of_type.end()) names.push_back(from->second);
  }
  std::map<std::string, std::uint64_t> used;
  for (const std::string& name : names) {
    const auto found = installed.plugins.find(name);
    if (found == installed.plugins.end()) {
      return failure{failure::kind::invalid, fmt::format("this node has no plug-in '{}'", name)};
    }
    used.insert(*found);
  }
  return used;
}

cluster_status counters_in(const cluster_status& shown) {
  cluster_status counters;
  for (const job_status& job : shown.jobs) {
    if (!has_ended(job.state))
      counters.jobs.push_back({.name = job.name, .components = job.components, .run = job.run});
  }
  return counters;
}

/// From the disk, since a node that has just started has yet to hear of the job.
std::optional<job_record> last_plan_of(const std::string& name, database& data) {
  std::optional<job_record> last;
  msg::state_report stored = plan_store::load(data);
  for (job_record& plan : stored.jobs) {
    if (plan.name == name && (!last || plan.incarnation > last->incarnation)) last = std::move(plan);
  }
  return last;
}

bool is_elsewhere(const component_plan& component, const std::string& node) {
  return component.pinned && !component.homes.empty() && component.homes.front() != node;
}

/// `placed` is the job itself, or the one that it resumes, whose components stay where they were.
bool reads_elsewhere(const job_record& job, const job_record& placed, const std::string& node) {
  return std::ranges::any_of(job.components, [&](const component_plan& each) {
    const auto number = placed.number_of(each.name);
    return !each.sink && number && is_elsewhere(placed.components[*number], node);
  });
}

/// Whether this node sees the very files that the job's sources will read. Trouble with reaching one is left
/// to its source to report.
bool sees_all_inputs(const job_record& job, const std::string& node, files& local) {
  const auto is_here = [&](const std::string& path) {
    try {
      return path != "-" && local.inspect(path).has_value();
    } catch (const std::runtime_error&) {
      return false;
    }
  };
  return std::ranges::all_of(job.components, [&](const component_plan& each) {
    return each.reads.empty() || (!is_elsewhere(each, node) && std::ranges::all_of(each.reads, is_here));
  });
}

}  // namespace

node::node(node_settings settings, std::shared_ptr<const installed_types> installed, disk& files)
    : settings_(std::move(settings)), installed_(std::move(installed)), files_(files, access_of(settings_)) {}

result<std::unique_ptr<node>> node::start(node_settings settings,
                                          std::shared_ptr<const installed_types> installed,
                                          const node_environment& environment) {
  const auto identity = claim_identity(environment.data, settings.name, environment.boot);
  if (!identity) return identity.error();
  const bool has_own_store = environment.outside_store == nullptr;
  if (has_own_store || settings.moves_store) {
    const auto prepared = prepare_own_store(environment.data, *identity, has_own_store && !settings.join);
    if (!prepared) return prepared.error();
  }
  // This only frees space, so a node with a full disk starts all the same.
  (void)step_log::erase_all(environment.data, message_log::scratch_job);

  node_info info{.id = identity->id,
                 .boot = environment.boot,
                 .name = settings.name,
                 .cluster = identity->cluster,
                 .labels = settings.labels,
                 .plugins = installed->plugins};
  std::unique_ptr<node> made(new node(std::move(settings), std::move(installed), environment.files));
  if (environment.open_network) {
    auto links = environment.open_network(info);
    if (!links) return links.error();
    made->links_ = std::make_unique<relaying_network>(std::move(*links), info,
                                                      made->settings_.heartbeat_timeout, environment.time,
                                                      std::bind_front(&actor_host::after, &environment.host));
    made->is_alone_ = false;
    info.address = made->links_->address();
  }

  made->router_ = std::make_shared<message_router>(info, environment.host, made->links_.get(), node_codec,
                                                   environment.time, environment.crash_points);
  message_router& router = *made->router_;
  store& shared = made->connect_store(environment.outside_store);
  const auto brokering = start_broker(router, info, made->settings_.broker, {environment.data, shared});
  if (!brokering) return brokering.error();
  if (made->own_store_) {
    made->own_store_->start(environment.data, {info, made->settings_.heartbeat_timeout, made->is_alone_,
                                               is_first_node(environment.data)});
  }
  made->events_ = bus_through(gateway_to(broker_port(router)));
  const node_services& services = made->services_.emplace(
      node_services{router, environment.data, made->files_, made->settings_.bounds, made->events_.get(),
                    std::bind_front(&node::check_against_source, made.get()), spawn_task});
  router.spawn(std::make_unique<log_replica>(services));
  router.spawn(std::make_unique<checkpoint_replica>(services));
  if (const duration interval = made->settings_.monitor_interval; interval.count() > 0) {
    const monitor::settings measuring{interval, environment.gauge,
                                      std::bind_front(&node::residents, made.get())};
    router.spawn(restarter::of<msg::roster>(router, [&router, measuring](std::uint32_t) {
      return std::make_unique<monitor>(router, measuring);
    }));
  }
  cluster_status shown = plan_store::load_shown(environment.data);
  made->counts_.apply(shown);
  router.spawn(std::make_unique<plan_store>(services));
  router.spawn(std::make_unique<job_store>(router, shared));
  const catalog& types = made->installed_->types;
  const controller::settings controlling{
      info,
      made->settings_.heartbeat_timeout,
      has_own_store,
      made->settings_.await_submit ? std::make_shared<std::set<std::string>>() : nullptr,
      [self = made.get()](const job_description& description) { return self->outline(description); },
      &types};
  router.spawn(restarter::of<msg::election, msg::store_layout>(router, [&router, controlling](std::uint32_t) {
    return std::make_unique<controller>(router, controlling);
  }));
  router.spawn(restarter::of<>(
      router, [&router, &types](std::uint32_t) { return std::make_unique<supervisor>(router, types); }));
  router.spawn(std::make_unique<agent>(
      services, made->settings_, *made->installed_,
      agent::origin{*identity, info.boot, plan_store::load(environment.data), has_own_store},
      made->links_.get(), made->notices_));
  router.spawn(restarter::of<>(router, [&router, &shared, info](std::uint32_t) {
    return std::make_unique<elector>(router, shared, info, info.cluster);
  }));
  if (made->links_) made->links_->start(router);
  return made;
}

store& node::connect_store(store* outside) {
  if (outside != nullptr && !settings_.moves_store) return *outside;
  own_store_ = std::make_unique<replicated_store>(*router_);
  if (outside == nullptr) return *own_store_;
  moving_store_ = open_moving_store(*own_store_, *outside, cluster_id_key);
  return *moving_store_;
}

node_notices::board node::notices() const {
  node_notices::board latest = notices_.read();
  if (!latest.fatal) latest.fatal = router_->death();
  return latest;
}

void node::close() {
  router_->close();
  if (links_) links_->close();
}

result<msg::request> node::prepare_submit(const job_description& description,
                                          const submit_options& how) const {
  try {
    const job_graph graph = build_graph(description, installed_->types, nullptr);
    msg::request request{.what = msg::request::kind::submit,
                         .outline = outline_job(description, graph, settings_.name, is_alone_),
                         .how = how};
    check_submission(request.outline, how.mode);
    request.outline.unseen = list_unseen_fields(description, graph, installed_->types);
    for (const auto& [name, entry] : read_policies(description, graph, installed_->types))
      (void)set_policy(request.outline.policies, name, entry);
    auto plugins = plugins_used(graph, *installed_);
    if (!plugins) return plugins.error();
    request.outline.plugins = std::move(*plugins);
    return request;
  } catch (const job_error& cause) {
    return failure{failure::kind::invalid, cause.what()};
  }
}

void node::check_submission(const job_record& job, submit_mode mode) const {
  const catalog& types = installed_->types;
  // A resumed job's sources stay where they were, which need not be here.
  if (mode != submit_mode::resume && sees_all_inputs(job, settings_.name, files_))
    build_graph(job.description, types, &files_);
  // Whoever reruns a job knows whether it merely goes on, and has checked it otherwise.
  if (mode == submit_mode::rerun || reads_elsewhere(job, job, settings_.name)) return;
  if (mode == submit_mode::resume) {
    const std::optional<job_record> earlier = last_plan_of(job.name, services_.value().data);
    if (!earlier || earlier->description.fingerprint() == job.description.fingerprint() ||
        reads_elsewhere(job, *earlier, settings_.name))
      return;
    // An edit that its tasks refused has written nothing.
    if (earlier->started()) check_resumed_spelling(earlier->description, job.description, types, files_);
  }
  // Such a node is started for one job, by a program that checks it before anything is created.
  if (!settings_.await_submit) check_against_records(job.description, types, files_);
}

result<std::vector<std::string>> node::check_against_source(const job_description& description,
                                                            const std::string& source) const {
  try {
    build_graph(description, installed_->types, &files_, source);
    const auto plans = notices().plans;
    const auto running = plans.find(description.name());
    if (running == plans.end()) return std::vector<std::string>();
    std::set<std::string> readers{source};
    for (const component_plan& each : running->second->components) {
      if (each.pinned && !is_elsewhere(each, settings_.name)) readers.insert(each.name);
    }
    return check_change_against_records(running->second->description, description, installed_->types, files_,
                                        readers, source);
  } catch (const job_error& cause) {
    return failure{failure::kind::invalid, cause.what()};
  }
}

result<std::vector<component_plan>> node::outline(const job_description& description) const {
  try {
    return outline_components(build_graph(description, installed_->types, nullptr), settings_.name,
                              is_alone_);
  } catch (const job_error& cause) {
    return failure{failure::kind::invalid, cause.what()};
  }
}

std::vector<address> node::residents() const {
  std::vector<address> found;
  for (const auto& [name, job] : notices().plans) {
    const auto add_as = [&](role kind) {
      return [&, kind](const task_id& id, const component_plan&, const task_plan& task) {
        if (task.node == router_->node()) found.push_back({task.node, kind, id});
      };
    };
    if (!job->active()) continue;
    for_each_task(*job, add_as(role::task));
    for_each_worker(*job, add_as(role::worker));
  }
  return found;
}

address node::ask(msg::request request, reply_handler handle) {
  const address client{router_->node(), role::client, {}, router_->new_instance()};
  const bool shows_status = request.what == msg::request::kind::status;
  router_->open_box(client, [this, shows_status, handle = std::move(handle)](envelope letter) {
    auto* reply = letter.content.get_if<msg::reply>();
    if (reply == nullptr) return;
    if (shows_status && !reply->failed) {
      const std::lock_guard lock(counts_mutex_);
      counts_.apply(reply->status);
      router_->send(
          {letter.to, {letter.to.node, role::plan_store}, msg::reply{.status = counters_in(reply->status)}});
    }
    handle(std::move(*reply));
  });
  request.client = client;
  router_->send({client, {client.node, role::agent}, std::move(request)});
  return client;
}

}  // namespace meander
