#include "actors/control/controller/job_admission.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <meander/options.hpp>

#include "actors/control/adaptation/policy_admission.hpp"

namespace meander {
namespace {

using outcome = submit_receipt::outcome;

failure refuse(std::string cause) {
  return {failure::kind::conflict, std::move(cause)};
}

admission accept(job_record job, outcome what) {
  const submit_receipt receipt{job.name, what, job.replicas, job.stable};
  return {std::move(job), receipt};
}

const component_plan* find_component(const job_record& job, const std::string& name) {
  const auto number = job.number_of(name);
  return number ? &job.components[*number] : nullptr;
}

bool is_filter(const job_record& job) {
  const auto reads_standard_input = [](const component_plan& each) {
    return std::ranges::count(each.reads, "-") > 0;
  };
  const auto writes_no_file = [](const component_plan& each) {
    return std::ranges::count(each.writes, "-") == std::ssize(each.writes);
  };
  return std::ranges::any_of(job.components, reads_standard_input) &&
         std::ranges::all_of(job.components, writes_no_file);
}

bool has_only_printing_sinks(const job_record& job) {
  return std::ranges::any_of(job.components, &component_plan::sink) &&
         std::ranges::all_of(job.components, [](const component_plan& each) {
           return each.sink ? each.writes == std::vector<std::string>{"-"} : each.writes.empty();
         });
}

bool writes_again(const job_record& job, const job_record& earlier) {
  const auto was_written = [&](const std::string& path) {
    return path != "-" && earlier.written.contains(path);
  };
  return std::ranges::any_of(job.components, [&](const component_plan& each) {
    return std::ranges::any_of(each.writes, was_written);
  });
}

result<admission> keep_finished(const job_record& earlier, bool same) {
  if (same) return accept(earlier, outcome::already_finished);
  return refuse(
      fmt::format("job '{}' has finished and was edited since; start it over with --fresh", earlier.name));
}

result<> check_dropped(const job_record& earlier, const std::vector<std::string>& dropped) {
  std::vector<std::string> known;
  for (const auto& [name, saved] : earlier.saved) known.push_back(name);
  for (const std::string& name : dropped) {
    if (!earlier.saved.contains(name) && find_component(earlier, name) == nullptr) {
      return refuse(fmt::format("--drop-state: job '{}' has no component '{}'; {}", earlier.name, name,
                                suggest(name, known)));
    }
  }
  return {};
}

/// Makes `job` the next generation of `earlier`. The saved state stays as it is until the new generation has
/// a stable step of its own, so a resume that fails loses nothing.
result<admission> resume(job_record job, const job_record& earlier, const std::vector<std::string>& dropped) {
  if (const auto checked = check_dropped(earlier, dropped); !checked) return checked.error();
  job.incarnation = earlier.incarnation;
  job.generation = earlier.generation + 1;
  job.first_step = earlier.stable + 1;
  job.overlaps = earlier.phase != job_phase::stopped;
  // Steps that may have been published must come out as they did.
  if (job.overlaps) job.exact_numbers = earlier.exact_numbers;
  job.last_epoch = earlier.last_epoch;
  job.stable = earlier.stable;
  job.saved = earlier.saved;
  job.kept_rejects = earlier.kept_rejects;
  job.barrier_request = job.stable_barrier_request = earlier.barrier_request;
  inherit_policies(job.policies, earlier.policies);
  job.history = earlier.history;
  for (adaptation_entry& entry : job.history) {
    if (!entry.has_ended())
      entry = {entry.aid,
               entry.what,
               entry.who,
               entry.why,
               adaptation_entry::outcome::aborted,
               "the job was resumed",
               entry.asked_at};
  }
  job.written = earlier.written;
  job.inherited = earlier.inherited;

  for (auto& [name, saved] : job.saved) {
    const component_plan* before = find_component(earlier, name);
    if (before != nullptr && earlier.saved_for(*before) != nullptr) saved.log = before->tasks.front().log;
    const component_plan* after = find_component(job, name);
    const bool fits = after != nullptr && saved.fits(*after);
    if (fits || !saved.matters || std::count(dropped.begin(), dropped.end(), name) != 0) continue;
    const std::string change = after == nullptr
                                   ? "is gone from the job"
                                   : fmt::format("was saved as {} ({}) and is now {} ({})", saved.type,
                                                 saved.state_layout, after->type, after->state_layout);
    return refuse(fmt::format(
        "the state of '{0}' does not fit: it {1}. Nothing was changed; to go on without that state, and "
        "without any records that wait in it, add --drop-state {0}",
        name, change));
  }

  for (component_plan& component : job.components) {
    const auto saved = job.saved.find(component.name);
    const bool keeps = saved != job.saved.end() && saved->second.fits(component) &&
                       std::count(dropped.begin(), dropped.end(), component.name) == 0;
    component.state_since = keeps ? saved->second.state_since : job.generation;
    if (!keeps) continue;
    if (component.structure == structure::source)
      component.tasks.front().log = {.recorded_epoch = saved->second.log.recorded_epoch,
                                     .holders = saved->second.log.holders,
                                     .spares = saved->second.log.spares};
    // Its files are where it ran before, wherever the job is submitted now.
    const component_plan* before = find_component(earlier, component.name);
    if (component.home_by_default && before != nullptr && before->pinned && !before->homes.empty()) {
      component.homes.assign(component.tasks.size(), before->homes.front());
    }
  }
  return accept(std::move(job), outcome::resumed);
}

/// The same job goes on, in the same generation: every logged step is replayed as it was.
admission restart(job_record job) {
  job.phase = job_phase::running;
  job.reason.clear();
  for_each_task(job, [](const task_id&, const component_plan&, task_plan& task) {
    task.boot = 0;
    task.trouble.clear();
  });
  return accept(std::move(job), outcome::resumed);
}

}  // namespace

result<admission> admit(job_record outline, const submit_options& how, const job_record* earlier,
                        bool at_rest, std::size_t members) {
  const std::string name = outline.name;
  const bool has_state = earlier != nullptr && earlier->keeps_state();
  if (outline.replicas == 0) {
    const std::size_t wanted = has_state && how.mode == submit_mode::resume ? earlier->replicas : 2;
    outline.replicas = static_cast<std::uint16_t>(std::min(wanted, members));
  }
  if (has_state && earlier->active() && (!at_rest || how.mode == submit_mode::create)) {
    return refuse(fmt::format("a job named '{}' is already running; stop or cancel it first", name));
  }
  const bool finished = earlier != nullptr && earlier->phase == job_phase::finished;
  const bool same = earlier != nullptr && earlier->plugins == outline.plugins &&
                    earlier->fingerprint == outline.fingerprint;
  if (earlier != nullptr) outline.written = earlier->written;

  switch (how.mode) {
    case submit_mode::create:
      if (finished && writes_again(outline, *earlier)) return keep_finished(*earlier, same);
      // A job that never got as far as its first step has nothing to lose.
      if (!has_state || earlier->stable == 0) break;
      return refuse(
          fmt::format("a job named '{}' has saved state; go on from it with --resume, or discard it with "
                      "`meander cancel`",
                      name));
    case submit_mode::fresh:
      outline.inherited = outline.written;
      break;
    case submit_mode::rerun:
    case submit_mode::resume:
      // Neither has output to keep, and a filter in a shell pipeline has new input each time.
      if (finished && (is_filter(outline) || has_only_printing_sinks(outline))) break;
      if (finished) return keep_finished(*earlier, same);
      if (how.mode == submit_mode::resume) {
        if (has_state) return resume(std::move(outline), *earlier, how.drop_state);
        return failure{failure::kind::missing,
                       fmt::format("there is no saved state of a job '{}' to resume", name)};
      }
      if (!has_state) break;
      if (same) return restart(*earlier);
      outline.inherited = earlier->inherited;
      if (earlier->stable == 0) break;
      return refuse(
          fmt::format("job '{}' or one of its plug-ins was edited since it last ran; keep its state with "
                      "--resume, or start "
                      "over with --fresh",
                      name));
  }
  return accept(std::move(outline), outcome::started);
}

}  // namespace meander
