#include "apps/cli/commands/run_nodes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <mutex>
#include <thread>

#include "apps/forms/terminal.hpp"
#include "apps/setup/this_process.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;
using steady = std::chrono::steady_clock;
using names = std::vector<std::string>;

constexpr std::int64_t max_nodes = 64;
constexpr std::size_t max_restarts_a_minute = 5;
/// Far longer than a restart and a failover take.
constexpr auto patience = 30s;

void refuse_standard_streams(const job_graph& graph, const options& count) {
  for (const graph_component& component : graph.components) {
    const blueprint& plan = component.blueprint;
    if (std::ranges::count(plan.reads, "-") + std::ranges::count(plan.writes, "-") == 0) continue;
    count.fail("component '" + component.name +
               "' uses standard input or output, which node processes do not have; use a file");
  }
}

/// The names of the nodes of the folder's last run, if it has had one. There are none for one process.
std::optional<names> earlier_nodes(const std::string& folder) {
  const auto note = read_small_file(folder + "/nodes");
  if (!note) return std::nullopt;
  names found = split_at('\n', *note);
  found.pop_back();  // What follows the last line feed.
  return found;
}

/// A data folder belongs to one name for life, so earlier nodes keep their places where they can.
names node_names(const job_graph& graph, const options& count, const names& earlier) {
  const auto wanted = static_cast<std::size_t>(count.integer_between(1, max_nodes));
  const auto has = [](const names& list, const std::string& name) {
    return std::ranges::count(list, name) > 0;
  };
  names named;
  for (const graph_component& component : graph.components) {
    for (const std::string& name : component.nodes) {
      if (!has(named, name)) named.push_back(name);
    }
  }
  if (named.size() > wanted)
    count.fail(fmt::format("the job names {} nodes: {}", named.size(), joined(named)));
  if (graph.replicas.value_or(1) > wanted) {
    count.fail(fmt::format("`replicas: {0}` needs at least {0} nodes", *graph.replicas));
  }

  names places = earlier;
  for (std::size_t number = 1; places.size() < wanted; ++number) {
    const std::string name = fmt::format("n{}", number);
    if (!has(places, name)) places.push_back(name);
  }
  places.resize(wanted);
  for (const std::string& name : named) {
    if (has(places, name)) continue;
    std::size_t place = earlier.size();
    while (place < wanted && has(named, places[place])) ++place;
    if (place >= wanted) {
      count.fail(fmt::format(
          "the job names node '{}', but the data folder holds {}; use more nodes, or another --data", name,
          joined(earlier)));
    }
    places[place] = name;
  }
  return places;
}

/// Gives the node the labels that the component requires, unless it has other values for them.
bool equip(planned_node& node, const graph_component& component) {
  auto labels = node.labels;
  for (const auto& [key, value] : component.required_labels) {
    std::string& held = labels[key];
    if (held.empty()) held = value;
    if (!value.empty() && held != value) return false;
  }
  node.labels = std::move(labels);
  return true;
}

/// First each component gets the nodes that it cannot do without, then any others that suit it.
void assign_labels(const job_graph& graph, std::vector<planned_node>& nodes, const options& count) {
  for (const bool placed : {true, false}) {
    for (const graph_component& component : graph.components) {
      if (component.nodes.empty() == placed) continue;
      const auto takes = [&](planned_node& node) { return equip(node, component); };
      const auto fits = [&](planned_node& node) {
        return std::ranges::count(component.nodes, node.name) == 0 || takes(node);
      };
      if (placed ? std::ranges::all_of(nodes, fits) : std::ranges::any_of(nodes, takes)) continue;
      count.fail("no node is left that can have the labels that '" + component.name + "' requires");
    }
  }
  for (const graph_component& component : graph.components) {
    for (planned_node& node : nodes) equip(node, component);
  }
}

class tended_cluster final : public remote_cluster {
 public:
  tended_cluster(std::unique_ptr<local_cluster> nodes, std::string job)
      : remote_cluster(nodes->endpoint(0)), nodes_(std::move(nodes)), job_(std::move(job)) {}

  result<cluster_status> status() override {
    const auto deadline = steady::now() + patience;
    for (;; std::this_thread::sleep_for(50ms)) {
      if (const auto tended = restart_the_dead(); !tended) return give_up(tended.error().message);
      auto seen = status_once();
      if (seen) return stuck(*seen) ? give_up(seen->job(job_)->reason) : seen;
      if (seen.error().what != failure::kind::unavailable || steady::now() > deadline) {
        return give_up(seen.error().message);
      }
    }
  }

