#include "actors/control/unseen_fields.hpp"

#include <algorithm>
#include <utility>

#include <meander/detail/field_notes.hpp>
#include <meander/error.hpp>
#include <meander/table.hpp>

#include "storage/base/checksum.hpp"
#include "storage/base/codec.hpp"

namespace meander {
namespace {

constexpr const char* how_to_allow_a_field =
    " (if a later record may have it, list it in the `optional_fields` of what reads the file)";

bool names_field(const std::vector<missed_field>& missed, const std::string& name) {
  return std::ranges::count(missed, name, &missed_field::name) > 0;
}

/// Without those that `before` missed as well, unless they are still unseen: earlier records have had them.
std::vector<missed_field> newly_missed(const job_description& before, const job_description& after,
                                       const unseen_fields& unseen, const catalog& types,
                                       const fields_by_reader& seen) {
  try {
    std::vector<missed_field> missed = find_missed_fields(after, before, types, seen);
    const std::vector<missed_field> trusted = find_missed_fields(before, before, types, seen);
    std::erase_if(missed, [&](const missed_field& each) {
      return names_field(trusted, each.name) &&
             std::ranges::none_of(unseen.uses, [&](const auto& use) { return use.second == each.name; });
    });
    return missed;
  } catch (const job_error&) {
    return {};  // This node lacks one of their plug-ins.
  }
}

/// Such as temp1 and temp2, which are more likely two fields than one and its misspelling.
bool differ_only_in_digits(std::string one, std::string other) {
  for (std::string* name : {&one, &other}) std::erase_if(*name, [](char c) { return c >= '0' && c <= '9'; });
  return one == other;
}

/// Whether records had a name much like this one in its place, other than those that the job uses.
bool has_near_miss(const missed_field& missed, const fields_by_reader& seen,
                   const std::vector<missed_field>& used) {
  const std::size_t last_step = missed.name.rfind('.') + 1;
  shape siblings;
  for (const std::string& reader : missed.readers) {
    for (const std::string& field : seen.at(reader)) {
      const std::string other = detail::path_of_entry(field).value_or(field);
      if (other.rfind('.') + 1 == last_step && other.size() > last_step &&
          other.starts_with(missed.name.substr(0, last_step)) && !names_field(used, other) &&
          !differ_only_in_digits(missed.name, other))
        siblings.push_back(other.substr(last_step));
    }
  }
  return suggest(missed.name.substr(last_step), siblings).starts_with("did you mean");
}

std::string strike_off(unseen_fields& unseen, const job_description& job, const job_description& spelled_as,
                       const catalog& types, const std::map<std::string, field_report>& reports) {
  using enum field_report::extent;
  fields_by_reader seen;
  for (const auto& [reader, report] : reports) seen[reader] = report.names;
  const std::vector<missed_field> used = find_missed_fields(job, spelled_as, types, {});
  const std::vector<missed_field> missed = find_missed_fields(job, spelled_as, types, seen);
  const auto listed = std::exchange(unseen.uses, {});
  std::string mistake;
  for (const missed_field& each : missed) {
    if (!listed.contains({each.component, each.name})) continue;
    field_report::extent covered = enough;
    bool is_knowable = true;
    for (const std::string& reader : each.readers) {
      const field_report& report = reports.at(reader);
      covered = std::min(covered, report.covers);
      is_knowable = is_knowable && report.covers != unknowable;
    }
    if (!is_knowable) continue;
    unseen.uses.emplace(each.component, each.name);
    // A stream without an end never proves a name wrong. A like name in its place has to do.
    if (mistake.empty() && (covered == enough || (covered == all_so_far && has_near_miss(each, seen, used))))
      mistake = each.message + how_to_allow_a_field;
  }
  return mistake;
}

}  // namespace

unseen_fields list_unseen_fields(const job_description& job, const job_graph& graph, const catalog& types) {
  std::set<std::string> unchecked;
  for (const graph_component& each : graph.components) {
    const bool may_be_elsewhere =
        !each.blueprint.pinned || !each.nodes.empty() || !each.required_labels.empty();
    if ((each.type == "file_source" && !each.blueprint.finite) ||
        ((each.type == "file_source" || each.type == "lookup") && may_be_elsewhere))
      unchecked.insert(each.name);
  }
  unseen_fields unseen;
  if (unchecked.empty()) return unseen;
  for (const missed_field& each : find_missed_fields(job, job, types, {})) {
    if (std::ranges::find_first_of(each.readers, unchecked) != each.readers.end())
      unseen.uses.emplace(each.component, each.name);
  }
  return unseen;
}

unseen_fields list_unseen_fields(const job_record& job, const job_record& earlier, const catalog& types) {
  if (job.unseen.uses.empty()) return {};
  // What it has read could have had a field that no record to come has.
  const auto starts_anew = [&](const std::string& reader) {
    const auto number = earlier.number_of(reader);
    if (!number) return true;
    const component_plan& before = earlier.components[*number];
    return before.structure == structure::source &&
           (before.tasks.front().counts.in == 0 || std::ranges::count(before.reads, "-") > 0);
  };
  unseen_fields unseen;
  for (const missed_field& each :
       newly_missed(earlier.description, job.description, earlier.unseen, types, {})) {
    const std::pair use(each.component, each.name);
    if (earlier.unseen.uses.contains(use) ||
        (job.unseen.uses.contains(use) && std::ranges::any_of(each.readers, starts_anew)))
      unseen.uses.insert(use);
  }
  return unseen;
}

change_verdict judge_change(const job_record& job, const job_description& before,
                            const job_description& after, const cluster_state& cluster) {
  change_verdict verdict{.unseen = {job.unseen.uses}};
  if (cluster.types == nullptr) return verdict;
  fields_by_reader seen;
  for_each_task(job, [&](const task_id& id, const component_plan& component, const task_plan& task) {
    const task_report* report = cluster.report_of(id, task);
    if (report != nullptr && !report->adapting.fields.empty())
      seen.try_emplace(component.name, report->adapting.fields);
  });
  for (const missed_field& each : newly_missed(before, after, job.unseen, *cluster.types, seen)) {
    const bool all_have_told =
        std::ranges::all_of(each.readers, [&](const std::string& reader) { return seen.contains(reader); });
    if (!all_have_told) {
      verdict.unseen.uses.emplace(each.component, each.name);
    } else if (verdict.misfit.empty() && !job.unseen.uses.contains({each.component, each.name})) {
      verdict.misfit = each.message + how_to_allow_a_field;
    }
  }
  return verdict;
}

std::string review_unseen_fields(job_record& job, const cluster_state& cluster) {
  if (job.unseen.uses.empty() || cluster.types == nullptr) return "";
  std::map<std::string, field_report> reports;
  for_each_task(job, [&](const task_id& id, const component_plan& component, const task_plan& task) {
    const task_report* report = cluster.report_of(id, task);
    reports.try_emplace(component.name, report != nullptr ? report->fields : field_report{});
  });
  const bool is_amended = job.adapting && job.adapting->committed() && job.adapting->amended;
  const std::uint64_t fingerprint = checksum(encode(reports), job.edition);
  if (std::exchange(job.unseen.reports, fingerprint) == fingerprint) return "";
  try {
    std::string mistake = strike_off(job.unseen, is_amended ? *job.adapting->amended : job.description,
                                     job.description, *cluster.types, reports);
    // So that a job that is run again is judged again.
    if (!mistake.empty()) job.unseen.reports = 0;
    return mistake;
  } catch (const job_error&) {
    return "";  // This node lacks one of its plug-ins.
  }
}

}  // namespace meander
