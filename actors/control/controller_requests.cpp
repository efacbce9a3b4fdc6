#include <fmt/core.h>

#include <algorithm>

#include <meander/options.hpp>

#include "actors/control/controller.hpp"
#include "actors/protocol/admission.hpp"
#include "actors/protocol/job_report.hpp"
#include "actors/protocol/placement.hpp"
#include "actors/protocol/steering.hpp"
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

}  // namespace

void controller::serve(msg::request request) {
  msg::reply reply;
  result<> outcome;
  if (!ledger_) {
    outcome = failure{failure::kind::unavailable, "a controller is being elected"};
  } else if (request.what == kind::status && roster_edition_ > 0) {
    reply.status = status();
  } else if (!ledger_->is_current()) {
    outcome = store_failure(store_trouble_);
  } else if (request.what == kind::submit) {
    const auto receipt = submit(std::move(request.outline), request.how);
    if (receipt) reply.receipt = *receipt;
    if (!receipt) outcome = receipt.error();
  } else if (request.what == kind::forget) {
    outcome = forget(request.name);
  } else {
    outcome = end_job(request.name, request.what == kind::stop ? job_phase::stopping : job_phase::cancelled);
  }
  if (!outcome) reply.failed = outcome.error();
  if (!outcome && ledger_ && !ledger_->is_current() && outcome.error().what != failure::kind::unavailable) {
    reply.failed = store_failure(outcome.error().message);
  }
  send(request.client, std::move(reply));
}

cluster_status controller::status() const {
  const cluster_view cluster = view();
  cluster_status shown{.controller = settings_.card.name, .store_trouble = store_trouble_};
  for (const auto& [id, node] : cluster.nodes) {
    shown.nodes.push_back({node.card.name, cluster.is_up(id), node.card.address, node.card.labels,
                           node.report != nullptr ? node.report->disk_trouble : ""});
  }
  std::sort(shown.nodes.begin(), shown.nodes.end(),
            [](const node_status& one, const node_status& other) { return one.name < other.name; });
  for (const auto& [name, entry] : ledger_->jobs()) {
    job_status job = describe_job(entry.job, cluster, store_trouble_);
    if (settings_.store_is_embedded && !store_trouble_.empty() && entry.job.active() && !job.faulty) {
      job.state = job_state::waiting;
      job.faulty = true;
      job.reason = fmt::format("node '{}' cannot use its disk: {}", settings_.card.name, store_trouble_);
    }
    shown.jobs.push_back(std::move(job));
  }
  if (settings_.store_is_embedded) {
    shown.single_points_of_failure.push_back(fmt::format(
        "the store and the controller are only on node '{}'; etcd removes this", settings_.card.name));
  }
  return shown;
}

result<submit_receipt> controller::submit(job_record outline, const submit_options& how) {
  const std::string name = outline.name;
  if (const std::size_t size = encode(outline).size(); size > max_outline_bytes) {
    return failure{failure::kind::invalid,
                   fmt::format("job '{}' is too large: its record takes {} bytes, and the limit is {}", name,
                               size, max_outline_bytes)};
  }
  const cluster_view cluster = view();
  const auto found = ledger_->jobs().find(name);
  const job_record* earlier = found == ledger_->jobs().end() ? nullptr : &found->second.job;
  bool at_rest = true;
  if (earlier != nullptr && is_attended(name)) {
    for_each_task(*earlier, [&](const task_id&, const component_plan&, const task_plan& task) {
      at_rest = at_rest && !is_in_place(task, cluster);
    });
  }

  auto admitted = admit(std::move(outline), how, earlier, at_rest, cluster.nodes.size());
  if (!admitted) return admitted.error();
  if (admitted->receipt.what == submit_receipt::outcome::already_finished) return admitted->receipt;
  if (admitted->job.incarnation == 0) {
    cluster_record changed = ledger_->cluster();
    changed.job_names.insert(name);
    admitted->job.incarnation = changed.next_incarnation++;
    if (const auto committed = ledger_->commit(std::move(changed)); !committed) return committed.error();
    reach(failpoint::controller_submitting);
  }
  submitted_.insert(name);
  if (const auto committed = commit(std::move(admitted->job), failpoint::controller_submitted); !committed) {
    submitted_.erase(name);
    return committed.error();
  }
  return admitted->receipt;
}

result<> controller::end_job(const std::string& name, job_phase wanted) {
  const auto found = ledger_->jobs().find(name);
  if (found == ledger_->jobs().end()) {
    std::vector<std::string> names;
    for (const auto& [each, entry] : ledger_->jobs()) names.push_back(each);
    return unknown("job", name, names);
  }
  job_record job = found->second.job;
  // A job that has already ended stays as it is.
  if (wanted == job_phase::stopping ? job.phase != job_phase::running : !job.keeps_state()) return {};
  if (job.active()) note_counts(job, view());
  job.phase = wanted;
  if (wanted == job_phase::cancelled) job.saved.clear();
  return commit(std::move(job));
}

result<> controller::forget(const std::string& name) {
  std::vector<std::string> names;
  for (const auto& [id, card] : ledger_->cluster().members) {
    names.push_back(card.name);
    if (card.name != name) continue;
    if (membership_.linked().contains(id)) {
      return failure{failure::kind::conflict, fmt::format("node '{}' is up; end its process first", name)};
    }
    for (const auto& [job, entry] : ledger_->jobs()) {
      if (!depends_on(entry.job, id)) continue;
      return failure{
          failure::kind::conflict,
          fmt::format("node '{}' has the only copy of some state of job '{}'; bring the node back, or "
                      "cancel the job first",
                      name, job)};
    }
    cluster_record changed = ledger_->cluster();
    changed.members.erase(id);
    if (auto committed = ledger_->commit(std::move(changed)); !committed) return committed;
    announce_roster();
    return {};
  }
  return unknown("node", name, names);
}

}  // namespace meander
