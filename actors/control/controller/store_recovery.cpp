#include "actors/control/controller/store_recovery.hpp"

#include <algorithm>
#include <tuple>

namespace meander {
namespace {

/// A node that is away may have been told a little more than any that has answered. Numbers go on from
/// beyond whatever it can have seen.
constexpr std::uint32_t unheard_writes = 1 << 12;

/// Progress comes first, since logs and checkpoints were trimmed by it.
auto precedence(const job_record& job) {
  return std::tie(job.incarnation, job.generation, job.stable, job.version);
}

/// `stored` is the record that it replaces, if any.
job_record carried_on(job_record job, const job_record* stored) {
  job.version += unheard_writes;
  job.last_epoch += unheard_writes;
  job.last_serial += unheard_writes;
  for_each_task(job, [&](const task_id& id, const component_plan& component, task_plan& task) {
    if (component.origin && task.node != 0) task.log.epoch = ++job.last_epoch;
    // A controller has started it on the old record, and those who met that attempt ignore earlier ones.
    const task_plan* rival =
        stored != nullptr && stored->incarnation == job.incarnation ? stored->find(id) : nullptr;
    if (rival == nullptr || rival->attempt < task.attempt) return;
    if (rival->attempt == task.attempt && rival->boot == task.boot) return;
    task.attempt = rival->attempt;
    task.boot = 0;
  });
  return job;
}

/// For a job whose data the nodes have erased, if none of them has its last record.
job_record ended_meanwhile(job_record job) {
  job.phase = job_phase::cancelled;
  job.reason = "it had finished or been cancelled before the store went back in time";
  job.saved.clear();
  job.kept_rejects.clear();
  job.adapting.reset();
  job.queue.clear();
  std::erase_if(job.history, [](const adaptation_entry& entry) { return !entry.has_ended(); });
  return job;
}

}  // namespace

store_corrections correct_store(const cluster_record& cluster, const std::map<std::string, job_record>& jobs,
                                const std::map<node_id, msg::state_report>& remembered) {
  const msg::roster* roster = nullptr;
  std::map<std::string, const job_record*> latest;
  for (const auto& [node, memory] : remembered) {
    const auto age = [](const msg::roster& each) { return std::tie(each.version, each.term, each.edition); };
    if (memory.roster && memory.roster->version >= cluster.version &&
        (roster == nullptr || age(*roster) < age(*memory.roster))) {
      roster = &*memory.roster;
    }
    for (const job_record& job : memory.jobs) {
      const job_record*& best = latest[job.name];
      if (best == nullptr || precedence(*best) < precedence(job)) best = &job;
    }
  }
  const auto has_ended = [&](const job_record& job) {
    return job.keeps_state() && roster != nullptr && roster->kept.is_garbage(job.incarnation);
  };

  store_corrections found;
  const auto corrected_cluster = [&]() -> cluster_record& {
    return found.cluster ? *found.cluster : found.cluster.emplace(cluster);
  };
  if (roster != nullptr && roster->version > cluster.version) {
    cluster_record& corrected = corrected_cluster();
    corrected.members.clear();
    for (const node_info& member : roster->members) corrected.members[member.id] = member;
    corrected.draining = roster->draining;
    corrected.next_incarnation = std::max(cluster.next_incarnation, roster->kept.next_incarnation);
    corrected.version = roster->version;
  }

  std::erase_if(latest, [&](const auto& each) {
    const auto& [name, job] = each;
    if (const auto stored = jobs.find(name); stored != jobs.end()) {
      // Its data has been erased, however far another history took it.
      const bool is_over = stored->second.incarnation == job->incarnation && !stored->second.keeps_state();
      return is_over || has_ended(*job) || precedence(*job) <= precedence(stored->second);
    }
    const bool was_removed = job->incarnation < cluster.next_incarnation && !cluster.job_names.contains(name);
    return has_ended(*job) || was_removed ||
           (roster != nullptr && roster->recorded.is_garbage(job->incarnation));
  });
  for (const auto& [name, job] : latest) {
    cluster_record& corrected = corrected_cluster();
    corrected.job_names.insert(name);
    corrected.next_incarnation = std::max(corrected.next_incarnation, job->incarnation + 1);
    found.jobs.push_back(carried_on(*job, jobs.contains(name) ? &jobs.at(name) : nullptr));
  }
  for (const auto& [name, job] : jobs) {
    if (has_ended(job) && !latest.contains(name)) found.jobs.push_back(ended_meanwhile(job));
  }
  return found;
}

}  // namespace meander