 private:
  static failure give_up(const std::string& cause) {
    return {failure::kind::conflict, cause + "\nNothing was deleted; run the job again to resume."};
  }

  result<> restart_the_dead() {
    const std::lock_guard lock(mutex_);
    for (std::size_t node = 0; node < nodes_->size(); ++node) {
      const auto ending = nodes_->ending(node);
      if (!ending) continue;
      while (!restarts_.empty() && steady::now() - restarts_.front() > 1min) restarts_.pop_front();
      if (restarts_.size() >= max_restarts_a_minute) {
        return failure{failure::kind::conflict, "nodes keep dying: " + *ending};
      }
      say(*ending + "; restarting it");
      restarts_.push_back(steady::now());
      if (auto restarted = nodes_->restart(node); !restarted) return restarted;
    }
    return {};
  }

  /// Whether the job has long waited to be placed, or for a node. No further node will come.
  bool stuck(const cluster_status& cluster) {
    const std::lock_guard lock(mutex_);
    const job_status* job = cluster.job(job_);
    const bool lacks_nodes = job != nullptr && job->state == job_state::waiting &&
                             (!job->started || !std::ranges::all_of(cluster.nodes, &node_status::up));
    if (!lacks_nodes) last_hope_ = steady::now();
    return lacks_nodes && steady::now() - last_hope_ > patience;
  }

  std::mutex mutex_;
  std::unique_ptr<local_cluster> nodes_;
  std::string job_;
  std::deque<steady::time_point> restarts_;
  steady::time_point last_hope_ = steady::now();
};

}  // namespace

local_cluster_plan plan_nodes(const checked_job& job, const options& count, const std::string& folder) {
  refuse_standard_streams(job.graph, count);
  local_cluster_plan plan{.folder = folder, .await_submit = true};
  const names earlier = earlier_nodes(folder).value_or(names());
  for (const std::string& name : node_names(job.graph, count, earlier)) plan.nodes.push_back({.name = name});
  plan.has_shrunk = plan.nodes.size() < earlier.size();
  assign_labels(job.graph, plan.nodes, count);
  for (const std::string& file : job.types.files) plan.flags.push_back("--plugin=" + file);
  return plan;
}

std::unique_ptr<remote_cluster> start_nodes(const local_cluster_plan& plan, const std::string& job) {
  auto nodes = need(local_cluster::start(plan));
  std::vector<std::string> started;
  for (std::size_t i = 0; i < nodes->size(); ++i) {
    started.push_back(fmt::format("{} (pid {})", plan.nodes[i].name, nodes->process(i).id()));
  }
  say("Nodes: " + joined(started));
  return std::make_unique<tended_cluster>(std::move(nodes), job);
}

std::unique_ptr<cluster_client> open_run(const std::string& folder, const std::string& job) {
  const auto earlier = earlier_nodes(folder);
  if (!earlier) throw command_failed(folder + " is not a data folder of `meander run`");
  const auto unless_in_use = [](auto opened) {
    if (!opened.failed_as(failure::kind::conflict)) return need(std::move(opened));
    throw command_failed(opened.error().message +
                         "; if that is `meander run`, give its --http address as --at. If it has none, stop "
                         "it with Ctrl-C and ask "
                         "again; it resumes when you run it again");
  };
  if (earlier->empty()) {
    return unless_in_use(
        local_node::open({.name = local_node_name, .await_submit = true}, {}, {.data_folder = folder}));
  }
  local_cluster_plan plan{.folder = folder, .await_submit = true};
  for (const std::string& name : *earlier) plan.nodes.push_back({.name = name});
  return std::make_unique<tended_cluster>(unless_in_use(local_cluster::start(plan)), job);
}

void check_same_layout(const std::string& folder, const std::vector<planned_node>& nodes, submit_mode mode) {
  const auto earlier = earlier_nodes(folder);
  if (!earlier || mode == submit_mode::fresh) return;
  if (earlier->empty() == nodes.empty() && earlier->size() <= nodes.size()) return;
  throw command_failed(fmt::format(
      "{} holds a run {}; run it that way again, or remove its output files and start over with --fresh",
      folder, earlier->empty() ? "without --nodes" : fmt::format("with --nodes {}", earlier->size())));
}

void record_layout(const std::string& folder, const std::vector<planned_node>& nodes) {
  std::string note;
  for (const planned_node& node : nodes) note += node.name + '\n';
  const auto noted = read_small_file(folder + "/nodes");
  if (!noted || *noted != note) need(write_private_file(folder + "/nodes", note));
}

}  // namespace meander
