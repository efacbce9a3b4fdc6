#include "actors/stream/exchange/inbox.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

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

/// Records that stay on their node come without a digest.
void add_digest(msg::delivery& delivery) {
  if (delivery.digest == 0) delivery.digest = checksum(encode_batch(delivery.share));
}

result<batch> open(const msg::delivery& delivery, const record_type* type) {
  if (delivery.bytes.empty()) return delivery.share;
  if (checksum(delivery.bytes) != delivery.digest) {
    // The producer's copy may well be whole, so this task starts again rather than failing the job.
    return failure{failure::kind::unavailable, "a batch was damaged on its way here"};
  }
  return decode_batch(delivery.bytes, type);
}

}  // namespace

inbox::inbox(const job_graph& graph, const job_record& plan, const task_id& self, bool feedback,
             distances& nodes, message_sender& out)
    : nodes_(nodes),
      out_(out),
      attempt_(plan.task(self).attempt),
      consumed_(plan.stable),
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

void inbox::follow(const job_record& plan) {
  std::vector<feed> before = std::exchange(feeds_, {});
  for (const input_stream& input : inputs_) add_feeds(input, plan, before);
  std::erase_if(outvoted_, [&](const auto& each) { return plan.find(each.first) == nullptr; });
}

void inbox::add_feeds(const input_stream& input, const job_record& plan, std::vector<feed>& before) {
  const std::size_t first = feeds_.size();
  std::vector<std::pair<std::size_t, std::size_t>> to_pull;
  for (const task_plan& task : plan.components.at(input.component).tasks) {
    if (task.standby) continue;
    if (feeds_.size() - first == task.share.part) feeds_.push_back({input.number});
    feed& source = feeds_.back();
    const address where{task.node, role::task, plan.id_of(input.component, task)};
    producer copy{.received = consumed_};
    for (feed& old : before) {
      const auto known =
          std::ranges::find(old.copies, where.task, [](const producer& each) { return each.where.task; });
      if (old.input != input.number || known == old.copies.end()) continue;
      copy = std::move(*known);
      source.agreed.merge(old.agreed);
    }
    source.agreed.erase(source.agreed.begin(), source.agreed.upper_bound(plan.stable));
    while (copy.digests.size() > copy.received - std::min(copy.received, plan.stable))
      copy.digests.pop_front();
    // What is stable is trimmed, and a copy that lagged behind it will not send it any more.
    const bool skips = copy.received < plan.stable;
    if (skips) copy.received = plan.stable;
    if (copy.where.task.job == 0 && !before.empty()) out_.reach(failpoint::adaptation_turned);
    if (std::exchange(copy.where, where) != where || skips)
      to_pull.emplace_back(feeds_.size() - 1, source.copies.size());
    source.copies.push_back(std::move(copy));
  }
  for (feed& source : std::span(feeds_).subspan(first)) {
    for (producer& copy : source.copies) {
      if (!source.votes()) break;
      for (waiting& each : copy.queue) add_digest(each.delivery);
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
    const step_number step = delivery.header.step;
    if (step != copy->received + 1) return;
    copy->received = step;
    copy->transit = delivery.transit;
    // A redundant copy is checked against the others, not against itself.
    if (delivery.digest != 0 && source.copies.size() == 1) {
      copy->digests.push_back(delivery.digest);
    } else {
      copy->digests.clear();
    }
    if (source.votes()) add_digest(delivery);
    if (step > consumed_) return copy->queue.push_back({std::move(delivery), now});
    const auto agreed = source.agreed.find(step);
    if (source.votes() && agreed != source.agreed.end() && agreed->second != delivery.digest)
      outvoted_.emplace(from.task, step);
    return;
  }
}

void inbox::unsubscribe() {
  for (const feed& source : feeds_) {
    for (const producer& copy : source.copies) out_.send(copy.where, msg::unsubscribe{});
  }
}

const inbox::producer* inbox::winner(const feed& source) {
  for (const producer& copy : source.copies) {
    if (copy.queue.empty()) continue;
    const auto agrees = [&](const producer& other) {
      return !other.queue.empty() &&
             other.queue.front().delivery.digest == copy.queue.front().delivery.digest;
    };
    if (!source.votes() || std::ranges::count_if(source.copies, agrees) >= 2) return &copy;
  }
  return nullptr;
}

bool inbox::ready() const {
  const auto has_next = [](const producer& copy) { return !copy.queue.empty(); };
  return !feeds_.empty() && std::ranges::all_of(feeds_, [&](const feed& source) {
    return winner(source) != nullptr || std::ranges::all_of(source.copies, has_next);
  });
}

result<inbox::step> inbox::take(instant now) {
  step next{.time = {end_of_time}};
  instant complete_since = instant::min();
  ++consumed_;
  for (feed& source : feeds_) {
    const producer* chosen = winner(source);
    if (chosen == nullptr) {
      return failure{
          failure::kind::invalid,
          fmt::format("no two copies of one of its inputs agree on step {}; is that component repeatable?",
                      consumed_)};
    }
    const auto& [delivery, since] = chosen->queue.front();
    invariant(next.parts.empty() || delivery.header == next.header, "a step has one header");
    auto part = open(delivery, std::ranges::find(inputs_, source.input, &input_stream::number)->type);
    if (!part) return part.error();
    next.header = delivery.header;
    next.parts.push_back({source.input, std::move(*part), delivery.key_summary});
    if (!delivery.time.idle) next.time.watermark = std::min(next.time.watermark, delivery.time.watermark);
    next.time.idle = next.time.idle || delivery.time.idle;
    next.time.emitted = next.time.emitted || delivery.time.emitted;
    next.time.busy = next.time.busy || delivery.time.busy;
    next.time.scans.add(delivery.time.scans);
    next.lag = std::max(next.lag, delivery.lag + chosen->queue.size() - 1);
    complete_since = std::max(complete_since, since);
    advance(source, delivery.digest);
  }
  // With every input idle or finished, time stands still.
  next.time.idle = next.time.idle && next.time.watermark == end_of_time;
  if (next.time.idle) next.time.watermark = no_time;
  rate_.note_step(now);
  grant_credit(now - complete_since, now);
  return next;
}

step_number inbox::compared_through() const {
  step_number through = std::numeric_limits<step_number>::max();
  for (const feed& source : feeds_) {
    for (const producer& copy : source.copies) {
      if (source.votes()) through = std::min(through, copy.received);
    }
  }
  return through;
}

void inbox::advance(feed& source, std::uint64_t digest) {
  if (source.votes()) source.agreed[consumed_] = digest;
  for (producer& copy : source.copies) {
    if (copy.queue.empty()) continue;
    if (source.votes() && copy.queue.front().delivery.digest != digest)
      outvoted_.emplace(copy.where.task, consumed_);
    copy.queue.pop_front();
  }
}

void inbox::pull(const feed& source, const producer& from) {
  out_.send(
      from.where,
      msg::pull{
          source.input, attempt_, from.received + 1, limit_, {from.digests.begin(), from.digests.end()}});
}

void inbox::grant_credit(duration waited, instant now) {
  window_ = waited > longest_useful_wait ? std::max<step_number>(1, window_ / 2)
                                         : std::min(widest_window_, window_ + 1);
  if (last_work_.count() > 0) window_ = std::min<step_number>(window_, 1 + longest_queue / last_work_);
  // Credit goes out in halves of a window, to save messages.
  if (consumed_ + window_ < limit_ + (window_ + 1) / 2) return;
  limit_ = consumed_ + window_;
  const step_number extra = rate_.extra_steps(measure_credit_delay(now), now) * window_ / widest_window_;
  for (const feed& source : feeds_) {
    for (const producer& copy : source.copies) {
      out_.send(copy.where,
                msg::credit{source.input, attempt_, std::min(consumed_, copy.received), limit_, extra});
    }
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
