// The commands that change a running job.

#include <random>

#include "apps/cli/commands/commands.hpp"
#include "apps/cli/console/cluster_watch.hpp"
#include "apps/forms/adaptation_json.hpp"
#include "apps/forms/change_form.hpp"
#include "apps/forms/job_file.hpp"
#include "apps/forms/reports.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/setup/client_flags.hpp"
#include "apps/setup/this_process.hpp"

namespace meander {
namespace {

std::uint64_t fresh_request_token() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>(1)(source);
}

int enact(const arguments& given, const std::string& job, std::vector<change> changes,
          const std::string& why = "") {
  cluster_watch watch(given);
  const std::uint64_t aid = need(watch.cluster().adapt(job, {.changes = std::move(changes),
                                                             .who = user_name() + " by command line",
                                                             .why = given.text("why", why),
                                                             .token = fresh_request_token()}));
  if (given.on("no-wait")) {
    if (given.on("json")) print(aid_json(aid));
    say(job + ": adaptation " + std::to_string(aid) + " is recorded; `meander history " + job +
        "` tells how it fares");
    return exit_done;
  }
  const adaptation_entry entry = watch.follow(job, aid);
  if (given.on("json")) print(json_text(entry));
  say(job + ": " + describe(entry));
  if (!entry.has_ended())
    say("Timed out, but the request stands; `meander abort " + job + " " + std::to_string(aid) +
        "` ends it.");
  return entry.state == adaptation_entry::outcome::committed ? exit_done : exit_failed;
}

int migrate_tasks(const arguments& given) {
  const job_part part = read_job_part(given, /*with_task=*/true);
  change move = read_migrant(options::scalar(part.component).placed_at("meander migrate"));
  if (!given.has("to")) throw usage_error("migrate needs --to NODE");
  move.node = given.text("to");
  move.protocol = read_move_protocol(given["protocol"]);
  return enact(given, part.job, {move});
}

int split_or_merge(change::kind what, const arguments& given) {
  const job_part part = read_job_part(given);
  change wanted{.what = what, .component = part.component, .mode = read_split_mode(given["mode"])};
  if (wanted.mode != change::split_mode::configuration) {
    if (given.has("branch")) throw usage_error("--branch needs --mode configuration");
    if (!given.has("tasks")) throw usage_error("give the new total with --tasks N");
    wanted.tasks = read_task_count(given["tasks"]);
  } else if (given.has("tasks")) {
    throw usage_error("--mode configuration adds or removes a branch, and takes no --tasks");
  } else if (what == change::kind::split) {
    if (!given.has("branch")) throw usage_error("--mode configuration needs --branch FILE.yaml");
    wanted.settings = read_branch_file(given.text("branch"));
  }
  return enact(given, part.job, {wanted});
}

int set_options(const arguments& given) {
  const job_part part = read_job_part(given);
  return enact(given, part.job,
               {{.what = change::kind::set,
                 .component = part.component,
                 .settings = parse_assignments(given.texts("assignments"))}});
}

int switch_to_operation(const arguments& given) {
  const job_part part = read_job_part(given);
  if (!given.has("to")) throw usage_error("switch needs --to OPERATION");
  return enact(given, part.job,
               {read_switch(part.component, given["to"], given["protocol"], given["consistency"])});
}

int adapt_by_file(const arguments& given) {
  change_file file = read_change_file(given.text("file"));
  return enact(given, given.text("job"), std::move(file.changes), file.why);
}

parameter component_operand() {
  return {"component", "JOB/COMPONENT", "The component"};
}

parameters adapting_flags(const parameters& own = {}) {
  return own + parameters{{"why", "TEXT", "The reason, for the job's history"}} + waiting_flags();
}

}  // namespace

command migrate_command() {
  return {
      .name = "migrate",
      .summary = "Move a running component, or one of its tasks, to another node",
      .example = "meander migrate rivers/weekly/1 --to c",
      .operands = {{"component", "JOB/COMPONENT[/TASK]", "Tasks count from 0; without one, all move"}},
      .flags = adapting_flags({{"to", "NODE", "Where to (required)"},
                               offering({"rollforward", "rollback"},
                                        {"protocol", "NAME",
                                         "rollforward: the old task serves until the new has caught up (the "
                                         "default); rollback: it stops at once"})}),
      .run = migrate_tasks};
}

command split_command() {
  return {.name = "split",
          .summary = "Give a running component more tasks, redundant copies or a new branch",
          .example = "meander split rivers/weekly --tasks 4",
          .operands = {component_operand()},
          .flags = adapting_flags(
              {{"tasks", "N", "The new total"},
               offering({"parallel", "redundant", "configuration"},
                        {"mode", "MODE", "parallel (the default), redundant or configuration"}),
               {"branch", "FILE", "With --mode configuration: the new components, in YAML"}}),
          .run = std::bind_front(split_or_merge, change::kind::split)};
}

command merge_command() {
  return {
      .name = "merge",
      .summary = "Give a running component fewer tasks, or remove a branch",
      .example = "meander merge rivers/weekly --tasks 2",
      .operands = {component_operand()},
      .flags = adapting_flags(
          {{"tasks", "N", "The new total; redundant copies go first"},
           {"mode", "MODE", "configuration removes the component's branch, or the last one grown from it"}}),
      .run = std::bind_front(split_or_merge, change::kind::merge)};
}

command set_command() {
  return {.name = "set",
          .summary = "Change options of a running component, at one step in all its tasks",
          .example = "meander set rivers/high 'where=discharge_cfs > 5000'",
          .operands = {component_operand(),
                       {"assignments", "KEY=VALUE", "As for --set; an empty value removes the option",
                        /*repeats=*/true}},
          .flags = adapting_flags(),
          .run = set_options};
}

command switch_command() {
  return {.name = "switch",
          .summary = "Switch a running component to another of its operations",
          .example = "meander switch flood/solve --to data_parallel",
          .operands = {component_operand()},
          .flags = adapting_flags(
              {{"to", "OPERATION", "Which one (required)"},
               {"protocol", "NAME",
                "rollforward: the old one finishes what it holds; rollback: it stops at once; auto: "
                "whichever is predicted to cost less (the default)"},
               {"consistency", "LEVEL",
                "strong (the default), or weak: a rollback may repeat results of an unordered farm"}}),
          .run = switch_to_operation};
}

command adapt_command() {
  return {.name = "adapt",
          .summary = "Make several changes to a running job, all or none",
          .example = "meander adapt rivers changes.yaml",
          .operands = {job_operand(),
                       {"file", "FILE.yaml", "A list of changes, such as {split: weekly, tasks: 4}"}},
          .flags = adapting_flags(),
          .run = adapt_by_file};
}

}  // namespace meander
