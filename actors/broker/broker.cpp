#include "actors/broker/broker.hpp"

#include <algorithm>

#include "storage/base/overloaded.hpp"

namespace meander::overlay {
namespace {

membership_wish wish_at_start(const broker_settings& settings, const membership_wish& stored) {
  return settings.joins && !stored.joins ? membership_wish{true, settings.neighbors} : stored;
}

}  // namespace

broker::broker(broker_info self, const broker_settings& settings, stored_broker stored, broker_effects& world)
    : context_(std::move(self), settings, world, [this] { review(); }),
      store_(context_),
      disk_(context_),
      registrar_(context_, store_, wish_at_start(settings, stored.wish)),
      advertiser_(context_, {std::bind_front(&subscribers::for_each_selector, &subscribers_),
                             std::bind_front(&broker::confirm, this)}),
      forwarder_(context_, advertiser_),
      subscribers_(context_, store_, advertiser_),
      memory_(context_, store_, disk_, std::move(stored.durables)),
      durables_(context_, store_, subscribers_, memory_),
      publishers_(context_, store_, registrar_),
      is_awake_(registrar_.wish().joins || !stored.copies.empty()),
      log_ownership_(context_, store_, disk_, std::move(stored.copies), std::move(stored.logs), *this),
      admin_(context_, store_, disk_, registrar_, log_ownership_) {
  // Not yet, since it could not be answered.
  if (std::exchange(is_awake_, false)) context_.timers.after({}, [this] { wake(); });
}

void broker::receive(node_id from, broker_message& content) {
  // Whatever takes this node for a broker or an owner wakes it, since its disk may have forgotten that it is
  // one.
  std::visit(overloaded{[](const store_call&) {},
                        [&](store_answer& answer) {
                          if (from == context_.self.id) store_.receive(answer);
                        },

                        [&](const store_touched& news) {
                          if (from == context_.self.id) store_.receive(news);
                        },
                        [&](const sender_request& request) { awake(advertiser_).receive(from, request); },
                        [&](const interest& news) { advertiser_.receive(from, news); },
                        [&](forwarded& message) { receive(from, message); },
                        [&](const forward_credit& credit) { forwarder_.receive(from, credit); },
                        [&](const route_cut& news) {
                          if (advertiser_.links().contains(from)) cut(news);
                        },
                        [&](append_request& request) { awake(log_ownership_).receive(from, request); },
                        [&](const append_done& done) { publishers_.receive(done); },
                        [&](const tail_request& request) { awake(log_ownership_).receive(from, request); },
                        [&](const log_tail& news) { subscribers_.receive(from, news); },
                        [&](const read_request& request) { awake(log_ownership_).receive(from, request); },
                        [&](const read_result& result) { subscribers_.receive(result); },
                        [&](const ask_again& news) {
                          context_.blocked_logs.erase(news.log);
                          publishers_.ask_again(news.log);
                          subscribers_.ask_again(news.log);
                          context_.review.soon();
                        },
                        [&](const log_blocked& news) { receive(from, news); },
                        [&](const home_query& query) { awake(log_ownership_).receive(from, query); },
                        [&](const home_answer& answer) { publishers_.receive(answer); },
                        [&](copy_request& request) { awake(log_ownership_).receive(from, request); },
                        [&](const copy_done& done) { log_ownership_.receive(from, done); },
                        [&](const spare_copy& offer) { log_ownership_.receive(from, offer); },
                        [&](const mend_request& request) { log_ownership_.holder().receive(from, request); },
                        [&](const mend_result& result) { log_ownership_.holder().receive(result); },
                        [&](const copy_query& query) {
                          log_ownership_.receive(from, query, subscribers_.last_seen(query.log));
                        },
                        [&](const copy_state& state) { log_ownership_.receive(from, state); },
                        [&](const fetch_request& request) { log_ownership_.holder().receive(from, request); },
                        [&](fetch_result& result) { log_ownership_.receive(from, result); },
                        [&](const durable_note& note) {
                          if (context_.knows(from)) memory_.receive(note);
                        },
                        [&](const durable_query& query) { memory_.receive(from, query); },
                        [&](const durable_answer& answer) { memory_.receive(from, answer); },
                        [&](admin_order& order) { admin().receive(from, order); },
                        [&](const order_done& outcome) { admin_.receive(outcome); },
                        [&](const report_request& request) {
                          broker_report answer = report();
                          answer.id = request.id;
                          context_.send(from, std::move(answer));
                        },
                        [&](broker_report& answer) { admin_.receive(from, answer); }},
             content);
}

void broker::link_up(node_id peer, const std::string& name) {
  context_.peers[peer] = name;
  if (!is_awake_) return;
  advertiser_.link_up(peer);
  forwarder_.link_up(peer);
  log_ownership_.link_up(peer);
  memory_.link_changed(peer);
  publishers_.link_up(peer);
  subscribers_.link_up(peer);
  const auto markers = advertiser_.arrived_markers();
  if (const auto marker = markers.find(peer); marker != markers.end()) confirm(peer, marker->second);
  context_.review.soon();
}

void broker::link_down(node_id peer) {
  context_.peers.erase(peer);
  context_.unlinked_at[peer] = context_.timers.now();
  if (!is_awake_) return;
  admin_.link_down(peer);
  log_ownership_.link_down(peer);
  // The news that one is served again may be lost.
  std::erase_if(context_.blocked_logs,
                [&](const auto& each) { return context_.logs.at(each.first).owner == peer; });
  if (const auto way = advertiser_.links().find(peer); way != advertiser_.links().end()) {
    cut({advertiser_.epoch(), way->second.upstream});
  }
  context_.review.soon();
  context_.timers.after(holder_patience, [this] { context_.review.soon(); });
}

void broker::set_members(std::map<node_id, std::string> members) {
  context_.members = std::move(members);
  context_.review.soon();
}

std::optional<instant> broker::settle() {
  while (true) {
    const auto next = context_.timers.run_due();
    if (context_.own_mail.empty()) return next;
    broker_message content = std::move(context_.own_mail.front());
    context_.own_mail.pop_front();
    receive(context_.self.id, content);
  }
}

broker_report broker::report() const {
  broker_report made{.logs_revision = context_.logs_revision, .changes = store_.costs()};
  made.broker = {.name = context_.self.name,
                 .up = true,
                 .epoch = context_.map.epoch(),
                 .at_rest = registrar_.is_content() && log_ownership_.is_at_rest() &&
                            advertiser_.is_at_rest() && subscribers_.is_at_rest(),
                 .published = published_,
                 .trouble = disk_.trouble().empty() ? store_.trouble() : disk_.trouble()};
  forwarder_.report(made.broker);
  subscribers_.report(made.broker);
  log_ownership_.report(made);
  return made;
}

void broker::wake() {
  if (std::exchange(is_awake_, true)) return;
  registrar_.start();
  log_ownership_.start();
  memory_.start();
  context_.review.soon();
  context_.timers.after(holder_patience, [this] { context_.review.soon(); });
}

void broker::review() {
  if (std::exchange(routed_epoch_, context_.map.epoch()) != context_.map.epoch()) {
    if (context_.own_index()) context_.world.reach(failpoint::broker_epoch_adopted);
    advertiser_.begin_epoch();
    forwarder_.begin_epoch();
    subscribers_.distrust(source_set::everyone());
  }
  registrar_.note_disk(disk_.is_sick());
  registrar_.review();
  log_ownership_.review();
  publishers_.review();
  subscribers_.review();
  memory_.review();
  admin_.review();
}

void broker::receive(node_id from, forwarded& message) {
  forwarder_.note_received(from, message);
  if (!advertiser_.links().contains(from)) return;
  const event_range& range = message.range;
  if (range.epoch != advertiser_.epoch() || range.source >= context_.map.size()) return;
  parsed_batch content(message.numbers.empty() ? nullptr
                                               : std::make_shared<const event_batch>(
                                                     std::move(message.lines), std::move(message.numbers)));
  forwarder_.pass_on(range, content);
  subscribers_.receive(range, content);
}

void broker::receive(node_id from, const log_blocked& news) {
  if (!context_.logs.contains(news.log) || !context_.knows(from)) return;
  context_.blocked_logs[news.log] = news.term;
  subscribers_.receive(news);
  context_.review.soon();
}

void broker::cut(const route_cut& news) {
  if (news.epoch != advertiser_.epoch()) return;
  forwarder_.pass_on(news);
  subscribers_.distrust(news.sources);
}

void broker::confirm(node_id marker_of, std::uint64_t token) {
  for (log_tail tail : log_ownership_.tails()) {
    tail.token = token;
    tail.epoch = advertiser_.epoch();
    context_.send(marker_of, tail);
  }
}

void broker::opened(log_id log, std::uint64_t term, event_number tail) {
  for (const auto& [marker_of, token] : advertiser_.arrived_markers()) {
    context_.send(marker_of, log_tail{log, term, tail, token, advertiser_.epoch()});
  }
  context_.review.soon();
}

void broker::released(log_id log, std::uint64_t term, const logged_batch& entry) {
  published_ += entry.events->size();
  if (advertiser_.epoch() == 0) return;
  const event_range range{advertiser_.epoch(), advertiser_.own_index(), log, term,
                          entry.head.after,    entry.head.upto};
  parsed_batch content(entry.events);
  forwarder_.pass_on(range, content);
  subscribers_.receive(range, content);
}

}  // namespace meander::overlay
