#include "apps/chaos/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "apps/chaos/event_verdict.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/setup/command.hpp"
#include "storage/base/disk.hpp"

namespace meander {
namespace {

/// Empty if the file was never made.
std::string output_bytes(const trial_result& run, const trial_output& output) {
  const auto file = system_disk().open(run.output_folder + "/" + output.file, disk::access::read);
  if (file.failed_as(failure::kind::missing)) return "";
  if (!file) throw command_failed(file.error().message);
  std::string bytes(need((*file)->size()), '\0');
  bytes.resize(need((*file)->read(0, bytes)));
  return bytes;
}

record_counts counts_of(const job_status& job, const std::string& component) {
  const auto found = std::ranges::find(job.components, component, &component_status::name);
  return found == job.components.end() ? record_counts() : found->total();
}

struct written_output {
  std::string_view bytes;
  const job_status& job;
};

/// For a file whose content may vary: it has a line for each record that its sink took. The undisturbed run
/// tells how many further lines the format has, such as a header.
output_difference compare_lengths(const trial_output& output, written_output calm, written_output rough) {
  const bool has_quoted_lines = output.file.ends_with(".csv") || output.file.ends_with(".tsv");
  const auto lines = [&](std::string_view bytes) {
    std::uint64_t count = 0;
    bool quoted = false;
    for (const char letter : bytes) {
      if (letter == '"' && has_quoted_lines) quoted = !quoted;
      if (letter == '\n' && !quoted) ++count;
    }
    return count;
  };
  const std::uint64_t taken_calmly = counts_of(calm.job, output.component).in;
  const std::uint64_t taken = counts_of(rough.job, output.component).in;
  const std::uint64_t written = lines(rough.bytes);
  // An empty output may lack its header, and so tells nothing of the format.
  const std::uint64_t due =
      taken_calmly == 0 || taken == 0 ? std::max(taken, written) : taken + lines(calm.bytes) - taken_calmly;
  return {.records = due, .lost = due - std::min(due, written), .repeated = written - std::min(due, written)};
}

/// Where runs cannot be compared, exactly once still means that each component took in the very records, by
/// id and content, that its inputs put out.
void check_deliveries(const trial_job& job, const job_status& run, verdict& found) {
  const auto is_dead_letters = [](graph_input input) { return input.port != port::main; };
  for (const graph_component& component : job.graph.components) {
    if (!job.varying.contains(component.name) || std::ranges::any_of(component.inputs, is_dead_letters))
      continue;
    record_counts sent;
    for (const graph_input input : component.inputs)
      sent += counts_of(run, job.graph.components[input.component].name);
    const record_counts taken = counts_of(run, component.name);
    if (taken.in == sent.out && taken.input_digest == sent.digest) continue;
    found.problems.push_back(fmt::format("the {} that '{}' took are not the {} that its inputs put out",
                                         counted(taken.in, "record"), component.name, grouped(sent.out)));
  }
}

std::string loud_stop_of(const trial_result& run) {
  if (run.unfinished.empty() || !run.sabotage.flipped_a_bit) return "";
  if (names_damage(run.job.reason)) return run.job.reason;
  return run.job.state == job_state::failed ? "" : joined(run.sabotage.damage_reports, "; ");
}

}  // namespace

verdict judge(const trial_job& job, const trial_result& undisturbed, const trial_result& disturbed) {
  verdict found{.loud_stop = loud_stop_of(disturbed), .problems = disturbed.sabotage.problems};
  const bool finished = disturbed.unfinished.empty();
  if (!finished && found.loud_stop.empty())
    found.problems.push_back("the job did not finish: " + disturbed.unfinished);

  for (const trial_output& output : job.outputs) {
    std::string expected = output_bytes(undisturbed, output);
    const std::string actual = output_bytes(disturbed, output);
    // What a job wrote before it rightly stopped must still be right.
    if (!found.loud_stop.empty() && expected.starts_with(actual)) expected = actual;
    const bool varies = job.varying.contains(output.component);
    if (varies && !finished) continue;
    const output_difference difference =
        varies ? compare_lengths(output, {expected, undisturbed.job}, {actual, disturbed.job})
               : compare_outputs(expected, actual);
    if (!difference.none()) {
      found.problems.push_back(
          fmt::format("the output of '{}' differs: {}", output.component, difference_text(difference)));
    }
    found.outputs.push_back({output.component, difference});
  }
  if (finished) {
    blame_difference(job, undisturbed.job, disturbed.job, found);
    check_deliveries(job, disturbed.job, found);
  }
  judge_events(job, undisturbed, disturbed, found);

  for (const fault_outcome& each : disturbed.sabotage.faults) {
    const fault::kind what = each.planned.strike.what;
    if (each.struck_at && what != fault::kind::heal && what != fault::kind::snapshot) ++found.faults_struck;
  }
  for (const adaptation_outcome& each : disturbed.adaptations) {
    if (each.entry.state == adaptation_entry::outcome::committed) ++found.adaptations_committed;
  }
  // Adaptations make up for faults only in a schedule that has none.
  if (disturbed.sabotage.faults.empty() && !disturbed.adaptations.empty()) {
    if (found.adaptations_committed == 0)
      found.problems.emplace_back("no adaptation was committed, so nothing is proved");
  } else if (found.faults_struck == 0) {
    found.problems.emplace_back(
        "no fault struck while the job ran, so nothing is proved; give it more input, or the faults earlier "
        "times");
  }
  return found;
}

void blame_difference(const trial_job& job, const job_status& one, const job_status& other, verdict& found) {
  for (std::size_t i = 0; i < std::min(one.components.size(), other.components.size()); ++i) {
    const component_status& component = one.components[i];
    if (job.varying.contains(component.name)) continue;
    const record_counts first = component.total();
    const record_counts second = other.components[i].total();
    if (first.in != second.in && component.operation != "source") {
      return found.problems.push_back(fmt::format("'{}' took {} in one run, and {} in the other",
                                                  component.name, counted(first.in, "record"),
                                                  grouped(second.in)));
    }
    if (std::tie(first.digest, first.out, first.rejected, first.late) ==
        std::tie(second.digest, second.out, second.rejected, second.late)) {
      continue;
    }
    found.not_repeatable = component.name;
    return found.problems.push_back(fmt::format(
        "component '{}' ({}) is not repeatable: it is the first whose records differ between two "
        "runs; take time "
        "and random numbers from its context, not from the system, or declare it `repeatable: false`",
        component.name, component.type));
  }
}

}  // namespace meander
