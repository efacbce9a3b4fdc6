#include "apps/chaos/scenario.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include <yaml-cpp/emitter.h>

#include "apps/forms/change_form.hpp"
#include "apps/forms/fault_form.hpp"
#include "apps/forms/job_file_parts.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/setup/this_process.hpp"

namespace meander {
namespace {

void check_target(const options& given, const std::vector<std::string>& nodes) {
  const std::string& name = given.text();
  if (name == controller_role || name == replica_role || task_role::parse(name) ||
      std::ranges::count(nodes, name) > 0)
    return;
  given.fail("unknown node '" + name + "'; the valid ones are " + joined(nodes) +
             ", controller, replica, or a task as COMPONENT/INDEX");
}

timed_fault read_timed_fault(const options& form, const std::vector<std::string>& nodes) {
  timed_fault timed{.strike = read_fault(form, {"at"})};
  timed.at = form["at"].duration();
  if (!timed.strike.node.empty() && !strikes_store(timed.strike))
    check_target(form[name_of(timed.strike.what)], nodes);
  if (!timed.strike.peer.empty()) check_target(form["peer"], nodes);
  return timed;
}

void check_restores(const fault_schedule& faults, const options& given) {
  std::set<std::string> copied;
  for (const auto& [at, strike] : faults) {
    if (strike.what == fault::kind::snapshot) copied.insert(strike.node);
    if (strike.what != fault::kind::restore || copied.contains(strike.node)) continue;
    given.fail("the restore at " + milliseconds_text(at) + " needs an earlier `snapshot: " + strike.node +
               "`");
  }
}

timed_change read_timed_change(const options& form, const std::vector<std::string>& nodes) {
  timed_change timed{.wanted = read_change(form, {"at"})};
  timed.at = form["at"].duration();
  if (timed.wanted.what == change::kind::set || timed.wanted.mode == change::split_mode::configuration) {
    form.fail("a scenario's adaptations must leave the output as it is, which `set` and branches do not");
  }
  if (form["to"] && timed.wanted.what == change::kind::migrate) form["to"].one_of(nodes);
  return timed;
}

void emit_timed(YAML::Emitter& out, duration at, const options& form) {
  out << YAML::Flow << YAML::BeginMap << "at" << milliseconds_text(at);
  for (const options& entry : form.entries()) out << entry.name() << entry.text();
  out << YAML::EndMap;
}

}  // namespace

std::vector<std::string> scenario::node_names() const {
  std::vector<std::string> names;
  for (std::size_t number = 1; number <= nodes; ++number) names.push_back("n" + std::to_string(number));
  return names;
}

scenario read_scenario(const std::string& path) {
  if (path.empty()) throw job_error("the scenario file's name is empty");
  const std::filesystem::path absolute = std::filesystem::absolute(path);
  const auto bytes = read_small_file(absolute.string());
  if (!bytes) throw job_error(bytes.error().message);
  return parse_scenario(*bytes, path, absolute.parent_path().string());
}

scenario parse_scenario(std::string_view bytes, const std::string& name, const std::string& folder) {
  const job_file_parts::text_origin origin{.name = name};
  const options root = job_file_parts::parse_yaml(job_file_parts::decode_text(bytes, origin), origin);
  if (root.type() != options::kind::map)
    origin.fail(1, "a scenario is a map with the keys 'nodes' and 'faults'");
  const std::vector<std::string> keys = {"description", "nodes",  "store",       "job",     "set",
                                         "duration",    "faults", "adaptations", "brokers", "events"};
  for (const options& entry : root.entries()) {
    if (std::ranges::count(keys, entry.name()) == 0) {
      entry.fail("not a key of a scenario; the valid ones are " + joined(keys));
    }
  }

  scenario plan;
  if (root["description"]) plan.description = root["description"].text();
  if (root["nodes"])
    plan.nodes = static_cast<std::size_t>(root["nodes"].integer_between(1, scenario::max_nodes));
  if (root["store"])
    plan.store = static_cast<scenario::store_kind>(root["store"].one_of({"embedded", "etcd"}));
  const auto path_at = [&](const char* key) {
    return root[key] ? (std::filesystem::path(folder) / root[key].text()).lexically_normal().string() : "";
  };
  plan.job = path_at("job");
  plan.events = path_at("events");
  if (root["brokers"]) plan.brokers = root["brokers"].boolean();
  for (const options& assignment : root["set"].items()) plan.set.push_back(assignment.text());
  if (root["duration"]) plan.length = read_trial_length(root["duration"]);
  for (const options& form : root["faults"].items()) {
    plan.faults.push_back(read_timed_fault(form, plan.node_names()));
  }
  std::ranges::stable_sort(plan.faults, {}, &timed_fault::at);
  check_restores(plan.faults, root["faults"]);
  for (const options& form : root["adaptations"].items()) {
    plan.adaptations.push_back(read_timed_change(form, plan.node_names()));
  }
  std::ranges::stable_sort(plan.adaptations, {}, &timed_change::at);
  return plan;
}

duration read_trial_length(const options& given) {
  const auto length = given.duration();
  if (length < std::chrono::milliseconds(10) || length > std::chrono::hours(24))
    given.fail("expected a time from 10ms to 24h");
  return length;
}

std::string to_yaml(const scenario& plan) {
  YAML::Emitter out;
  out << YAML::BeginMap;
  if (!plan.description.empty()) out << "description" << plan.description;
  out << "nodes" << plan.nodes;
  out << "store" << (plan.store == scenario::store_kind::etcd ? "etcd" : "embedded");
  if (!plan.brokers) out << "brokers" << false;
  if (!plan.events.empty()) out << "events" << plan.events;
  if (!plan.job.empty()) out << "job" << plan.job;
  if (!plan.set.empty()) {
    out << "set" << YAML::BeginSeq;
    for (const std::string& assignment : plan.set) out << assignment;
    out << YAML::EndSeq;
  }
  if (plan.length > duration::zero()) out << "duration" << milliseconds_text(plan.length);
  out << "faults" << YAML::BeginSeq;
  for (const timed_fault& timed : plan.faults) emit_timed(out, timed.at, fault_form(timed.strike));
  out << YAML::EndSeq;
  if (!plan.adaptations.empty()) {
    out << "adaptations" << YAML::BeginSeq;
    for (const timed_change& timed : plan.adaptations) emit_timed(out, timed.at, change_form(timed.wanted));
    out << YAML::EndSeq;
  }
  out << YAML::EndMap;
  return std::string(out.c_str()) + "\n";
}

}  // namespace meander
