#include "apps/chaos/chaos_report.hpp"

#include <fmt/core.h>

#include "apps/forms/change_form.hpp"
#include "apps/forms/fault_form.hpp"
#include "apps/forms/json_parts.hpp"
#include "apps/forms/reports.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/server/fault_api.hpp"

namespace meander {
namespace {

std::string seconds_text(duration time) {
  return fmt::format("{:.3f}s", std::chrono::duration<double>(time).count());
}

std::int64_t whole_ms(duration time) {
  return std::chrono::round<std::chrono::milliseconds>(time).count();
}

std::string difference_lines(const std::string& subject, const std::string& unit,
                             const output_difference& difference) {
  std::string text =
      fmt::format("{}: {}; {}\n", subject, counted(difference.records, unit), difference_text(difference));
  for (const std::string& example : difference.examples) text += "  " + printable(example) + "\n";
  return text;
}

json_parts::json difference_form(const char* key, const compared_output& compared) {
  const output_difference& difference = compared.difference;
  return {{key, compared.component},           {"records", difference.records},
          {"lost", difference.lost},           {"repeated", difference.repeated},
          {"reordered", difference.reordered}, {"changed", difference.changed},
          {"examples", difference.examples}};
}

}  // namespace

std::string report_text(const chaos_report& report) {
  const verdict& found = report.found;
  text_table timeline("r");
  for (const timeline_event& event : report.disturbed.sabotage.timeline) {
    timeline.add({"  " + seconds_text(event.at), event.text});
  }
  std::string text = "Timeline:\n" + timeline.text();
  for (const fault_outcome& each : report.disturbed.sabotage.faults) {
    if (each.struck_at) continue;
    text += printable(fmt::format("Did not strike: {} at {}: {}", describe(each.planned.strike),
                                  seconds_text(each.planned.at), each.note)) +
            "\n";
  }
  for (const auto& [planned, entry] : report.disturbed.adaptations) {
    if (entry.has_ended()) continue;
    text += printable(fmt::format("Did not commit: {} at {}: the job ended first", describe(planned.wanted),
                                  seconds_text(planned.at))) +
            "\n";
  }
  text += fmt::format("Longest output gap: {} ({} undisturbed)\n", seconds_text(report.disturbed.longest_gap),
                      seconds_text(report.undisturbed.longest_gap));
  for (const auto& [component, difference] : found.outputs) {
    text += difference_lines("Output of " + component, "line", difference);
  }
  for (const auto& [what, difference] : found.events)
    text += difference_lines("Delivery of " + what, "event", difference);
  text += "Scenario: " + printable(report.scenario_file) + "\n";
  if (!report.evidence_folder.empty())
    text += "Logs, data and outputs: " + printable(report.evidence_folder) + "\n";

  for (const std::string& problem : found.problems) text += "FAILED: " + printable(problem) + "\n";
  if (!found.passed()) return text;
  const std::string outcome =
      found.loud_stop.empty()
          ? fmt::format("every record{} counted exactly once", found.events.empty() ? "" : " and event")
          : "the job stopped, named the damage and wrote nothing wrong: " + printable(found.loud_stop);
  const std::string adapted = report.disturbed.adaptations.empty()
                                  ? ""
                                  : fmt::format("{} of {} committed, ", found.adaptations_committed,
                                                counted(report.disturbed.adaptations.size(), "adaptation"));
  return text + fmt::format("PASSED: {} struck, {}and {}\n", counted(found.faults_struck, "fault"), adapted,
                            outcome);
}

std::string report_json(const chaos_report& report) {
  using json_parts::json;
  const verdict& found = report.found;
  json form;
  form["job"] = report.disturbed.job.name;
  form["passed"] = found.passed();
  form["problems"] = found.problems;
  if (report.seed) form["seed"] = *report.seed;
  form["state"] = to_string(report.disturbed.job.state);
  if (!found.not_repeatable.empty()) form["not_repeatable"] = found.not_repeatable;
  if (!found.loud_stop.empty()) form["loud_stop"] = found.loud_stop;

  for (const char* list : {"faults", "missed_faults", "adaptations", "timeline", "outputs", "events"})
    form[list] = json::array();
  for (const fault_outcome& each : report.disturbed.sabotage.faults) {
    json& entry = form[each.struck_at ? "faults" : "missed_faults"].emplace_back();
    entry["at_ms"] = whole_ms(each.struck_at.value_or(each.planned.at));
    entry["kind"] = name_of(each.planned.strike.what);
    entry["node"] = each.node.empty() ? each.planned.strike.node : each.node;
    entry["fault"] = json::parse(fault_json(each.planned.strike));
    if (!each.note.empty()) entry["note"] = each.note;
  }
  for (const auto& [planned, seen] : report.disturbed.adaptations) {
    json& entry = form["adaptations"].emplace_back(json_parts::entry_form(seen));
    entry["at_ms"] = whole_ms(planned.at);
    for (const options& part : change_form(planned.wanted).entries())
      entry["change"][part.name()] = part.text();
  }
  for (const timeline_event& event : report.disturbed.sabotage.timeline) {
    form["timeline"].push_back({{"at_ms", whole_ms(event.at)}, {"event", event.text}});
  }
  for (const compared_output& each : found.outputs)
    form["outputs"].push_back(difference_form("component", each));
  for (const compared_output& each : found.events) form["events"].push_back(difference_form("what", each));
  form["longest_gap_ms"] = whole_ms(report.disturbed.longest_gap);
  form["undisturbed_gap_ms"] = whole_ms(report.undisturbed.longest_gap);
  form["scenario"] = report.scenario_file;
  if (!report.evidence_folder.empty()) form["folder"] = report.evidence_folder;
  return json_parts::line_of(form);
}

}  // namespace meander
