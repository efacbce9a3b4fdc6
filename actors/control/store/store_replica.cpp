#include "actors/control/store/store_replica.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "storage/base/codec.hpp"
#include "storage/base/log.hpp"
#include "storage/base/overloaded.hpp"
#include "storage/metadata/raft/first_image.hpp"

namespace meander {
namespace {

constexpr duration disk_retry_interval = std::chrono::milliseconds(250);

}  // namespace

store_replica::store_replica(settings chosen, database& data, const clock& time, store_msg::sender send)
    : settings_(std::move(chosen)), data_(data), time_(time), send_(std::move(send)) {}

void store_replica::join(std::uint64_t cluster) {
  if (std::exchange(cluster_, cluster) == cluster) return;
  joined_at_ = time_.now();
  // Nobody else can have a copy of a store that is founded only now.
  is_compared_ = cluster == id_ && settings_.self.cluster == 0;
  open();
  for (const auto& [peer, hello] : peers_) {
    send_(peer, own_hello());
    send_(peer, store_msg::hello_request{});
  }
}

void store_replica::follow(const std::vector<node_info>& members) {
  members_.clear();
  for (const node_info& member : members) members_[member.id] = member.name;
  members_are_current_ = std::ranges::count(members, settings_.self.boot, &node_info::boot) > 0;
}

void store_replica::link_up(node_id peer) {
  peers_[peer].reset();
  if (cluster_ != 0) send_(peer, own_hello());
}

void store_replica::link_down(node_id peer) {
  const bool has_led = peer == leader();
  peers_.erase(peer);
  server_.link_down(peer);
  if (copying_from_ == peer) copying_from_ = 0;
  if (has_led && node_) node_->hurry();
}

void store_replica::receive(node_id from, store_msg::content& letter) {
  if (from != id_ && !peers_.contains(from)) return;
  std::visit(overloaded{[&](store_msg::hello& hello) { peers_[from] = std::move(hello); },
                        [&](store_msg::hello_request) { send_(from, own_hello()); },
                        [&](store_msg::raft& mail) {
                          if (is_compared_ && node_ && mail.generation == node_->image().head.generation)
                            node_->receive(from, std::move(mail.content));
                        },
                        [&](store_msg::copy_request) {
                          send_(from, store_msg::copy{node_ ? std::optional(node_->image()) : std::nullopt});
                        },
                        [&](store_msg::copy& given) { take_copy(from, std::move(given.image)); },
                        [&](store_msg::call& call) { server_.receive(from, std::move(call), time_.now()); },
                        [&](store_msg::watching& wish) { server_.receive(from, std::move(wish)); },
                        [](store_msg::answer&) {}, [](store_msg::changed&) {}},
             letter);
}

result<> store_replica::promote() {
  const auto refuse = [&](std::string_view cause) {
    return failure{failure::kind::conflict,
                   fmt::format("node '{}' cannot be promoted: {}", settings_.self.name, cause)};
  };
  if (!disk_trouble_.empty()) return refuse(disk_trouble_);
  if (!is_server()) return refuse("it has no copy of the store");
  if (!is_compared_ || copying_from_ != 0)
    return failure{failure::kind::unavailable,
                   "the node is comparing its copy of the store with the others'"};
  if (leader() != 0 || 2 * count_voters(/*only_within_reach=*/true) > count_voters(false))
    return refuse("the store has the nodes that it needs");

  raft_image image = node_->image();
  // By the clock, so that of two promotions that did not know of each other the later one wins.
  image.head.generation = std::max<std::uint64_t>(image.head.generation + 1, time_.wall_ms());
  // Two in one millisecond would lead the same generation in the same term, which Raft rules out.
  const raft_servers known = node_->servers();
  const auto rank = static_cast<std::uint64_t>(std::distance(known.begin(), known.find(id_)));
  while (image.head.generation % known.size() != rank) ++image.head.generation;
  image.entries.push_back(raft_node::forced_change({{id_, raft_role::voter}}, ++image.head.term));
  run(raft_log::create(data_, std::move(image)));
  if (!node_) return refuse(disk_trouble_);
  log(log_level::warning, "this node was promoted, and now holds the store");
  return {};
}

std::optional<instant> store_replica::advance() {
  if (cluster_ == 0) return std::nullopt;
  const instant now = time_.now();
  std::optional<instant> due;
  const auto due_by = [&](std::optional<instant> at) {
    if (at) due = std::min(due.value_or(*at), *at);
  };
  if (!disk_trouble_.empty() && now >= retry_at_) open();
  check_node();
  if (disk_trouble_.empty()) ask_for_better_copy();
  if (node_ && !is_compared_) due_by(finish_comparing());

  if (is_compared_ && is_server()) {
    // A leader without followers has nobody to send heartbeats to.
    const bool needs_ticks = !node_->leads() || node_->servers().size() > 1;
    if (needs_ticks && now >= next_tick_) {
      next_tick_ = now + raft_node::tick_interval(election_timeout());
      node_->tick();
    }
    if (check_node()) lead();
    if (node_ && (needs_ticks || node_->servers().size() > 1)) due_by(std::max(next_tick_, now));
    if (node_ && node_->is_idle()) due_by(server_.next_deadline());
  }
  if (!disk_trouble_.empty()) due_by(retry_at_);
  greet_if_changed();
  return due;
}

store_replica::reign_id store_replica::reign() const {
  const std::uint64_t generation = node_ ? node_->image().head.generation : 0;
  reign_id latest = server_.leads() ? reign_id{generation, led_term_, id_} : reign_id{};
  for (const auto& [peer, hello] : peers_) {
    if (hello && hello->leads && hello->end.generation >= generation)
      latest = std::max(latest, {hello->end.generation, hello->term, peer});
  }
  return latest;
}

raft_servers store_replica::servers() const {
  const node_id found = leader();
  return found == 0 ? raft_servers{} : found == id_ ? greeted_with_.servers : peers_.at(found)->servers;
}

failure store_replica::absence() const {
  const auto because = [](std::string cause) {
    return failure{failure::kind::unavailable, std::move(cause)};
  };
  if (damage_ && settings_.is_alone) return *damage_;
  if (damage_)
    return because("this node's copy is damaged, and no other node has answered: " + damage_->message);
  if (!disk_trouble_.empty()) return because(disk_trouble_);
  if (!is_server()) return because("no node that holds it answers");
  std::vector<std::string> absent;
  for (const auto& [node, role] : node_->servers()) {
    if (role != raft_role::voter || is_within_reach(node)) continue;
    absent.push_back(members_.contains(node) ? "node '" + members_.at(node) + "'" : "a node that has left");
  }
  if (2 * absent.size() < count_voters(false)) return because("its leader is being elected");
  return because(fmt::format("it waits for {}. If that is gone for good, run `meander promote {}`",
                             fmt::join(absent, " or "), settings_.self.name));
}

void store_replica::send(std::uint64_t to, rpc::message content) {
  const auto* answer = std::get_if<rpc::append_result>(&content);
  if (answer != nullptr && answer->rejected == 0) followed_ = {to, time_.now()};
  send_(to, store_msg::raft{node_->image().head.generation, std::move(content)});
}

void store_replica::open() {
  if (!disk_trouble_.empty()) {
    write_batch probe;
    probe.erase("rprobe");
    if (const auto written = data_.write(std::move(probe), durability::synced); !written)
      return note_disk_failure(written.error());
    disk_trouble_.clear();
  }
  auto log = raft_log::open(data_);
  if (!log.failed_as(failure::kind::missing)) return run(std::move(log));
  if (cluster_ != id_ || !settings_.is_first) return;
  const store_state founded{.latest = 1, .records = {{cluster_id_key, {encode(cluster_), 1}}}};
  run(raft_log::create(data_, first_image(cluster_, id_, founded)));
}

void store_replica::run(result<raft_log> log) {
  close("its leader has just changed");
  if (log.failed_as(failure::kind::unavailable)) return note_disk_failure(log.error());
  damage_ = log ? std::nullopt : std::optional(log.error());
  if (!log) return;
  node_ = raft_node::start(std::move(*log), {id_, election_timeout(), settings_.self.boot + ++starts_}, time_,
                           *this);
  if (leader() == 0) node_->hurry();
}

void store_replica::close(const std::string& cause) {
  server_.stop_leading(cause);
  node_.reset();
}

void store_replica::note_disk_failure(const failure& cause) {
  disk_trouble_ = cause.message;
  retry_at_ = time_.now() + disk_retry_interval;
  close(disk_trouble_);
}

bool store_replica::check_node() {
  if (node_ && node_->disk_failure()) note_disk_failure(*node_->disk_failure());
  if (node_ && node_->is_spent()) open();
  if (server_.leads() && (!node_->leads() || node_->image().head.term != led_term_))
    server_.stop_leading("its leader has just changed");
  return node_ != nullptr;
}

void store_replica::ask_for_better_copy() {
  if (copying_from_ != 0) return;
  raft_position best = node_ ? node_->image().end() : raft_position{};
  // A leader brings its own generation level.
  if (has_leader()) best = {best.generation + 1};
  for (const auto& [peer, hello] : peers_) {
    if (!hello || hello->end <= best || !(hello->servers.contains(id_) || is_server())) continue;
    best = hello->end;
    copying_from_ = peer;
  }
  if (copying_from_ != 0) send_(copying_from_, store_msg::copy_request{});
}

void store_replica::take_copy(node_id from, std::optional<raft_image> image) {
  if (copying_from_ != from) return;
  copying_from_ = 0;
  if (auto& hello = peers_.at(from)) hello->end = image ? image->end() : raft_position{};
  if (!image || !disk_trouble_.empty() || (node_ && image->end() <= node_->image().end())) return;
  // A vote for itself stands for one that this node may have given and forgotten.
  raft_image::header& head = image->head;
  head.vote = id_;
  if (node_ && node_->image().head.generation == head.generation)
    head.term = std::max(head.term, node_->image().head.term);
  run(raft_log::create(data_, std::move(*image)));
}

std::optional<instant> store_replica::finish_comparing() {
  if (copying_from_ != 0) return std::nullopt;
  raft_image::header head = node_->image().head;
  const bool has_heard_all = std::ranges::all_of(
      node_->servers(), [&](const auto& server) { return is_within_reach(server.first); });
  // A sole voter's copy may be from before the group grew, so it gives the others a moment to call.
  const bool is_sole_voter = node_->leads();
  if (!settings_.is_alone && leader() == 0 && (!has_heard_all || is_sole_voter)) {
    const instant until = joined_at_ + (has_heard_all ? settings_.patience / 8 : settings_.patience);
    if (time_.now() < until) return until;
    // Whatever it writes now must not pass for what it may have written before its disk went back.
    head.term = std::max<std::uint64_t>(head.term + 1, time_.wall_ms());
  }
  for (const auto& [peer, hello] : peers_) {
    if (hello && hello->end.generation == head.generation)
      head.term = std::max(head.term, hello->term + (is_sole_voter ? 1 : 0));
  }
  if (!settings_.is_alone) {
    auto log = raft_log::open(data_);
    const result<> saved = log ? log->set_term(head.term, id_) : log.error();
    run(saved ? std::move(log) : saved.error());
  }
  is_compared_ = node_ != nullptr;
  return std::nullopt;
}

void store_replica::lead() {
  if (node_->leads() && !server_.leads()) {
    led_term_ = node_->image().head.term;
    usable_at_.clear();
    node_->propose(server_.begin_leading(node_->image().head.generation));
  }
  while (check_node() && server_.leads() && node_->is_idle()) {
    server_.finish_round(time_.now());
    greet_if_changed();
    if (const auto change = next_server_change(outlook())) {
      node_->change(change->node, change->role);
    } else if (const auto command = server_.start_round(time_.now(), count_voters(false) == 1)) {
      node_->propose(*command);
    } else {
      return;
    }
  }
}

store_outlook store_replica::outlook() {
  store_outlook seen{id_, node_->servers()};
  for (const auto& [peer, hello] : peers_) {
    if (is_within_reach(peer) && (members_.contains(peer) || seen.servers.contains(peer)))
      seen.usable.insert(peer);
  }
  const instant now = time_.now();
  std::erase_if(usable_at_, [&](const auto& each) { return !seen.servers.contains(each.first); });
  for (const auto& [node, role] : seen.servers) {
    instant& usable_at = usable_at_.try_emplace(node, now).first->second;
    if (is_within_reach(node)) usable_at = now;
    const bool has_left = members_are_current_ && !members_.contains(node) && !peers_.contains(node);
    if (has_left) seen.departed.insert(node);
    if (has_left || now - usable_at > settings_.patience) seen.lost.insert(node);
    if (node_->has_caught_up(node)) seen.caught_up.insert(node);
  }
  return seen;
}

store_msg::hello store_replica::own_hello() const {
  if (!node_) return {.disk_works = disk_trouble_.empty()};
  // A leader names only servers that are committed, since the status tells users what they can rely on.
  const bool is_changing = server_.leads() && greeted_with_.leads && !node_->is_idle();
  return {node_->image().end(), node_->image().head.term,
          is_changing ? greeted_with_.servers : node_->servers(), server_.leads(), has_leader()};
}

void store_replica::greet_if_changed() {
  const auto news_in = [](const store_msg::hello& hello) {
    return std::tie(hello.end.generation, hello.end.term, hello.term, hello.servers, hello.leads,
                    hello.has_leader, hello.disk_works);
  };
  const store_msg::hello now = own_hello();
  if (news_in(now) == news_in(greeted_with_)) return;
  greeted_with_ = now;
  for (const auto& [peer, hello] : peers_) send_(peer, now);
}

bool store_replica::has_leader() const {
  return server_.leads() ||
         (peers_.contains(followed_.first) && time_.now() - followed_.second < election_timeout());
}

bool store_replica::is_within_reach(node_id node) const {
  const auto peer = peers_.find(node);
  return node == id_ || (peer != peers_.end() && peer->second && peer->second->disk_works);
}

std::size_t store_replica::count_voters(bool only_within_reach) const {
  return std::ranges::count_if(node_->servers(), [&](const auto& server) {
    return server.second == raft_role::voter && (!only_within_reach || is_within_reach(server.first));
  });
}

}  // namespace meander
