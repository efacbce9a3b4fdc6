#include <meander/testing/test_policy.hpp>

#include <algorithm>
#include <utility>

#include "actors/control/monitor/policy_session.hpp"
#include "actors/engine/plan/policy_entry.hpp"

namespace meander {
namespace {

constexpr timestamp round_ms = 500;

template <class Facts>
Facts& facts_named(std::vector<Facts>& all, const std::string& name, const std::string& what) {
  std::vector<std::string> names;
  for (Facts& each : all) {
    if (each.name == name) return each;
    names.push_back(each.name);
  }
  throw job_error("there is no " + what + " '" + name + "'; " + suggest(name, names));
}

template <class Reading>
void add_round(history<Reading>& past, Reading reading, timestamp now) {
  constexpr std::size_t rounds_kept = 120;
  static_cast<timed_reading&>(reading) = {now, round_ms / 1000.0};
  if (past.readings.size() == rounds_kept) past.readings.erase(past.readings.begin());
  past.readings.push_back(reading);
}

}  // namespace

struct test_policy::parts {
  catalog types;
  options entry;
  cluster_facts facts{.now = 1'577'836'800'000, .jobs = {{.name = "job"}}};
  std::map<std::string, node_reading> loads;
  std::map<std::pair<std::string, std::uint16_t>, task_reading> tasks;
  std::map<std::pair<std::string, std::string>, link_reading> links;
  std::vector<policy_event> events;
  std::optional<policy_entry> checked;
  std::optional<policy_session> session;

  void measure() {
    facts.now += round_ms;
    facts.jobs[0].stable_at = facts.now;
    for (node_facts& each : facts.nodes) add_round(each.history, loads[each.name], facts.now);
    for (link_facts& each : facts.links)
      add_round(each.history, links[std::minmax(each.from, each.to)], facts.now);
    for (component_facts& owner : facts.jobs[0].components) {
      for (task_facts& each : owner.tasks)
        add_round(each.history, tasks[{owner.name, each.index}], facts.now);
      if (owner.head) add_round(owner.head->history, tasks[{owner.name, change::head}], facts.now);
    }
  }
};

test_policy::test_policy(const std::string& type, std::initializer_list<setting> settings, catalog types)
    : parts_(std::make_unique<parts>(parts{std::move(types)})) {
  if (parts_->types.find_policy("autoscale") == nullptr) detail::add_builtin_policies(parts_->types);
  parts_->entry.set("type", options::scalar(type));
  for (const setting& each : settings) parts_->entry.set(each.name, each.content);
}

test_policy::~test_policy() = default;

node_facts& test_policy::add_node(const std::string& name, double cores) {
  if (parts_->session) send({policy_event::kind::node_joined, name});
  for (component_facts& each : job().components) each.fit_nodes.push_back(name);
  return parts_->facts.nodes.emplace_back(node_facts{.name = name, .cores = cores});
}

component_facts& test_policy::add_component(const std::string& name, std::vector<std::string> inputs,
                                            const std::vector<std::string>& nodes) {
  const bool is_source = inputs.empty();
  component_facts added{.name = name,
                        .structure = is_source ? structure::source : structure::keyed,
                        .inputs = std::move(inputs),
                        .scalable = !is_source};
  for (const node_facts& each : parts_->facts.nodes) added.fit_nodes.push_back(each.name);
  for (const std::string& host : nodes)
    added.tasks.push_back({static_cast<std::uint16_t>(added.tasks.size()), node(host).name});
  return job().components.emplace_back(std::move(added));
}

component_facts& test_policy::component(const std::string& name) {
  return facts_named(job().components, name, "component");
}

node_facts& test_policy::node(const std::string& name) {
  return facts_named(parts_->facts.nodes, name, "node");
}

job_facts& test_policy::job() {
  return parts_->facts.jobs[0];
}

node_reading& test_policy::load(const std::string& name) {
  return parts_->loads[node(name).name];
}

task_reading& test_policy::task(const std::string& name, std::uint16_t index) {
  const component_facts& owner = component(name);
  if (index == change::head ? !owner.head : index >= owner.tasks.size())
    throw job_error("'" + name + "' has no task " + std::to_string(index));
  return parts_->tasks[{name, index}];
}

link_reading& test_policy::link(const std::string& one, const std::string& other) {
  const auto [entry, is_new] = parts_->links.try_emplace(std::minmax(node(one).name, node(other).name));
  if (is_new) parts_->facts.links.insert(parts_->facts.links.end(), {{one, other}, {other, one}});
  return entry->second;
}

void test_policy::send(policy_event event) {
  parts_->events.push_back(std::move(event));
}

proposals test_policy::round() {
  if (!parts_->checked) {
    std::vector<std::string> names;
    for (const component_facts& each : job().components) names.push_back(each.name);
    parts_->checked = read_policy(parts_->entry, parts_->types, names, "/");
  }
  if (!parts_->session) parts_->session.emplace(parts_->checked->make, policy_memory{});
  parts_->measure();
  const cluster_view view(std::make_shared<const cluster_facts>(parts_->facts), job().name,
                          parts_->checked->components);
  return parts_->session->run_round(view, std::exchange(parts_->events, {}));
}

proposals test_policy::run_for(std::chrono::milliseconds length) {
  for (timestamp passed = round_ms;; passed += round_ms) {
    proposals last = round();
    if (passed >= length.count() || !last.made().empty() || !last.reported().empty()) return last;
  }
}

void test_policy::fail_over() {
  if (parts_->session) parts_->session = policy_session(parts_->checked->make, parts_->session->memory());
}

}  // namespace meander
