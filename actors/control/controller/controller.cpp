#include "actors/control/controller/controller.hpp"

#include <fmt/core.h>

#include "actors/control/controller/job_events.hpp"
#include "actors/control/controller/log_holders.hpp"
#include "actors/control/controller/reconciler.hpp"
#include "actors/control/controller/repairs.hpp"
#include "actors/control/placement.hpp"
#include "storage/base/log.hpp"

namespace meander {
namespace {

constexpr duration store_retry_interval = std::chrono::milliseconds(250);
constexpr duration task_retry_interval = std::chrono::seconds(1);
/// Of the jobs that have ended and have no state.
constexpr std::size_t most_ended_jobs = 50;

bool keeps_late_records(const job_record& job) {
  bool keeps = false;
  for_each_task(job, [&](const task_id&, const component_plan& component, const task_plan& task) {
    keeps = keeps || (task.counts.late > 0 && job.kept_rejects.contains(component.name));
  });
  return keeps;
}

}  // namespace

controller::controller(message_router& router, settings chosen)
    : actor(router, {router.node(), role::controller}),
      settings_(std::move(chosen)),
      membership_(settings_.info, settings_.heartbeat_timeout) {}

void controller::receive(const address& from, message& content) {
  if (content.is<msg::stop>()) return;
  if (awaited_ != 0 && !content.is<msg::stored>())
    return held_mail_.push_back({from, self(), std::move(content)});
  take(from, content);
  for (; awaited_ == 0 && !held_mail_.empty(); held_mail_.pop_front())
    take(held_mail_.front().from, held_mail_.front().content);
}

void controller::take(const address& from, message& content) {
  // One decision may allow the next, but the mail that has waited for it comes first.
  const bool yields = content.is<msg::stored>() && !held_mail_.empty() && !refuse_;
  dispatch<interface_of<role::controller>>(
      content,  //
      [&](msg::stored& answer) { take_stored(std::move(answer)); },
      [&](const msg::election& outcome) { follow_election(outcome); },
      [&](const msg::link_up& news) {
        membership_.link_up(news.peer);
        repairs_asked_.clear();
        if (records_) recall(news.peer.id);
      },
      [&](msg::state_report& memory) { take_state_report(from.node, std::move(memory)); },
      [&](msg::store_layout& layout) {
        if (settings_.has_own_store) store_layout_ = std::move(layout);
      },
      [&](const msg::link_down& news) { link_down(news); },
      [&](node_report& report) { membership_.receive(from.node, std::move(report)); },
      [&](const msg::held& reply) {
        if (reply.failed) return log(log_level::warning, reply.failed->message);
        repairs_done_.emplace(reply.manifest, from.node);
      },
      [&](msg::request& request) { serve(std::move(request)); },
      [&](const msg::inquiry&) { brief_supervisor(nullptr); },
      [&](const policy_outcome& outcome) {
        if (records_ && records_->is_current()) settle_round(outcome);
      });
  if (!records_ || awaited_ != 0) return;

  if (now() < retry_store_at_) {
    wake_at(retry_store_at_);
  } else if (!records_->has_writes() && (!yields || has_taken_over_)) {
    govern();
  }
  if (!records_->has_writes()) return;
  awaited_ = router().new_instance();
  tell<role::job_store>(msg::write_records{awaited_, records_->take_writes()});
}

void controller::post(const address& to, message content) {
  once_stored([this, to, content = std::move(content)]() mutable { actor::post(to, std::move(content)); });
}

void controller::reach(failpoint point) {
  once_stored([this, point] { actor::reach(point); });
}

void controller::once_stored(std::function<void()> effect) {
  if (records_ && records_->has_writes()) return held_effects_.push_back(std::move(effect));
  effect();
}

void controller::take_stored(msg::stored answer) {
  if (answer.serial != awaited_) return;
  awaited_ = 0;
  const auto effects = std::exchange(held_effects_, {});
  const auto refuse = std::exchange(refuse_, nullptr);
  const std::string trouble = answer.failed ? answer.failed->message : "";
  if (std::exchange(store_trouble_, trouble) != trouble && answer.failed)
    log(log_level::warning, "the controller cannot use the store: " + trouble);
  if (!answer.failed) {
    if (answer.found) records_->adopt(std::move(*answer.found));
    has_taken_over_ = answer.found.has_value();
    records_->confirm();
    for (const auto& effect : effects) effect();
    return;
  }

  records_->undo();
  if (refuse) refuse(*answer.failed);
  // These may have been noted for messages that were never sent.
  repairs_asked_.clear();
  refused_boots_.clear();
  retry_store_at_ = now() + store_retry_interval;
  if (!answer.is_superseded) return;
  records_.reset();
  // Or the node could hold the office with nobody in it: a store that went back can repeat an election.
  tell<role::elector>(msg::resign{});
}

void controller::follow_election(const msg::election& outcome) {
  cluster_ = outcome.cluster;
  lease_trouble_ = outcome.failed ? outcome.failed->message : "";
  if (records_ && records_->won_at() == outcome.won_at) return;
  records_.reset();
  roster_edition_ = 0;
  was_current_ = has_taken_over_ = false;
  repairs_asked_.clear();
  if (outcome.won_at == 0) return;
  records_.emplace(outcome.won_at);
  store_trouble_.clear();
  log(log_level::info, "this node is now the controller");
  recall();
}

void controller::link_down(const msg::link_down& news) {
  membership_.link_down(news.peer);
  recalled_.erase(news.peer);
  // A controller that is cut off from most nodes, yet not from an outside store, would keep its lease for
  // ever.
  if (!records_ || settings_.has_own_store) return;
  if (2 * membership_.linked().size() < records_->cluster().members.size())
    tell<role::elector>(msg::resign{});
}

void controller::govern() {
  if (!catch_up()) return;
  if (const instant patience_ends = membership_.start_waiting(now()); now() < patience_ends)
    wake_at(patience_ends);
  admit_nodes();

  cluster_state cluster = view();
  for (const auto& [name, record] : records_->jobs()) {
    if (!record.has_data() || !is_attended(name)) continue;
    reconcile_job(name, cluster);
    ask_for_repairs(record, cluster);
    if (record.active()) stalls_.observe(record, cluster, now());
  }
  repairs_done_.clear();
  remove_old_jobs();
}

void controller::admit_nodes() {
  for (const auto& [id, info] : membership_.linked()) {
    if (!recalled_.contains(id) || is_admitted(info) || refused_boots_.contains(info.boot)) continue;

    for (const auto& [name, record] : records_->jobs()) {
      const auto plugin =
          record.active() && is_attended(name) ? conflicting_plugin(record, info) : std::nullopt;
      if (!plugin || id == self().node || !refused_boots_.insert(info.boot).second) continue;
      const std::string cause = fmt::format(
          "node '{}' has another build of the plug-in '{}' than job '{}' runs with; stop that job to upgrade "
          "it",
          info.name, *plugin, name);
      log(log_level::warning, cause);
      send<role::agent>(id, msg::refusal{cause});
    }
    if (!refused_boots_.contains(info.boot)) admit_node(info);
  }
}

void controller::admit_node(const node_info& info) {
  // First, so that no plan that the node gets has an epoch from before its start.
  for (const auto& [name, record] : records_->jobs()) {
    if (!record.active()) continue;
    job_record job = record;
    if (renew_logs_on(job, info.id)) commit(std::move(job));
  }
  // A new disk under an old name takes the old one's place. The links refuse two live nodes of one name.
  cluster_record changed = records_->cluster();
  std::erase_if(changed.members, [&](const auto& member) { return member.second.name == info.name; });
  changed.members[info.id] = info;
  records_->put(std::move(changed));
  reach(failpoint::controller_admitted);
  announce_roster();
  for (const auto& [name, record] : records_->jobs()) announce_job(name, info.id);
}

void controller::remove_old_jobs() {
  std::vector<const job_record*> ended;
  for (const auto& [name, record] : records_->jobs()) {
    const bool is_spent = !record.keeps_state() && !keeps_late_records(record);
    if (is_spent || (!record.active() && record.stable == 0)) ended.push_back(&record);
  }
  if (ended.size() <= most_ended_jobs) return;
  // One at a time, so that a long backlog does not hold up the running jobs.
  const auto age = [](const job_record* job) { return std::pair(job->changed_at, job->incarnation); };
  remove_job(std::string(std::ranges::min(ended, {}, age)->name));
}

void controller::remove_job(const std::string& name) {
  records_->remove_job(name);
  stalls_.forget(name);
  if (settings_.submitted) settings_.submitted->erase(name);
  retry_at_.erase(name);
  announce_roster();
}

void controller::reconcile_job(const std::string& name, cluster_state& cluster) {
  const auto retry = retry_at_.find(name);
  const bool retry_is_due = retry != retry_at_.end() && now() >= retry->second;
  if (retry_is_due) retry_at_.erase(retry);
  const job_record& recorded_job = records_->jobs().at(name);
  if (!recorded_job.active() && repairs_done_.empty()) return;

  // A copy, since a record changes only by commit().
  job_record job = recorded_job;
  const reconciliation outcome = reconcile(job, cluster, retry_is_due, settings_.outline, wall_ms());
  if (outcome.wants_retry) wake_at(retry_at_.try_emplace(name, now() + task_retry_interval).first->second);

  bool repaired = false;
  for (const auto& [manifest, holder] : repairs_done_)
    repaired = note_repair(job, manifest, holder, cluster) || repaired;
  if (!outcome.changed && !repaired) return;

  const std::optional<failpoint> recorded =
      repaired && !outcome.reached ? failpoint::controller_repaired : outcome.reached;
  commit(std::move(job), recorded);
}

void controller::commit(job_record changed, std::optional<failpoint> recorded) {
  const std::string name = changed.name;
  const auto incarnations = incarnations_with_state();
  const auto before = records_->jobs().find(name);
  changed.changed_at = wall_ms();
  const auto news = events_between(before == records_->jobs().end() ? nullptr : &before->second, changed);
  records_->put(std::move(changed));
  once_stored([name, news] {
    for (const job_event& item : news) log(item.level, item.message, {{"job", name}, {"event", item.event}});
  });
  if (recorded) reach(*recorded);
  // The record first, so that a node that erases a job's data knows how the job has ended.
  announce_job(name);
  if (incarnations != incarnations_with_state()) announce_roster();
}

void controller::ask_for_repairs(const job_record& job, const cluster_state& cluster) {
  std::erase_if(repairs_asked_, [&](const auto& asked) {
    return asked.first.job == job.incarnation &&
           (asked.first.step < job.stable || repairs_done_.contains(asked));
  });
  for (auto& [node, order] : plan_repairs(job, cluster)) {
    if (repairs_asked_.emplace(order.manifest, node).second)
      send<role::checkpoint_replica>(node, std::move(order));
  }
}

void controller::tell_nodes(std::optional<node_id> only, const auto& news) {
  // While a write is in doubt a job may be in the store that our copy lacks, and it would pass for garbage.
  invariant(records_->is_current(), "only what the store holds is announced");
  for (const auto& [id, info] : membership_.linked()) {
    if (only.value_or(id) == id && recalled_.contains(id) && is_admitted(info)) send<role::agent>(id, news);
  }
}

void controller::announce_roster(std::optional<node_id> only) {
  msg::roster roster{.term = records_->term(),
                     .edition = ++roster_edition_,
                     .cluster = cluster_,
                     .controller = self().node,
                     .kept = {incarnations_with_state(), records_->cluster().next_incarnation},
                     .version = records_->cluster().version,
                     .draining = records_->cluster().draining,
                     .recorded = {{}, records_->cluster().next_incarnation}};
  for (const auto& [name, record] : records_->jobs()) roster.recorded.incarnations.insert(record.incarnation);
  for (const auto& [id, info] : records_->cluster().members) roster.members.push_back(info);
  tell_nodes(only, roster);
}

void controller::announce_job(const std::string& name, std::optional<node_id> only) {
  if (is_attended(name)) tell_nodes(only, msg::plan{records_->term(), records_->jobs().at(name)});
}

void controller::announce_all(std::optional<node_id> only) {
  announce_roster(only);
  for (const auto& [name, record] : records_->jobs()) announce_job(name, only);
}

bool controller::is_admitted(const node_info& info) const {
  const auto member = records_->cluster().members.find(info.id);
  return member != records_->cluster().members.end() && member->second.boot == info.boot;
}

std::set<std::uint64_t> controller::incarnations_with_state() const {
  std::set<std::uint64_t> incarnations;
  for (const auto& [name, record] : records_->jobs()) {
    if (record.has_data()) incarnations.insert(record.incarnation);
  }
  return incarnations;
}

cluster_state controller::view() const {
  cluster_state cluster = membership_.view(records_->cluster().members, now());
  cluster.controller = self().node;
  cluster.types = settings_.types;
  for (auto& [id, node] : cluster.nodes) {
    // It may remember later plans than the store has, and work would be given out on the old ones.
    if (cluster.is_up(id) && !recalled_.contains(id)) node.state = node_view::liveness::unheard;
    const auto order = records_->cluster().draining.find(node.info.name);
    node.draining = order != records_->cluster().draining.end() &&
                    (order->second.boot == 0 || order->second.boot == node.info.boot);
    if (node.draining) node.draining_since = order->second.since_ms;
  }
  for (const auto& [name, record] : records_->jobs()) {
    if (!record.active()) continue;
    const auto count = [&](const task_id&, const component_plan&, const task_plan& task) {
      if (const auto node = cluster.nodes.find(task.node); node != cluster.nodes.end()) ++node->second.load;
    };
    for_each_task(record, count);
    for_each_worker(record, count);
  }
  return cluster;
}

}  // namespace meander
