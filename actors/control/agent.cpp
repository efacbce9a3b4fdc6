#include "actors/control/agent.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "storage/base/log.hpp"

namespace meander {
namespace {

/// News that comes in a burst shares a report.
constexpr duration report_spacing = std::chrono::milliseconds(2);

}  // namespace

agent::agent(const node_services& node, const node_settings& settings, const installed_types& installed,
             node_identity identity, std::uint64_t boot, network* links, node_notices& notices)
    : actor(node.post, {node.post.node(), role::agent}),
      node_(node),
      settings_(settings),
      identity_(std::move(identity)),
      boot_(boot),
      links_(links),
      notices_(notices),
      tasks_(node, installed, boot, *this) {}

void agent::receive(const address& from, message& content) {
  if (std::holds_alternative<msg::stop>(content)) return;
  dispatch(
      content,  //
      [&](const msg::start&) { update_connections(); },
      [&](const msg::roster& roster) { follow_roster(roster); },
      [&](msg::plan& plan) { follow_plan(std::move(plan)); },
      [&](const msg::election& outcome) { follow_election(outcome); },
      [&](const msg::refusal& refusal) {
        give_up({failure::kind::conflict, refusal.cause});
      },
      [&](const msg::link_up& news) { link_up(news.peer); },
      [&](const msg::link_down& news) {
        log(log_level::warning, fmt::format("lost node '{}': {}", peers_[news.peer], news.cause),
            {{"peer", peers_[news.peer]}});
        peers_.erase(news.peer);
        has_news_ = true;
      },
      [&](const msg::link_failed& news) { link_failed(news); },
      [&](msg::request& request) { forward(std::move(request)); },
      [&](task_report& report) {
        tasks_.receive(std::move(report));
        has_news_ = true;
      },
      [&](const msg::disk_trouble& news) {
        if (!news.cause.empty()) log(log_level::error, news.cause);
        disk_trouble_[from.role] = news.cause;
        has_news_ = true;
      });
  if (refused_ && now() >= refused_->second) give_up(std::exchange(refused_, std::nullopt)->first);
  if (refused_) wake_at(refused_->second);
  if (has_news_) report();
}

void agent::follow_roster(const msg::roster& roster) {
  if (roster.term < identity_.term || (identity_.cluster != 0 && roster.cluster != identity_.cluster)) return;
  if (roster_ && std::tie(roster.term, roster.edition) <= std::tie(roster_->term, roster_->edition)) return;
  roster_ = roster;
  if (settings_.monitor_interval.count() > 0) send(local(role::monitor), roster);
  // A peer that is no member yet may know no address but ours.
  for (const auto& [peer, name] : peers_) {
    if (std::ranges::count(roster.members, peer, &node_card::id) == 0) send({peer, role::agent}, roster);
  }
  join_cluster(roster.cluster, roster.term);
  update_connections();

  std::erase_if(board_.plans, [&](const auto& each) {
    const std::uint64_t incarnation = each.second->incarnation;
    const bool is_over = roster.kept.is_garbage(incarnation);
    if (is_over) tasks_.retire_job(incarnation);
    return is_over;
  });
  for (const role keeper : {role::log_keeper, role::checkpoint_keeper}) {
    send(local(keeper), roster.kept);
  }
  board_.joined = std::any_of(roster.members.begin(), roster.members.end(),
                              [&](const node_card& member) { return member.boot == boot_; });
  if (board_.joined) refused_.reset();
  notices_.post(board_);
  has_news_ = true;
}

void agent::follow_plan(msg::plan plan) {
  if (!roster_ || plan.term < identity_.term || plan.modified <= plan_revisions_[plan.job.name]) return;
  // A roster that another node passed on can overtake the controller's own messages.
  const std::uint64_t incarnation = plan.job.incarnation;
  if (roster_->kept.is_garbage(incarnation)) return;
  reach(failpoint::node_plan_received);
  plan_revisions_[plan.job.name] = plan.modified;
  const auto job = std::make_shared<const job_record>(std::move(plan.job));
  const auto before = std::exchange(board_.plans[job->name], job);
  if (before && before->incarnation != incarnation) tasks_.retire_job(before->incarnation);
  notices_.post(board_);

  if (tasks_.follow(job)) {
    send(self(), msg::resync{self().node});
    for (const auto& [peer, name] : peers_) send({peer, role::agent}, msg::resync{self().node});
    has_news_ = true;
  }
  // After the tasks, so that none asks for what the keepers are about to trim.
  for (const role keeper : {role::log_keeper, role::checkpoint_keeper})
    send(local(keeper), msg::plan_changed{.job = job});
}

void agent::follow_election(const msg::election& outcome) {
  isolation_ = outcome.failed ? "the store cannot be used: " + outcome.failed->message : "";
  if (outcome.failed && outcome.failed->what != failure::kind::unavailable) return give_up(*outcome.failed);
  if (outcome.failed) log(log_level::warning, isolation_);
  if (outcome.cluster != 0) join_cluster(outcome.cluster, identity_.term);
  is_elected_ = outcome.term != 0;
  controller_address_ = outcome.controller_address;
  update_connections();
}

void agent::link_up(const node_card& peer) {
  log(log_level::info, fmt::format("linked with node '{}' at {}", peer.name, peer.address),
      {{"peer", peer.name}});
  peers_[peer.id] = peer.name;
  // The peer has had the link for a while, and may have written to tasks that we started only since.
  send({peer.id, role::agent}, msg::resync{self().node});
  // A newcomer may know no address but ours.
  if (roster_) send({peer.id, role::agent}, *roster_);
  has_news_ = true;
}

void agent::link_failed(const msg::link_failed& news) {
  const std::string cause = fmt::format("no link with {}: {}", news.address, news.cause.message);
  log(log_level::warning, cause);
  if (board_.joined || !dialled_.contains(news.address)) return;
  isolation_ = cause;
  // A name stays taken until the cluster notices that its former bearer is gone.
  if (news.cause.what == failure::kind::invalid && !refused_) {
    refused_ = {{news.cause.what, cause}, now() + settings_.heartbeat_timeout * 3 / 2};
  }
}

void agent::forward(msg::request request) {
  if (has_controller()) return send({roster_->controller, role::controller}, std::move(request));
  // A controller that cannot read the store has sent no roster, and knows best why.
  if (is_elected_) return send(local(role::controller), std::move(request));
  const std::string cause = isolation_.empty() ? "" : ": " + isolation_;
  send(request.client,
       msg::reply{failure{failure::kind::unavailable,
                          fmt::format("node '{}' cannot reach a controller{}", settings_.name, cause)}});
}

void agent::join_cluster(std::uint64_t cluster, revision term) {
  if (identity_.cluster == cluster && identity_.term == term) return;
  identity_.cluster = cluster;
  identity_.term = term;
  if (links_ != nullptr) links_->join_cluster(cluster);
  // An older controller's plans start only tasks that are fenced off, so a full disk need not stop the node.
  if (const auto saved = save_identity(node_.data, identity_); !saved)
    log(log_level::warning, saved.error().message);
}

void agent::update_connections() {
  if (links_ == nullptr) return;
  std::set<std::string> wanted;
  if (settings_.join && (!roster_ || !has_controller())) wanted.insert(*settings_.join);
  if (!controller_address_.empty()) wanted.insert(controller_address_);
  for (const node_card& member : roster_ ? roster_->members : std::vector<node_card>{}) {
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
  notices_.post(board_);
}

void agent::report() {
  if (!has_controller()) return;
  if (now() < next_report_) return wake_at(next_report_);
  node_report summary{.tasks = tasks_.reports(), .file_roots = settings_.file_roots};
  for (const auto& [peer, name] : peers_) summary.links.insert(peer);
  for (const auto& [keeper, cause] : disk_trouble_) {
    if (!cause.empty()) summary.disk_trouble = cause;
  }
  send({roster_->controller, role::controller}, std::move(summary));
  has_news_ = false;
  next_report_ = now() + report_spacing;
}

bool agent::has_controller() const {
  return roster_ && (roster_->controller == self().node || peers_.contains(roster_->controller));
}

}  // namespace meander
