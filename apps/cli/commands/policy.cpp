// The commands that attach a policy to a running job, and take one away.

#include "apps/cli/commands/commands.hpp"
#include "apps/forms/job_file.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/setup/client_flags.hpp"

namespace meander {
namespace {

int attach_to_job(const arguments& given) {
  const std::string job = given.text("job");
  const std::string name = given.text("name", given.text("type"));
  options entry = parse_assignments(given.texts("option"));
  entry.set("type", given["type"]);
  need_valid(remote_cluster(read_endpoint(given)).set_policy(job, name, entry));
  say(job + ": policy " + name + " is attached");
  return exit_done;
}

int detach_from_job(const arguments& given) {
  need(remote_cluster(read_endpoint(given)).set_policy(given.text("job"), given.text("name"), {}));
  say(given.text("job") + ": policy " + given.text("name") + " is removed");
  return exit_done;
}

}  // namespace

command attach_command() {
  return {.name = "attach",
          .summary = "Give a running job a policy, or give one that it has new options",
          .example = "meander attach rivers autoscale component=weekly max_tasks=4",
          .operands = {job_operand(),
                       {"type", "TYPE", "The policy's type"},
                       {.name = "option",
                        .value = "KEY=VALUE",
                        .help = "All of its options",
                        .repeats = true,
                        .optional = true}},
          .flags = parameters{{"name", "NAME", "Tells apart policies of one type (default: the type)"}} +
                   client_flags(),
          .run = attach_to_job};
}

command detach_command() {
  return {.name = "detach",
          .summary = "Take a policy away from a running job",
          .example = "meander detach rivers autoscale",
          .operands = {job_operand(), {"name", "NAME", "The policy's name"}},
          .flags = client_flags(),
          .run = detach_from_job};
}

}  // namespace meander
