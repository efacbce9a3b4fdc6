#include "actors/stream/exchange/inbox.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "actors/stream/exchange/intake.hpp"
#include "storage/base/checksum.hpp"

namespace meander {
namespace {

/// Input that waits longer than this only delays barriers, so the window shrinks.
constexpr duration longest_useful_wait = std::chrono::milliseconds(50);
/// The most work that may wait behind the step at hand.
constexpr duration longest_queue = std::chrono::milliseconds(500);

/// The components share a number of steps, so that a long chain does not hold a full window at every link.
step_number widest_window(const job_graph& graph) {
  constexpr step_number shared_steps = 16 * inbox::max_window;
  return std::clamp<step_number>(shared_steps / graph.components.size(), 2, inbox::max_window);
}

/// Large steps need fewer of them under way to keep a near producer busy.
step_number window_for(const inbox::step& taken) {
  constexpr std::size_t window_bytes = std::size_t{3} << 19;
  std::size_t bytes = 1;
  for (const input_part& part : taken.parts) bytes += part.records.bytes();
  return std::max<step_number>(window_bytes / bytes + 1, inbox::max_window / 2);
}

/// Records that stay on their node come without a digest.
void add_digest(msg::delivery& delivery) {
  if (delivery.digest == 0) delivery.digest = checksum(encode_batch(delivery.share));
}

/// Leaves the records in `share`.
result<> open(msg::delivery& delivery, const record_type* type) {
  if (delivery.bytes.empty()) return {};
  if (checksum(delivery.bytes) != delivery.digest) {
    // The producer's copy may well be whole, so this task starts again rather than failing the job.
    return failure{failure::kind::unavailable, "a batch was damaged on its way here"};
  }
  auto decoded = decode_batch(std::exchange(delivery.bytes, {}), type);
  if (!decoded) return decoded.error();
  delivery.share = std::move(*decoded);
  return {};
}

/// Leaves alone a side on which the delivery does not reach beyond the extent.
batch share_within(const msg::delivery& opened, const step_extent& wanted) {
  if (opened.extent.from >= wanted.from && opened.extent.until == wanted.until) return opened.share;
  return records_between(opened.share, opened.extent.from < wanted.from ? wanted.from : lineage_key{},
                         opened.extent.until == wanted.until ? std::nullopt : wanted.until);
}

void add_summary(std::vector<std::string>& summaries, std::string& summary) {
  if (!summary.empty() && (summaries.empty() || summaries.back() != summary))
    summaries.push_back(std::exchange(summary, {}));
}

}  // namespace

inbox::inbox(const job_graph& graph, const job_record& plan, const task_id& self, bool feedback,
             distances& nodes, message_sender& out)
    : nodes_(nodes),
      out_(out),
      component_(self.component),
      attempt_(plan.task(self).attempt),
      taken_{plan.stable + 1},
      widest_window_(widest_window(graph)),
      limit_(plan.stable + 1) {
  const auto& inputs = graph.components.at(self.component).inputs;
  for (std::size_t number = 0; number < inputs.size(); ++number) {
    const graph_input& input = inputs[number];
    if (input.feedback != feedback) continue;
    inputs_.push_back({static_cast<std::uint16_t>(number), input.component,
                       port_type(graph.components.at(input.component).blueprint.output, input.port)});
  }
}

void inbox::follow(const job_record& plan, const job_graph& graph) {
  gathers_ = intakes_of(graph, plan).at(component_).gathers;
  std::vector<feed> before = std::exchange(feeds_, {});
  for (const input_stream& input : inputs_) add_feeds(input, plan, before);
  std::erase_if(outvoted_, [&](const auto& each) { return plan.find(each.first) == nullptr; });
}

void inbox::add_feeds(const input_stream& input, const job_record& plan, std::vector<feed>& before) {
  const std::size_t first = feeds_.size();
  std::vector<std::pair<std::size_t, std::size_t>> to_pull;
  for (const task_plan& task : plan.components.at(input.component).tasks) {
    if (task.standby) continue;
    if (feeds_.size() - first == task.share.part) feeds_.push_back({input.number, input.type});
    feed& source = feeds_.back();
    const address where{task.node, role::task, plan.id_of(input.component, task)};
    producer copy{.received = taken_};
    for (feed& old : before) {
      const auto known =
          std::ranges::find(old.copies, where.task, [](const producer& each) { return each.where.task; });
      if (old.input != input.number || known == old.copies.end()) continue;
      copy = std::move(*known);
      source.agreed.merge(old.agreed);
    }
    source.agreed.erase(source.agreed.begin(), source.agreed.upper_bound(plan.stable));
    while (!copy.digests.empty() && copy.digests.front().first.step <= plan.stable) copy.digests.pop_front();
    // What is stable is trimmed, and a copy that lagged behind it will not send it any more.
    const bool skips = copy.received.step <= plan.stable;
    if (skips) {
      copy.received = {plan.stable + 1};
      copy.queue.clear();
    }
    if (copy.where.task.job == 0 && !before.empty()) out_.reach(failpoint::adaptation_turned);
    if (std::exchange(copy.where, where) != where || skips)
      to_pull.emplace_back(feeds_.size() - 1, source.copies.size());
    source.copies.push_back(std::move(copy));
  }
  for (feed& source : std::span(feeds_).subspan(first)) {
    for (producer& copy : source.copies) {
      auto queued = std::exchange(copy.queue, {});
      for (waiting& each : queued) enqueue(source, copy, std::move(each));
      drop_taken(source, copy);
    }
  }
  for (const auto& [source, copy] : to_pull) pull(feeds_[source], feeds_[source].copies[copy]);
}

void inbox::resync(node_id node) {
  for (const feed& source : feeds_) {
    for (const producer& copy : source.copies) {
      if (copy.where.node == node) pull(source, copy);
    }
  }
}

void inbox::receive(const address& from, msg::delivery& delivery, instant now) {
  for (feed& source : feeds_) {
    const auto copy = std::ranges::find(source.copies, from, &producer::where);
    if (source.input != delivery.input || copy == source.copies.end()) continue;
    if (copy->received < delivery.begin() || delivery.end() <= copy->received) return;
    copy->received = delivery.end();
    copy->transit = delivery.transit;
    // A redundant copy is checked against the others, not against itself.
    if (delivery.digest != 0 && source.copies.size() == 1) {
      copy->digests.emplace_back(fragment_id::of(delivery.header.step, delivery.extent), delivery.digest);
    } else {
      copy->digests.clear();
    }
    enqueue(source, *copy, {std::move(delivery), now});
    return drop_taken(source, *copy);
  }
}

void inbox::enqueue(const feed& source, producer& copy, waiting next) {
  if (gathers_ && !next.delivery.extent.until) {
    if (const auto whole = gather(copy.queue, next, source.type); !whole) damage_ = whole.error();
    if (source.votes()) add_digest(next.delivery);
  }
  copy.queue.push_back(std::move(next));
}

result<> inbox::gather(std::deque<waiting>& queue, waiting& last, const record_type* type) {
  // Fewer than merge() can take.
  constexpr std::size_t most_parts = 1 << 15;
  auto first = queue.end();
  while (first != queue.begin() && std::prev(first)->delivery.extent.until) --first;
  if (first == queue.end()) return {};

  const step_extent all{first->delivery.extent.from};
  lineage_key reached = all.from;
  std::vector<batch> parts;
  const auto add = [&](msg::delivery& fragment) -> result<> {
    if (auto opened = open(fragment, type); !opened) return opened;
    // A producer that started again may have cut the step elsewhere.
    parts.push_back(share_within(fragment, {reached, fragment.extent.until}));
    if (parts.size() == most_parts) parts = {merge(parts)};
    reached = fragment.extent.until.value_or(reached);
    add_summary(last.key_summaries, fragment.key_summary);
    return {};
  };
  for (auto each = first; each != queue.end(); ++each) {
    if (auto added = add(each->delivery); !added) return added;
  }
  if (auto added = add(last.delivery); !added) return added;
  queue.erase(first, queue.end());
  last.delivery.share = merge(parts);
  last.delivery.extent = all;
  last.delivery.digest = 0;
  out_.reach(failpoint::fragments_gathered);
  return {};
}

void inbox::unsubscribe() {
  for (const feed& source : feeds_) {
    for (const producer& copy : source.copies) out_.send<role::task>(copy.where, msg::unsubscribe{});
  }
}

bool inbox::has_next(const producer& copy) const {
  return !copy.queue.empty() && !(gathers_ && copy.queue.front().delivery.extent.until);
}

const inbox::producer* inbox::winner(const feed& source) const {
  // A step that was begun before the third copy came is not voted on.
  const bool votes = source.votes() && !taken_.is_within_step();
  for (const producer& copy : source.copies) {
    if (!has_next(copy)) continue;
    const auto agrees = [&](const producer& other) {
      return has_next(other) && other.queue.front().delivery.digest == copy.queue.front().delivery.digest;
    };
    if (!votes || std::ranges::count_if(source.copies, agrees) >= 2) return &copy;
  }
  return nullptr;
}

bool inbox::ready() const {
  const auto is_decided = [&](const feed& source) {
    return winner(source) != nullptr ||
           std::ranges::all_of(source.copies, [&](const producer& copy) { return has_next(copy); });
  };
  return damage_ || (!feeds_.empty() && std::ranges::all_of(feeds_, is_decided));
}

result<inbox::step> inbox::take(instant now) {
  if (damage_) return *damage_;
  step next{.time = {end_of_time}};
  for (const feed& source : feeds_) {
    const producer* chosen = winner(source);
    if (chosen == nullptr) {
      return failure{
          failure::kind::invalid,
          fmt::format("no two copies of one of its inputs agree on step {}; is that component repeatable?",
                      taken_.step)};
    }
    const auto& until = chosen->queue.front().delivery.extent.until;
    if (until && (!next.until || *until < *next.until)) next.until = until;
  }
  instant complete_since = instant::min();
  for (feed& source : feeds_) {
    if (const auto taken = take_share(source, next, complete_since); !taken) return taken.error();
  }
  taken_ = step_extent{.until = next.until}.end(taken_.step);
  for (feed& source : feeds_) {
    for (producer& copy : source.copies) drop_taken(source, copy);
  }
  if (next.until) {
    next.time = {.scans = next.time.scans};
    return next;
  }
  // With every input idle or finished, time stands still.
  next.time.idle = next.time.idle && next.time.watermark == end_of_time;
  if (next.time.idle) next.time.watermark = no_time;
  rate_.note_step(now);
  // One less, since the window then grows by one.
  if (extra_ == 0) window_ = std::min(window_, window_for(next) - 1);
  grant_credit(now - complete_since, now);
  return next;
}

result<> inbox::take_share(feed& source, step& next, instant& complete_since) {
  producer& chosen = source.copies[winner(source) - source.copies.data()];
  auto& [delivery, since, key_summaries] = chosen.queue.front();
  invariant(next.parts.empty() || delivery.header == next.header, "a step has one header");
  if (auto opened = open(delivery, source.type); !opened) return opened;
  next.header = delivery.header;
  next.parts.push_back({source.input, share_within(delivery, {taken_.key, next.until})});
  for (std::string& summary : key_summaries) add_summary(next.key_summaries, summary);
  add_summary(next.key_summaries, delivery.key_summary);
  if (!delivery.time.idle) next.time.watermark = std::min(next.time.watermark, delivery.time.watermark);
  next.time.idle = next.time.idle || delivery.time.idle;
  next.time.emitted = next.time.emitted || delivery.time.emitted;
  next.time.busy = next.time.busy || delivery.time.busy;
  next.time.scans.add(delivery.time.scans);
  next.lag = std::max(next.lag, delivery.lag + chosen.queue.back().delivery.header.step - taken_.step);
  complete_since = std::max(complete_since, since);
  if (source.votes() && !taken_.is_within_step()) source.agreed[taken_.step] = delivery.digest;
  return {};
}

step_number inbox::compared_through() const {
  step_number through = std::numeric_limits<step_number>::max();
  for (const feed& source : feeds_) {
    for (const producer& copy : source.copies) {
      if (source.votes()) through = std::min(through, copy.received.step - 1);
    }
  }
  return through;
}

void inbox::drop_taken(const feed& source, producer& copy) {
  bool makes_room = false;
  for (; !copy.queue.empty() && copy.queue.front().delivery.end() <= taken_; copy.queue.pop_front()) {
    const msg::delivery& old = copy.queue.front().delivery;
    const auto agreed = source.votes() ? source.agreed.find(old.header.step) : source.agreed.end();
    if (agreed != source.agreed.end()) {
      if (old.extent.until) break;  // The copy that comes last is compared once its step is whole.
      if (old.digest != agreed->second) outvoted_.emplace(copy.where.task, old.header.step);
    }
    makes_room = makes_room || old.extent.until;
  }
  if (makes_room) send_credit(source, copy);
}

void inbox::pull(const feed& source, const producer& from) {
  out_.send<role::task>(
      from.where,
      msg::pull{source.input, attempt_, from.received, limit_, {from.digests.begin(), from.digests.end()}});
}

void inbox::send_credit(const feed& source, const producer& to) {
  out_.send<role::task>(to.where,
                        msg::credit{source.input, attempt_, std::min(taken_, to.received), limit_, extra_});
}

void inbox::grant_credit(duration waited, instant now) {
  window_ = waited > longest_useful_wait ? std::max<step_number>(1, window_ / 2)
                                         : std::min(widest_window_, window_ + 1);
  if (last_work_.count() > 0) window_ = std::min<step_number>(window_, 1 + longest_queue / last_work_);
  // Credit goes out in halves of a window, to save messages.
  const step_number consumed = taken_.step - 1;
  if (consumed + window_ < limit_ + (window_ + 1) / 2) return;
  limit_ = consumed + window_;
  extra_ = rate_.extra_steps(measure_credit_delay(now), now) * window_ / widest_window_;
  for (const feed& source : feeds_) {
    for (const producer& copy : source.copies) send_credit(source, copy);
  }
}

duration inbox::measure_credit_delay(instant now) {
  // A near producer's step may also have to take the long way round, through another input.
  duration head_start = duration::min();
  transit_ = {};
  for (const feed& source : feeds_) {
    for (const producer& copy : source.copies) {
      const duration one_way = nodes_.round_trip(copy.where.node, now) / 2;
      transit_ = std::max(transit_, copy.transit + one_way);
      head_start = std::max(head_start, one_way - copy.transit);
    }
  }
  return transit_ + head_start;
}

}  // namespace meander
