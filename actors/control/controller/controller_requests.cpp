#include <fmt/format.h>

#include <algorithm>

#include <meander/options.hpp>

#include "actors/control/adaptation/adaptation_queue.hpp"
#include "actors/control/adaptation/draining.hpp"
#include "actors/control/adaptation/policy_admission.hpp"
#include "actors/control/adaptation/transaction.hpp"
#include "actors/control/controller/controller.hpp"
#include "actors/control/controller/job_admission.hpp"
#include "actors/control/controller/job_report.hpp"
#include "actors/control/controller/reconciler.hpp"
#include "actors/control/controller/repairs.hpp"
#include "actors/control/placement.hpp"
#include "actors/control/unseen_fields.hpp"
#include "storage/base/codec.hpp"

namespace meander {
namespace {

using kind = msg::request::kind;

/// Leaves room in the store's limit on a value for what placement and checkpoints add to a record.
constexpr std::size_t max_outline_bytes = store::max_value_bytes / 4;

failure unknown(std::string_view what, const std::string& name, const std::vector<std::string>& known) {
  const std::string hint = known.empty() ? "" : "; " + suggest(name, known);
  return {failure::kind::missing, fmt::format("there is no {} '{}'{}", what, name, hint)};
}

failure store_failure(const std::string& cause) {
  return {failure::kind::unavailable, "the controller cannot use the store: " + cause};
}

failure being_elected() {
  return {failure::kind::unavailable, "a controller is being elected"};
}

/// Empty if the store survives the loss of any one node.
std::string weak_point_of(const msg::store_layout& layout, const cluster_state& cluster) {
  std::vector<std::string> needed;
  for (const node_id voter : layout.voters) {
    if (cluster.is_up(voter) && !cluster.is_sick(voter)) needed.push_back("'" + cluster.name_of(voter) + "'");
  }
  if (layout.voters.empty() || needed.size() >= 3) return {};
  if (layout.voters.size() == 1)
    return fmt::format("the store needs node '{}'; with three nodes it survives the loss of any one",
                       cluster.name_of(*layout.voters.begin()));
  return fmt::format("the store needs {} {} until a third node holds it",
                     needed.size() == 1 ? "node" : "nodes", fmt::join(needed, " and "));
}

}  // namespace

void controller::serve(msg::request request) {
  msg::reply reply;
  result<> outcome;
  const std::string submitted = request.outline.name;
  if (!records_) {
    outcome = lease_trouble_.empty() ? being_elected() : store_failure(lease_trouble_);
  } else if (request.what == kind::status && roster_edition_ > 0) {
    reply.status = status();
  } else if (request.what == kind::view && roster_edition_ > 0) {
    return brief_supervisor(&request);
  } else if (!records_->is_current()) {
    outcome = store_trouble_.empty() ? being_elected() : store_failure(store_trouble_);
  } else if (request.what == kind::submit) {
    const auto receipt = submit(std::move(request.outline), request.how);
    if (receipt) reply.receipt = *receipt;
    if (!receipt) outcome = receipt.error();
  } else if (request.what == kind::adapt) {
    const auto aid = adapt(request.name, request.adaptation);
    if (aid) reply.aid = *aid;
    if (!aid) outcome = aid.error();
  } else if (request.what == kind::abort) {
    outcome = abort(request.name, request.aid);
  } else if (request.what == kind::drain) {
    outcome = drain(request.name, request.order);
  } else if (request.what == kind::set_policy) {
    outcome = attach_policy(request.name, request.policy.first, std::move(request.policy.second));
  } else if (request.what == kind::remove) {
    outcome = remove_ended_job(request.name);
  } else if (request.what == kind::find_rejects) {
    auto found = find_rejects(request.name, request.barrier_request);
    if (found) reply.rejects = std::move(*found);
    if (!found) outcome = found.error();
  } else if (request.what == kind::forget) {
    outcome = forget(request.name);
  } else {
    outcome = end_job(request.name, request.what == kind::stop ? job_phase::stopping : job_phase::cancelled);
  }
  if (!outcome) reply.failed = outcome.error();
  if (records_ && records_->has_writes()) {
    refuse_ = [this, client = request.client, submitted](const failure& cause) {
      if (settings_.submitted) settings_.submitted->erase(submitted);
      const bool speaks_for_itself = cause.what == failure::kind::unavailable;
      send<role::client>(client, msg::reply{speaks_for_itself ? cause : store_failure(cause.message)});
    };
  }
  send<role::client>(request.client, std::move(reply));
}

cluster_status controller::status() const {
  const cluster_state cluster = view();
  cluster_status shown{.controller = settings_.info.name,
                       .store_trouble = store_trouble_.empty() ? lease_trouble_ : store_trouble_};
  for (const auto& [id, node] : cluster.nodes) {
    shown.nodes.push_back({node.info.name, cluster.is_up(id), node.info.address, node.info.labels,
                           node.report != nullptr ? node.report->disk_trouble : "", node.draining});
    if (store_layout_.voters.contains(id)) shown.nodes.back().store = "voter";
    if (store_layout_.standbys.contains(id)) shown.nodes.back().store = "standby";
    for (const auto& [name, record] : records_->jobs()) {
      if (node.draining && record.has_data()) describe_drain(record, id, cluster, shown.nodes.back());
    }
  }
  std::sort(shown.nodes.begin(), shown.nodes.end(),
            [](const node_status& one, const node_status& other) { return one.name < other.name; });
  for (const auto& [name, record] : records_->jobs()) {
    job_status job = describe_job(record, cluster, store_trouble_);
    // With the only voter's disk out of order, no other node can take over.
    const bool is_own_disk = store_layout_.voters == node_set{self().node} && cluster.is_sick(self().node);
    if (is_own_disk && !store_trouble_.empty() && record.active() && !job.faulty) {
      job.faulty = true;
      job.reason = fmt::format("node '{}' cannot use its disk: {}", settings_.info.name, store_trouble_);
    }
    if (record.active() && job.reason.empty()) job.reason = stalls_.explain(record, cluster, now());
    if (record.active() && !job.reason.empty()) job.state = job_state::waiting;
    shown.jobs.push_back(std::move(job));
  }
  if (std::string weak = weak_point_of(store_layout_, cluster); !weak.empty())
    shown.single_points_of_failure.push_back(std::move(weak));
  return shown;
}

result<submit_receipt> controller::submit(job_record outline, const submit_options& how) {
  const std::string name = outline.name;
  if (const std::size_t size = encode(outline).size(); size > max_outline_bytes) {
    return failure{failure::kind::invalid,
                   fmt::format("job '{}' is too large: its record takes {} bytes, and the limit is {}", name,
                               size, max_outline_bytes)};
  }
  const cluster_state cluster = view();
  const auto found = records_->jobs().find(name);
  const job_record* earlier = found == records_->jobs().end() ? nullptr : &found->second;
  bool at_rest = true;
  if (earlier != nullptr && is_attended(name)) {
    for_each_task(*earlier, [&](const task_id&, const component_plan&, const task_plan& task) {
      at_rest = at_rest && !is_in_place(task, cluster);
    });
  }

  auto admitted = admit(std::move(outline), how, earlier, at_rest, cluster.nodes.size());
  if (!admitted) return admitted.error();
  if (admitted->receipt.what == submit_receipt::outcome::already_finished) return admitted->receipt;
  if (earlier != nullptr && admitted->job.generation > earlier->generation && settings_.types != nullptr)
    admitted->job.unseen = list_unseen_fields(admitted->job, *earlier, *settings_.types);
  if (admitted->job.incarnation == 0) {
    cluster_record changed = records_->cluster();
    changed.job_names.insert(name);
    // By the clock, so that a store that has gone back in time gives no number twice.
    admitted->job.incarnation = std::max<std::uint64_t>(changed.next_incarnation, wall_ms());
    changed.next_incarnation = admitted->job.incarnation + 1;
    records_->put(std::move(changed), failpoint::controller_submitting);
  }
  if (settings_.submitted) settings_.submitted->insert(name);
  commit(std::move(admitted->job), failpoint::controller_submitted);
  return admitted->receipt;
}

result<> controller::end_job(const std::string& name, job_phase wanted) {
  auto job = find_job(name);
  if (!job) return job.error();
  // A job that has already ended stays as it is.
  if (wanted == job_phase::stopping ? job->phase != job_phase::running : !job->keeps_state()) return {};
  if (job->active()) note_counts(*job, view());
  job->phase = wanted;
  job->reason.clear();
  close_adaptations(*job, wall_ms());
  if (wanted == job_phase::cancelled) {
    job->saved.clear();
    job->kept_rejects.clear();
  }
  commit(std::move(*job));
  return {};
}

result<> controller::remove_ended_job(const std::string& name) {
  const auto job = find_job(name);
  if (!job) return job.error();
  if (job->active())
    return failure{failure::kind::conflict,
                   fmt::format("job '{}' has not ended, and cannot be removed", name)};
  remove_job(name);
  return {};
}

result<msg::rejects_index> controller::find_rejects(const std::string& name, std::uint64_t barrier_request) {
  auto job = find_job(name);
  if (!job) return job.error();
  const bool has_flowed = job->active() && job->started();
  msg::rejects_index found{
      .is_current = !has_flowed || (barrier_request != 0 && job->stable_barrier_request >= barrier_request),
      .barrier_request = barrier_request};
  for (const auto& [component, saved] : job->saved) {
    if (job->kept_rejects.contains(component))
      found.parts.insert(found.parts.end(), saved.parts.begin(), saved.parts.end());
  }
  // An adaptation waits for the last barrier request that was raised, so it would be held up by each further
  // one.
  const bool may_raise = job->phase == job_phase::running && !job->adapting &&
                         job->stable_barrier_request == job->barrier_request;
  if (found.is_current || barrier_request != 0 || !may_raise) return found;
  found.barrier_request = ++job->barrier_request;
  commit(std::move(*job));
  return found;
}

result<> controller::forget(const std::string& name) {
  const auto node = find_node(name);
  if (!node) return node.error();
  if (membership_.linked().contains(node->id)) {
    return failure{failure::kind::conflict, fmt::format("node '{}' is up; end its process first", name)};
  }
  for (const auto& [job, record] : records_->jobs()) {
    if (!depends_on(record, node->id)) continue;
    return failure{failure::kind::conflict,
                   fmt::format("node '{}' has the only copy of some state of job '{}'; bring the node back. "
                               "It can be forgotten only once that job has no state",
                               name, job)};
  }
  cluster_record changed = records_->cluster();
  changed.members.erase(node->id);
  changed.draining.erase(name);
  records_->put(std::move(changed));
  announce_roster();
  return {};
}

result<std::uint64_t> controller::adapt(const std::string& name, const adaptation_request& request) {
  auto job = find_job(name);
  auto aid = job ? queue_adaptation(*job, request, wall_ms()) : job.error();
  if (!aid) return aid;
  claim_changes(job->policies, request.changes, "a user", wall_ms());
  commit(std::move(*job), failpoint::adaptation_queued);
  return aid;
}

result<> controller::abort(const std::string& name, std::uint64_t aid) {
  auto job = find_job(name);
  auto aborted = job ? abort_adaptation(*job, aid, "it was aborted on request", wall_ms()) : job.error();
  if (aborted) commit(std::move(*job), failpoint::adaptation_aborted);
  return aborted;
}

result<> controller::drain(const std::string& name, drain_order order) {
  const auto node = find_node(name);
  if (!node) return node.error();
  cluster_record changed = records_->cluster();
  const bool lasts =
      order == drain_order::drain || (changed.draining.contains(name) && changed.draining[name].boot == 0);
  changed.draining[name] = {lasts ? 0 : node->boot, wall_ms()};
  if (order == drain_order::undrain) changed.draining.erase(name);
  records_->put(std::move(changed));
  announce_roster();
  return {};
}

result<job_record> controller::find_job(const std::string& name) const {
  std::vector<std::string> names;
  for (const auto& [each, record] : records_->jobs()) {
    if (each == name) return record;
    names.push_back(each);
  }
  return unknown("job", name, names);
}

result<node_info> controller::find_node(const std::string& name) const {
  std::vector<std::string> names;
  for (const auto& [id, info] : records_->cluster().members) {
    if (info.name == name) return info;
    names.push_back(info.name);
  }
  return unknown("node", name, names);
}

}  // namespace meander
