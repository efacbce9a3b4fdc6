#include "actors/control/node/agent.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "storage/base/log.hpp"

namespace meander {
namespace {

/// News that comes in a burst shares a report.
constexpr duration report_spacing = std::chrono::milliseconds(2);

}  // namespace

agent::agent(const node_services& node, const node_settings& settings, const installed_types& installed,
             origin from, network* links, node_notices& notices)
    : actor(node.router, {node.router.node(), role::agent}),
      node_(node),
      settings_(settings),
      identity_(std::move(from.identity)),
      boot_(from.boot),
      has_own_store_(from.has_own_store),
      links_(links),
      notices_(notices),
      tasks_(node, installed, boot_, *this),
      roster_(std::move(from.memory.roster)) {
  for (job_record& job : from.memory.jobs) {
    const std::uint64_t incarnation = job.incarnation;
    remembered_[incarnation] = std::make_shared<const job_record>(std::move(job));
  }
  // A first node that has lost its disk is started as it always was, and the others are dialling it.
  if (has_own_store_ && !settings.join && identity_.cluster == 0)
    founds_at_ = now() + (links != nullptr ? settings.heartbeat_timeout / 2 : duration(0));
}

void agent::receive(const address& from, message& content) {
  if (content.is<msg::stop>()) return;
  dispatch<interface_of<role::agent>>(
      content,  //
      [&](const msg::start&) { start(); }, [&](const msg::roster& roster) { follow_roster(from, roster); },
      [&](msg::plan& plan) { follow_plan(from, std::move(plan)); },
      [&](const msg::plan_changed& saved) { act_on_plan(saved.job); },
      [&](const msg::recall& question) {
        if (identity_.cluster == 0 && settings_.join) join_cluster(question.cluster, 0);
        if (identity_.cluster == 0) early_recall_ = {from.node, question};
        if (identity_.cluster == question.cluster) recollect(from.node);
      },
      [&](const msg::introductions& news) {
        if (news.cluster != identity_.cluster || board_.joined) return;
        introduced_.insert(news.addresses.begin(), news.addresses.end());
        update_connections();
      },
      [&](const msg::election& outcome) { follow_election(outcome); },
      [&](const msg::refusal& refusal) {
        give_up({failure::kind::conflict, refusal.cause});
      },
      [&](const msg::link_up& news) { link_up(news.peer); },
      [&](const msg::link_down& news) {
        log(log_level::warning, fmt::format("lost node '{}': {}", peers_[news.peer].name, news.cause),
            {{"peer", peers_[news.peer].name}});
        peers_.erase(news.peer);
        has_news_ = true;
      },
      [&](const msg::link_failed& news) { link_failed(news); },
      [&](msg::request& request) { forward(std::move(request)); },
      [&](task_report& report) {
        tasks_.receive(std::move(report));
        has_news_ = true;
      },
      [&](const msg::down& news) {
        tasks_.note_failure(from.task, news.cause);
        has_news_ = true;
      },
      [&](const msg::disk_trouble& news) {
        if (!news.cause.empty()) log(log_level::error, news.cause);
        disk_trouble_[from.role] = news.cause;
        has_news_ = true;
      });
  if (founds_at_ && now() >= *founds_at_) join_cluster(identity_.id, 0);
  if (founds_at_) wake_at(*founds_at_);
  if (refused_ && now() >= refused_->second) give_up(std::exchange(refused_, std::nullopt)->first);
  if (refused_) wake_at(refused_->second);
  if (has_news_) report();
}

void agent::start() {
  if (roster_) act_on_roster();
  update_connections();
}

void agent::follow_roster(const address& from, const msg::roster& roster) {
  const bool replaces_member =
      founds_at_ && std::ranges::count(roster.members, settings_.name, &node_info::name) > 0;
  if (identity_.cluster == 0 ? !settings_.join && !replaces_member : roster.cluster != identity_.cluster)
    return;
  if (roster.term < identity_.term) {
    if (from.role == role::controller) recollect(from.node);
    return;
  }
  if (roster_ && std::tie(roster.term, roster.edition) <= std::tie(roster_->term, roster_->edition)) return;
  roster_ = roster;
  // A peer that is no member yet may know no address but ours.
  for (const auto& [peer, info] : peers_) {
    if (std::ranges::count(roster.members, peer, &node_info::id) == 0) send<role::agent>(peer, roster);
  }
  join_cluster(roster.cluster, roster.term);
  act_on_roster();
}

void agent::act_on_roster() {
  const msg::roster& roster = *roster_;
  tell<role::monitor>(roster);
  tell<role::store>(roster);
  tell<role::broker>(roster);
  tell<role::plan_store>(roster);
  std::erase_if(remembered_, [&](const auto& each) { return roster.recorded.is_garbage(each.first); });
  std::erase_if(board_.plans, [&](const auto& each) {
    const std::uint64_t incarnation = each.second->incarnation;
    const bool is_over = roster.kept.is_garbage(incarnation);
    if (is_over) tasks_.retire_job(incarnation);
    return is_over;
  });
  board_.joined = std::ranges::count(roster.members, boot_, &node_info::boot) > 0;
  if (board_.joined) {
    refused_.reset();
    introduced_.clear();
    link_trouble_.clear();
  }
  update_connections();
  notices_.router(board_);
  has_news_ = true;
}

void agent::follow_plan(const address& from, msg::plan plan) {
  if (plan.term < identity_.term) return recollect(from.node);
  const auto job = std::make_shared<const job_record>(std::move(plan.job));
  remembered_[job->incarnation] = job;
  tell<role::plan_store>(msg::plan_changed{.job = job});
}

void agent::act_on_plan(const std::shared_ptr<const job_record>& job) {
  // A roster can overtake the plan.
  const std::uint64_t incarnation = job->incarnation;
  if (!roster_ || roster_->kept.is_garbage(incarnation) || !job->has_data()) return;
  const auto before = std::exchange(board_.plans[job->name], job);
  if (before && before->incarnation == incarnation && before->version == job->version) return;
  reach(failpoint::node_plan_received);
  if (before && before->incarnation != incarnation) tasks_.retire_job(before->incarnation);
  notices_.router(board_);
  has_news_ = has_news_ || job->adapting;

  if (tasks_.follow(job)) {
    tell<role::agent>(msg::resync{self().node});
    for (const auto& [peer, info] : peers_) send<role::agent>(peer, msg::resync{self().node});
    has_news_ = true;
  }
  // After the tasks, so that none asks for what the replicas are about to trim.
  tell<role::log_replica>(msg::plan_changed{.job = job});
  tell<role::checkpoint_replica>(msg::plan_changed{.job = job});
}

void agent::recollect(node_id controller) {
  msg::state_report memory{identity_.term, roster_};
  for (const auto& [incarnation, job] : remembered_) memory.jobs.push_back(*job);
  send<role::controller>(controller, std::move(memory));
}

void agent::follow_election(const msg::election& outcome) {
  store_trouble_ = outcome.failed ? "the store cannot be used: " + outcome.failed->message : "";
  if (outcome.failed && outcome.failed->what != failure::kind::unavailable) return give_up(*outcome.failed);
  if (outcome.failed) log(log_level::warning, store_trouble_);
  if (outcome.cluster != 0) join_cluster(outcome.cluster, identity_.term);
  is_elected_ = outcome.won_at != 0;
  controller_address_ = outcome.controller_address;
  update_connections();
}

void agent::link_up(const node_info& peer) {
  log(log_level::info, fmt::format("linked with node '{}' at {}", peer.name, peer.address),
      {{"peer", peer.name}});
  // A node that has no cluster either was told to join this one.
  if (founds_at_ && peer.cluster == 0) join_cluster(identity_.id, 0);
  if (!board_.joined && identity_.cluster != 0 && !peers_.empty()) {
    msg::introductions news{identity_.cluster};
    for (const auto& [other, info] : peers_) news.addresses.insert(info.address);
    send<role::agent>(peer.id, std::move(news));
  }
  peers_[peer.id] = peer;
  // The peer has had the link for a while, and may have written to tasks that we started only since.
  send<role::agent>(peer.id, msg::resync{self().node});
  // A newcomer may know no address but ours.
  if (roster_) send<role::agent>(peer.id, *roster_);
  has_news_ = true;
}

void agent::link_failed(const msg::link_failed& news) {
  const std::string cause = fmt::format("no link with {}: {}", news.address, news.cause.message);
  log(log_level::warning, cause);
  if (board_.joined || !dialled_.contains(news.address)) return;
  if (peers_.empty()) link_trouble_ = cause;
  // A stranger at a member's address is no reason to leave.
  if (roster_ && std::ranges::count(roster_->members, news.address, &node_info::address) > 0 &&
      news.cause.message.find("belongs to another cluster") != std::string::npos) {
    return;
  }
  // A name stays taken until the cluster notices that its former bearer is gone.
  if (news.cause.what == failure::kind::invalid && !refused_) {
    refused_ = {{news.cause.what, cause}, now() + settings_.heartbeat_timeout * 3 / 2};
  }
}

void agent::forward(msg::request request) {
  if (request.what == msg::request::kind::promote) return forward_promotion(std::move(request));
  if (request.what == msg::request::kind::read_rejects) return forward_to_holder(std::move(request));
  // A controller that cannot read the store has sent no roster, and knows best why.
  if (is_elected_ && !board_.joined) return tell<role::controller>(std::move(request));
  if (has_controller()) return send<role::controller>(roster_->controller, std::move(request));
  if (is_elected_) return tell<role::controller>(std::move(request));
  const bool blames_link = !link_trouble_.empty() && (!roster_ || store_trouble_.empty());
  const std::string& cause = blames_link ? link_trouble_ : store_trouble_;
  send<role::client>(request.client,
                     msg::reply{failure{failure::kind::unavailable,
                                        fmt::format("node '{}' cannot reach a controller{}{}", settings_.name,
                                                    cause.empty() ? "" : ": ", cause)}});
}

void agent::forward_to_holder(msg::request request) {
  const node_id holder = *request.part.holders.begin();
  if (holder == self().node || peers_.contains(holder))
    return send<role::checkpoint_replica>(holder, std::move(request));
  send<role::client>(request.client,
                     msg::reply{failure{failure::kind::unavailable, "no node that has them is up"}});
}

void agent::forward_promotion(msg::request request) {
  const auto refuse = [&](failure::kind what, std::string cause) {
    send<role::client>(request.client, msg::reply{failure{what, std::move(cause)}});
  };
  if (!has_own_store_) return refuse(failure::kind::conflict, "this cluster's store is in etcd");
  const auto peer =
      std::ranges::find(peers_, request.name, [](const auto& each) { return each.second.name; });
  if (request.name != settings_.name && peer == peers_.end()) {
    return refuse(failure::kind::missing,
                  fmt::format("node '{}' has no link with a node '{}'", settings_.name, request.name));
  }
  send<role::store>(peer == peers_.end() ? self().node : peer->first, std::move(request));
}

void agent::join_cluster(std::uint64_t cluster, revision term) {
  if (identity_.cluster == cluster && identity_.term == term) return;
  const bool is_new = std::exchange(identity_.cluster, cluster) != cluster;
  identity_.term = term;
  founds_at_.reset();
  if (links_ != nullptr) links_->join_cluster(cluster);
  // An older controller's plans start only tasks that are fenced off, so a full disk need not stop the node.
  if (const auto saved = save_identity(node_.data, identity_); !saved)
    log(log_level::warning, saved.error().message);
  if (is_new) tell<role::store>(msg::joined{cluster});
  if (const auto asked = std::exchange(early_recall_, std::nullopt);
      asked && asked->second.cluster == cluster)
    recollect(asked->first);
}

void agent::update_connections() {
  if (links_ == nullptr) return;
  std::set<std::string> wanted = introduced_;
  if (settings_.join && (!board_.joined || !has_controller())) wanted.insert(*settings_.join);
  if (!controller_address_.empty()) wanted.insert(controller_address_);
  for (const node_info& member : roster_ ? roster_->members : std::vector<node_info>{}) {
    if (member.id != self().node && member.address != links_->address()) wanted.insert(member.address);
  }
  for (const std::string& address : wanted) {
    if (!dialled_.contains(address)) links_->connect(address);
  }
  for (const std::string& address : dialled_) {
    if (!wanted.contains(address)) links_->stop_connecting(address);
  }
  dialled_ = std::move(wanted);
}

void agent::give_up(failure cause) {
  board_.fatal = std::move(cause);
  notices_.router(board_);
}

void agent::report() {
  if (!has_controller()) return;
  if (now() < next_report_) return wake_at(next_report_);
  node_report summary{.tasks = tasks_.reports(), .file_roots = settings_.file_roots};
  for (const auto& [peer, info] : peers_) summary.links.insert(peer);
  for (const auto& [name, job] : board_.plans) {
    if (job->adapting) summary.adaptations.emplace(job->incarnation, job->adapting->aid);
  }
  for (const auto& [replica, cause] : disk_trouble_) {
    if (!cause.empty()) summary.disk_trouble = cause;
  }
  send<role::controller>(roster_->controller, std::move(summary));
  has_news_ = false;
  next_report_ = now() + report_spacing;
}

bool agent::has_controller() const {
  return roster_ && (roster_->controller == self().node || peers_.contains(roster_->controller));
}

}  // namespace meander
