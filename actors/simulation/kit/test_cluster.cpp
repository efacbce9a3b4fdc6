#include <meander/testing/test_cluster.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "actors/engine/plan/node_files.hpp"
#include "actors/simulation/kit/cluster_parts.hpp"
#include "actors/simulation/kit/test_files.hpp"

namespace meander {
namespace {

constexpr std::size_t most_test_nodes = 16;
constexpr std::chrono::seconds status_patience{10};
constexpr std::chrono::minutes adaptation_patience{1};
constexpr std::chrono::milliseconds slow_sync{50};

std::shared_ptr<const installed_types> with_builtins(const catalog& own) {
  installed_types installed{own};
  if (own.find("file_source") == nullptr) add_builtins(installed.types);
  return std::make_shared<const installed_types>(std::move(installed));
}

simulation_settings simulation_for(const test_job& job, const test_cluster_settings& chosen) {
  if (chosen.nodes < 1 || chosen.nodes > most_test_nodes) {
    throw job_error(fmt::format("a test cluster has 1 to {} nodes, not {}", most_test_nodes, chosen.nodes));
  }
  const bool has_policies = job.description.type() == options::kind::map && job.description["policies"];
  return {.seed = chosen.seed,
          .nodes = chosen.nodes,
          .embedded_store = chosen.embedded_store,
          .monitor_interval = has_policies ? node_settings{}.monitor_interval : duration(0)};
}

std::size_t index_among(const std::vector<std::string>& valid, const std::string& name, const char* what) {
  const auto found = std::ranges::find(valid, name);
  if (found != valid.end()) return found - valid.begin();
  std::string names;
  for (const std::string& each : valid) names += (names.empty() ? "" : ", ") + each;
  throw job_error(fmt::format("there is no {} '{}'; the valid ones are {}", what, name, names));
}

test_status public_form(const job_status& job) {
  test_status shown{.state = to_string(job.state), .reason = job.reason};
  for (const component_status& component : job.components) {
    const record_counts counts = component.total();
    shown.components.push_back({component.name, counts.in, counts.out, counts.rejected, counts.late});
    for (const task_status& task : component.tasks) shown.restarts += task.restarts;
  }
  return shown;
}

}  // namespace

const component_summary& test_status::component(std::string_view name) const {
  std::vector<std::string> names;
  for (const component_summary& each : components) names.push_back(each.name);
  return components[index_among(names, std::string(name), "component")];
}

test_cluster::parts::parts(const test_job& job, const test_cluster_settings& chosen)
    : settings(chosen), installed(with_builtins(job.types)), cluster(simulation_for(job, chosen), installed) {
  for (const auto& machine : cluster.machines()) {
    for (const auto& [path, bytes] : job.files) write_test_file(machine->files(), path, bytes);
  }
  const job_description description{job.description, test_folder};
  node_files files(cluster.machines().front()->files(), {.roots = {"/"}});
  graph = build_graph(description, installed->types, &files);
  if (!cluster.await_nodes()) throw unavailable("the simulated cluster did not form");
  const auto receipt = cluster.submit(description, {});
  if (!receipt) throw job_error(receipt.error().message);
  spare_copies = receipt->replicas - 1;
}

bool test_cluster::parts::strike(const fault& blow) {
  const auto struck = cluster.strike(blow, graph.name);
  if (!struck) throw job_error(struck.error().message);
  if (*struck && loses_disk(blow) && spare_copies > 0) --spare_copies;
  return *struck;
}

job_status test_cluster::parts::status() {
  const auto shown = cluster.await([&](const cluster_status& now) { return now.job(graph.name) != nullptr; },
                                   status_patience);
  if (!shown) throw unavailable("no controller answers; heal() the cluster first");
  return *shown->job(graph.name);
}

test_cluster::test_cluster(const test_job& job, const test_cluster_settings& settings)
    : parts_(std::make_unique<parts>(job, settings)) {}

test_cluster::~test_cluster() = default;

bool test_cluster::kill(const std::string& node, span length) {
  return parts_->strike({.what = fault::kind::kill, .node = node, .length = length});
}

bool test_cluster::wipe(const std::string& node, span length) {
  return parts_->strike({.what = fault::kind::kill, .node = node, .length = length, .wipe = true});
}

bool test_cluster::pause(const std::string& node, span length) {
  return parts_->strike({.what = fault::kind::pause, .node = node, .length = length});
}

bool test_cluster::partition(const std::string& node, const std::string& peer, span length) {
  return parts_->strike({.what = fault::kind::partition, .node = node, .peer = peer, .length = length});
}

bool test_cluster::delay(const std::string& node, span by, span length) {
  return parts_->strike({.what = fault::kind::delay, .node = node, .length = length, .added_delay = by});
}

bool test_cluster::break_disk(const std::string& node, const std::string& mode, span length) {
  const std::vector<std::string> modes(disk_fault_names.begin(), disk_fault_names.end());
  return parts_->strike({.what = fault::kind::disk,
                         .node = node,
                         .length = length,
                         .added_delay = slow_sync,
                         .disk = static_cast<disk_fault>(index_among(modes, mode, "disk fault"))});
}

bool test_cluster::crash_at(const std::string& node, const std::string& failpoint, span length) {
  std::vector<std::string> names;
  for (const failpoint_details& each : all_failpoints()) names.emplace_back(each.name);
  const auto point = all_failpoints()[index_among(names, failpoint, "failpoint")].point;
  return parts_->strike({.what = fault::kind::crash_at, .node = node, .length = length, .point = point});
}

bool test_cluster::snapshot(const std::string& node) {
  return parts_->strike({.what = fault::kind::snapshot, .node = node});
}

bool test_cluster::restore(const std::string& node, span length) {
  return parts_->strike({.what = fault::kind::restore, .node = node, .length = length});
}

bool test_cluster::stranger(const std::string& node, span length) {
  return parts_->strike({.what = fault::kind::stranger, .node = node, .length = length, .foreign = true});
}

void test_cluster::heal() {
  parts_->cluster.heal();
}

std::string test_cluster::adapt(const std::vector<change>& changes) {
  simulated_cluster& cluster = parts_->cluster;
  const std::string& job = parts_->graph.name;
  const adaptation_request request{changes, "the test", "", ++parts_->last_token};
  std::string verdict = "it has not ended within a minute";
  const auto has_ended = [&](const cluster_status& now) {
    // Asking again is harmless, since the token has it queued once.
    const auto aid = cluster.adapt(job, request);
    if (aid.failed_as(failure::kind::unavailable)) return false;
    if (!aid) {
      verdict = aid.error().message;
      return true;
    }
    if (now.job(job) == nullptr) return false;
    const auto& history = now.job(job)->history;
    const auto entry = std::ranges::find(history, *aid, &adaptation_entry::aid);
    if (entry == history.end() || !entry->has_ended()) return false;
    verdict = entry->state == adaptation_entry::outcome::committed ? "" : entry->detail;
    return true;
  };
  cluster.await(has_ended, adaptation_patience);
  return verdict;
}

void test_cluster::run_for(span length) {
  parts_->cluster.run_for(length);
}

test_status test_cluster::run_to_end(span limit) {
  const auto last = parts_->cluster.run_to_end(parts_->graph.name, limit);
  return last ? public_form(*last) : status();
}

test_status test_cluster::status() {
  return public_form(parts_->status());
}

std::string test_cluster::read_file(const std::string& path) {
  std::string cause;
  for (const auto& machine : parts_->cluster.machines()) {
    auto bytes = read_test_file(machine->files(), path);
    if (bytes) return std::move(*bytes);
    if (cause.empty() || !bytes.failed_as(failure::kind::missing)) cause = bytes.error().message;
  }
  throw fatal_error(cause);
}

}  // namespace meander
