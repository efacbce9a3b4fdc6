#include "actors/control/adaptation/amending.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <meander/error.hpp>

#include "actors/engine/plan/amendment.hpp"

namespace meander {
namespace {

/// The components that `description` has and the job has not. Those that both have must be alike.
std::vector<component_plan> new_components(const job_record& job, const job_description& description,
                                           const outliner& outline) {
  auto outlined = outline(description);
  if (!outlined) throw job_error(outlined.error().message);
  std::vector<component_plan> added;
  for (component_plan& component : *outlined) {
    const auto number = job.number_of(component.name);
    if (!number) {
      added.push_back(std::move(component));
      continue;
    }
    const component_plan& running = job.components[*number];
    if (running.state_layout != component.state_layout) {
      throw job_error(
          fmt::format("that would change what the state of '{}' means, from ({}) to ({}); stop the job and "
                      "resume it with --drop-state",
                      running.name, running.state_layout, component.state_layout));
    }
    if (static_cast<const component_outline&>(running) != component) {
      throw job_error(
          fmt::format("that would change the inputs, files or kind of '{}', which takes a stop and a resume",
                      running.name));
    }
  }
  return added;
}

void grow(job_record& job, const change& wanted, const outliner& outline, adaptation& planned) {
  planned.swapped = with_branch(planned.swapped.value_or(job.description), wanted.component, wanted.settings);
  const component_plan& trunk = job.components[*job.number_of(wanted.component)];
  for (component_plan& component : new_components(job, *planned.swapped, outline)) {
    if (std::ranges::count(planned.grown, component.name, &component_plan::name) > 0) continue;
    if (component.structure == structure::source) {
      throw job_error(
          fmt::format("a branch cannot have a source of its own, and '{}' is one", component.name));
    }
    for (task_plan& task : component.tasks) task.serial = ++job.last_serial;
    if (component.home_by_default) {
      // Its files are taken to be where the job's others are.
      const auto settled = std::ranges::find_if(job.components, &component_plan::home_by_default);
      if (settled != job.components.end()) std::ranges::fill(component.homes, settled->homes.front());
    }
    component.state_since = job.generation;
    component.branch_of = trunk.name;
    planned.grown.push_back(std::move(component));
  }
  if (job.components.size() + planned.grown.size() > job_graph::max_components) {
    throw job_error(fmt::format("a job has at most {} components", job_graph::max_components));
  }
}

/// Adds the branch, and whatever has grown from it.
void prune(const job_record& job, const change& wanted, adaptation& planned) {
  std::uint64_t branch = job.components[*job.number_of(wanted.component)].branch;
  for (const component_plan& component : job.components) {
    if (component.branch_of == wanted.component) branch = std::max(branch, component.branch);
  }
  if (branch == 0)
    throw job_error(fmt::format("'{}' is in no branch, and none has grown from it", wanted.component));
  for (const component_plan& member : job.components) {
    for (std::size_t number = 0; member.branch == branch && number < job.components.size(); ++number) {
      const std::string& name = job.components[number].name;
      if (name == member.name || is_upstream(job, member.name, name))
        planned.removed.insert(static_cast<std::uint16_t>(number));
    }
  }
}

/// A plug-in's type may have an option that is called `watermark`. Naming any other is a mistake.
bool has_watermark_option(const job_description& description, const std::string& component,
                          const outliner& outline) {
  if (description.root["components"][component]["watermark"]) return true;
  return static_cast<bool>(
      outline(with_settings(description, component, options::map().set("watermark", {}))));
}

job_description apply_settings(const job_record& job, const change& wanted,
                               const job_description& description, const outliner& outline) {
  const component_plan& component = job.components[*job.number_of(wanted.component)];
  const auto is_runtime_option = [](const options& each) { return each.name() == "rate"; };
  if (!component.takes_settings && !std::ranges::all_of(wanted.settings.entries(), is_runtime_option)) {
    throw job_error(
        fmt::format("'{}' ({}) cannot take new options while it runs", component.name, component.type));
  }
  const bool sets_back = std::ranges::count(wanted.settings.entries(), "watermark", &options::name) > 0 &&
                         !has_watermark_option(description, wanted.component, outline);
  return with_settings(description, wanted.component, wanted.settings, sets_back);
}

/// Records on their way to the new tasks would have been divided by the old key.
void require_same_keys_across_splits(const std::vector<change>& changes) {
  for (const change& set : changes) {
    const auto splits_it = [&](const change& each) {
      return each.what == change::kind::split && !changes_description(each) &&
             each.component == set.component;
    };
    if (set.what == change::kind::set && set.settings["key"] && std::ranges::any_of(changes, splits_it))
      throw job_error(
          fmt::format("'{}' cannot get another `key` and be split in one adaptation", set.component));
  }
}

}  // namespace

bool changes_description(const change& wanted) {
  return wanted.what == change::kind::set ||
         ((wanted.what == change::kind::split || wanted.what == change::kind::merge) &&
          wanted.mode == change::split_mode::configuration);
}

void amend(job_record& job, const outliner& outline, adaptation& planned) {
  for (const change& each : planned.changes) {
    if (changes_description(each) && each.what == change::kind::split) grow(job, each, outline, planned);
    if (changes_description(each) && each.what == change::kind::merge) prune(job, each, planned);
  }
  job_description latest = planned.swapped.value_or(job.description);
  if (!planned.removed.empty()) {
    std::vector<std::string> names;
    for (const std::uint16_t number : planned.removed) names.push_back(job.components[number].name);
    planned.pruned = latest = without_components(latest, names);
    new_components(job, latest, outline);
  }
  for (const change& each : planned.changes) {
    if (each.what == change::kind::set) planned.amended = latest = apply_settings(job, each, latest, outline);
  }
  if (!planned.amended) return;
  require_same_keys_across_splits(planned.changes);
  const auto outlined = outline(latest);
  const std::size_t remaining = job.component_names().size();
  if (new_components(job, latest, outline).size() != planned.grown.size() ||
      outlined->size() != remaining + planned.grown.size() - planned.removed.size()) {
    throw job_error("that would add or remove a dead-letter file, which takes a stop and a resume");
  }
}

bool is_upstream(const job_record& job, const std::string& from, const std::string& to) {
  std::set<std::string> seen;
  for (std::vector<std::string> open{to}; !open.empty();) {
    const auto number = job.number_of(open.back());
    open.pop_back();
    if (!number) continue;
    for (const std::string& input : job.components[*number].inputs) {
      if (seen.insert(input).second) open.push_back(input);
    }
  }
  return seen.contains(from);
}

}  // namespace meander
