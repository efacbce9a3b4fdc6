#include "actors/control/monitor/monitor.hpp"

#include <algorithm>
#include <utility>

#include "actors/control/monitor/monitor_messages.hpp"
#include "actors/runtime/ping.hpp"
#include "actors/runtime/roster.hpp"

namespace meander {
namespace {

/// A node probes this many of the nodes on either side of it, so up to twice as many and one know all their
/// links. Other links are measured once they carry records.
constexpr std::size_t probed_on_each_side = 4;
constexpr int intervals_between_probes = 4;
constexpr int intervals_between_padding = 20;
/// On a link below `slow_bandwidth`, padding would otherwise take a noticeable share.
constexpr int intervals_between_slow_padding = 100;
constexpr double slow_bandwidth = 300e3;
constexpr std::size_t padding_bytes = std::size_t{32} << 10;
/// A link that carries less in an interval, and was not probed, is left out of the summary.
constexpr std::uint64_t least_reported_bytes = 256;
constexpr std::size_t most_relayed = 4096;

double in_seconds(duration span) {
  return std::chrono::duration<double>(span).count();
}

}  // namespace

void monitor::receive(const address& from, message& content) {
  if (content.is<msg::stop>()) return;
  dispatch<interface_of<role::monitor>>(
      content,
      [&](const msg::roster& roster) {
        root_ = roster.controller;
        members_.clear();
        for (const node_info& member : roster.members) members_.insert(member.id);
      },
      [&](const msg::link_up& news) { linked_.insert(news.peer.id); },
      [&](const msg::link_down& news) {
        linked_.erase(news.peer);
        probed_at_.erase(news.peer);
        timed_at_.erase(news.peer);
      },
      [&](task_summary& task) { own_.tasks.push_back(std::move(task)); },
      [&](msg::summaries& batch) { relay(std::move(batch.nodes)); },
      [&](const msg::probe&) { /* The router has timed it. */ },
      [&](const msg::ping& echo) {
        own_.links[from.node].round_trip_ms = 1000 * in_seconds(std::max(echo.round_trip, duration(1)));
      });
  if (now() >= summarise_at_) summarise();
  if (now() >= inquire_at_) inquire();
  wake_at(std::min(inquire_at_, summarise_at_));
}

void monitor::relay(std::vector<node_summary> summaries) {
  if (root_ == self().node) return tell<role::supervisor>(msg::summaries{std::move(summaries)});
  for (node_summary& each : summaries) {
    if (relayed_.size() < most_relayed) relayed_.push_back(std::move(each));
  }
}

void monitor::inquire() {
  for (const address& resident : settings_.residents())
    send<role::task, role::worker>(resident, msg::inquiry{now()});
  probe_links();
  // Nodes whose clocks agree measure together, and so the policies' round finds all summaries fresh.
  const duration half = settings_.interval / 2;
  const duration late =
      (std::chrono::milliseconds(router().time().wall_ms()) + half) % settings_.interval - half;
  inquire_at_ = now() + settings_.interval - late;
  summarise_at_ = now() + settings_.interval / 10;
}

void monitor::probe_links() {
  const std::vector<node_id> live = live_nodes();
  const auto own = static_cast<std::size_t>(std::ranges::find(live, self().node) - live.begin());
  for (std::size_t index = 0; index < live.size(); ++index) {
    const node_id peer = live[index];
    const std::size_t apart = index > own ? index - own : own - index;
    const bool is_near = std::min(apart, live.size() - apart) <= probed_on_each_side;
    const auto is_due = [&](const std::map<node_id, instant>& last, int intervals) {
      return !last.contains(peer) || now() >= last.at(peer) + intervals * settings_.interval;
    };
    if (peer == self().node) continue;
    if ((is_near || !is_due(timed_at_, intervals_between_padding)) &&
        is_due(probed_at_, intervals_between_probes)) {
      probed_at_[peer] = now();
      send<role::monitor>(peer, msg::ping{now()});
    }
    if (is_near && is_due(timed_at_, slow_links_.contains(peer) ? intervals_between_slow_padding
                                                                : intervals_between_padding))
      send<role::monitor>(peer, msg::probe{.padding = std::string(padding_bytes, '\0')});
  }
}

void monitor::summarise() {
  summarise_at_ = instant::max();
  const double seconds = in_seconds(now() - std::exchange(summarised_at_, now()));
  read_machine(seconds);
  for (const auto& [peer, totals] : router().traffic().take()) {
    if (totals.sent_timed) timed_at_[peer] = now();
    if (totals.received_bytes < least_reported_bytes) continue;
    link_reading& link = own_.links[peer];
    link.bytes = static_cast<double>(totals.received_bytes) / seconds;
    if (totals.timed_bytes > 0)
      link.bandwidth = static_cast<double>(totals.timed_bytes) / in_seconds(totals.occupied);
    if (link.bandwidth >= slow_bandwidth) slow_links_.erase(peer);
    if (link.bandwidth > 0 && link.bandwidth < slow_bandwidth) slow_links_.insert(peer);
  }
  for (auto& [peer, link] : own_.links) link.seconds = seconds;
  own_.node = self().node;

  msg::summaries batch{std::exchange(relayed_, {})};
  batch.nodes.push_back(std::exchange(own_, {}));
  if (root_ == self().node) {
    tell<role::supervisor>(std::move(batch));
  } else if (const auto parent = relay_parent(live_nodes(), root_, self().node)) {
    send<role::monitor>(*parent, std::move(batch));
  }
  const address supervisor{self().node, role::supervisor};
  router().send_after(settings_.interval / 10, {self(), supervisor, msg::inquiry{}});
}

void monitor::read_machine(double seconds) {
  const machine_totals totals = settings_.gauge();
  const machine_totals before = std::exchange(before_, totals);
  const auto load_of = [&](duration used) {
    return std::clamp(in_seconds(used) / seconds / totals.cores, 0.0, 1.0);
  };
  const duration own = totals.own_time - before.own_time;
  own_.cores = totals.cores;
  own_.machine = {{0, seconds},
                  load_of(own),
                  load_of(totals.all_time - before.all_time - own),
                  static_cast<double>(totals.memory_bytes),
                  static_cast<double>(totals.free_memory_bytes),
                  static_cast<double>(totals.disk_bytes),
                  static_cast<double>(totals.free_disk_bytes)};
}

std::vector<node_id> monitor::live_nodes() const {
  std::vector<node_id> live;
  for (const node_id member : members_) {
    if (member == self().node || linked_.contains(member)) live.push_back(member);
  }
  return live;
}

}  // namespace meander
