#include "actors/stream/exchange/outbox.hpp"

#include <algorithm>
#include <limits>

#include "actors/stream/exchange/inbox.hpp"
#include "actors/stream/exchange/intake.hpp"
#include "storage/base/checksum.hpp"

namespace meander {
namespace {

constexpr step_number no_bound = std::numeric_limits<step_number>::max() / 2;

/// Of step numbers or of points.
template <class Value>
Value least(const auto& subscribers, const auto& measure) {
  Value bound{no_bound};
  for (const auto& [whose, each] : subscribers) bound = std::min<Value>(bound, measure(each));
  return bound;
}

/// Whether new tasks may soon ask for what the producer has put out since the stable step.
bool may_get_new_consumers(const job_record& plan, const component_plan& producer) {
  if (!plan.adapting) return false;
  const auto reads_producer = [&](const component_plan& consumer) {
    return std::ranges::count(consumer.inputs, producer.name) > 0;
  };
  return std::ranges::any_of(plan.adapting->grown, reads_producer) ||
         std::ranges::any_of(plan.adapting->reshapings, [&](const reshaping& each) {
           return reads_producer(plan.components[each.component]);
         });
}

}  // namespace

step_number outbox::subscriber::last_allowed() const {
  const step_number credited = unconsumed_bytes < most_window_bytes ? limit + extra : limit;
  return fragments.size() < inbox::fragment_window ? credited : std::min(credited, next.step - 1);
}

void outbox::subscriber::skip_to(const stream_point& point) {
  consumed = std::max(consumed, point);
  next = std::max(next, point);
  while (!fragments.empty() && fragments.front() <= consumed) fragments.pop_front();
}

void outbox::subscriber::forget_bytes_through(step_number step) {
  for (; !unconsumed.empty() && unconsumed.begin()->first <= step; unconsumed.erase(unconsumed.begin()))
    unconsumed_bytes -= unconsumed.begin()->second;
}

void outbox::follow(const job_record& plan, std::shared_ptr<const job_graph> graph) {
  graph_ = std::move(graph);
  stable_ = plan.stable;
  const component_plan& own = plan.components[self_.task.component];

  consumers_may_change_ = may_get_new_consumers(plan, own);

  std::erase_if(subscribers_, [&](const auto& each) {
    return plan.find(std::get<task_id>(each.first)) == nullptr ||
           (each.second.temporary() && each.second.next.step <= stable_);
  });
  const bool serves = !plan.task(self_.task).standby;
  for_each_task(plan, [&](const task_id& id, const component_plan& consumer, const task_plan& task) {
    const auto& inputs = graph_->components.at(id.component).inputs;
    for (std::size_t input = 0; input < inputs.size() && serves; ++input) {
      if (inputs[input].component != self_.task.component) continue;
      subscriber& entry = subscribers_[{id, 0, static_cast<std::uint16_t>(input)}];
      entry.share = task.share;
      entry.copies = consumer.copies;
      entry.standby = task.standby;
    }
  });
  const std::vector<step_intake> intakes = intakes_of(*graph_, plan);
  for (auto& [whose, each] : subscribers_) {
    each.is_unmetered = intakes.at(std::get<task_id>(whose).component).is_unmetered;
    if (each.is_unmetered) each.fragments.clear();
    each.digests.erase(each.digests.begin(), each.digests.lower_bound({stable_ + 1}));
    each.skip_to({stable_ + 1});
    each.limit = std::max(each.limit, stable_);
  }
  for (const auto& [whose, early] : std::exchange(early_, {})) {
    if (!plan.has_retired(early.first.task)) receive(early.first, early.second);
  }
}

void outbox::receive(const address& from, const msg::pull& request) {
  const subscription whose{from.task, from.instance, request.input};
  const auto task = subscribers_.find({from.task, 0, request.input});
  if (task == subscribers_.end()) {
    early_[whose] = {from, request};
    return;
  }
  // A copy that asks for what is trimmed is about to be retired.
  if (request.attempt < task->second.attempt || (from.instance != 0 && request.from.step <= stable_)) return;
  subscriber& entry = subscribers_[whose];
  entry.share = task->second.share;
  entry.is_unmetered = task->second.is_unmetered;
  entry.consumer = from;
  entry.attempt = request.attempt;
  entry.next = entry.consumed = std::max(request.from, stream_point{stable_ + 1});
  entry.fragments.clear();
  entry.limit = request.limit;
  entry.extra = 0;
  entry.forget_bytes_through(no_bound);
  for (const auto& [id, digest] : request.digests) entry.digests[id] = digest;
}

void outbox::receive(const address& from, const msg::credit& grant) {
  const subscription whose{from.task, from.instance, grant.input};
  if (const auto early = early_.find(whose); early != early_.end()) early->second.second.limit = grant.limit;
  const auto found = subscribers_.find(whose);
  if (found == subscribers_.end()) return;
  subscriber& entry = found->second;
  if (entry.consumer != from || entry.attempt != grant.attempt) return;
  entry.skip_to(grant.consumed);
  entry.limit = grant.limit;
  entry.extra = grant.extra;
  entry.forget_bytes_through(entry.last_consumed());
  if (entry.standby && !entry.chase) entry.chase = {end_.step - 1, entry.last_consumed()};
}

void outbox::unsubscribe(const address& copy) {
  std::erase_if(subscribers_,
                [&](const auto& each) { return each.second.temporary() && each.second.consumer == copy; });
  std::erase_if(early_, [&](const auto& each) { return each.second.first == copy; });
}

void outbox::link_down(node_id node) {
  std::erase_if(subscribers_, [&](const auto& each) {
    return each.second.temporary() && each.second.consumer.node == node;
  });
  std::erase_if(early_, [&](const auto& each) { return each.second.first.node == node; });
}

bool outbox::agrees(const position& computed) {
  shares_.clear();
  const auto id = fragment_id::of(computed.header.step, computed.extent);
  return std::ranges::all_of(subscribers_, [&](const auto& each) {
    const auto known = each.second.digests.find(id);
    return known == each.second.digests.end() ||
           known->second ==
               checksum(encode_batch(
                   cut_for(computed, each.first, each.second.share.parts).shares[each.second.share.part]));
  });
}

std::optional<stream_point> outbox::serve(const stream_point& end, const lookup& find) {
  end_ = end;
  const auto is_due = [&](const subscriber& each) {
    return each.consumer.node != 0 && each.next < end && each.next.step <= each.last_allowed();
  };
  const stream_point none{no_bound};
  std::optional<stream_point> lacking;
  // In order, so that each position is read and partitioned once for all who lack it.
  for (stream_point point;;) {
    point = least<stream_point>(subscribers_, [&](const subscriber& each) -> const stream_point& {
      return is_due(each) && each.next > point ? each.next : none;
    });
    shares_.clear();
    if (point == none) return lacking;
    const std::optional<position> found = find(point);
    if (!found) {
      if (!lacking) lacking = point;
      continue;
    }
    for (auto& [whose, each] : subscribers_) {
      if (is_due(each) && each.next == point) deliver(*found, whose, each);
    }
  }
}

step_number outbox::limit() const {
  // While a standby is far behind, the task takes one step for every two of the standby's. The gap then
  // closes even when the job runs flat out. Its head start keeps a standby's hiccups from reaching the
  // output.
  const step_number chased = least<step_number>(subscribers_, [](const subscriber& each) {
    if (!each.standby || !each.chase) return no_bound;
    const auto [newest, consumed] = *each.chase;
    const step_number head_start = standby_slack + (newest - std::min(newest, consumed)) / 8;
    return std::max(
        each.last_allowed() + standby_slack,
        newest + head_start + (each.last_consumed() - std::min(each.last_consumed(), consumed)) / 2);
  });
  // Fragments that were made and not sent would fill no window, and so pile up without limit.
  return std::min(chased, least_of_pacers<step_number>([&](const subscriber& each) {
                    const bool is_behind = end_.is_within_step() && each.next < end_;
                    return is_behind ? std::min(each.last_allowed(), end_.step - 1) : each.last_allowed();
                  }));
}

step_number outbox::window() const {
  return std::min(inbox::max_window, least_of_pacers<step_number>([](const subscriber& each) {
                    return std::max(each.limit, each.consumed.step) - each.last_consumed();
                  }));
}

stream_point outbox::first_unsent() const {
  // One that has not pulled yet waits for nothing.
  return least<stream_point>(subscribers_, [](const subscriber& each) {
    return each.consumer.node == 0 ? stream_point{no_bound} : each.next;
  });
}

stream_point outbox::first_unconsumed() const {
  return least<stream_point>(subscribers_, std::mem_fn(&subscriber::consumed));
}

stream_point outbox::first_in_flight() const {
  return least_of_pacers<stream_point>(&subscriber::consumed);
}

bool outbox::has_laggard() const {
  return least<stream_point>(subscribers_, std::mem_fn(&subscriber::next)) <
         std::min(first_in_flight(), end_);
}

bool outbox::needs_log() const {
  return consumers_may_change_ || std::ranges::any_of(subscribers_, [&](const auto& each) {
           return each.second.consumer.node != self_.node;
         });
}

template <class Value>
Value outbox::least_of_pacers(const std::function<Value(const subscriber&)>& measure) const {
  Value bound{no_bound};
  std::map<std::tuple<std::uint16_t, std::uint16_t, share>, std::vector<Value>> redundant;
  for (const auto& [whose, each] : subscribers_) {
    if (each.temporary() || each.standby) continue;
    if (each.copies == 1) {
      bound = std::min(bound, measure(each));
    } else {
      redundant[{std::get<task_id>(whose).component, std::get<2>(whose), each.share}].push_back(
          measure(each));
    }
  }
  for (auto& [part, values] : redundant) {
    std::ranges::sort(values, std::greater{});
    bound = std::min(bound, values[(values.size() - 1) / 2]);
  }
  return bound;
}

const outbox::cut_batch& outbox::cut_for(const position& whole, const subscription& whose,
                                         std::uint16_t parts) {
  const auto& [consumer, instance, input] = whose;
  const graph_component& component = graph_->components[consumer.component];
  const port which = component.inputs[input].port;
  cut_batch& cut = shares_[{consumer.component, which, parts}];
  if (cut.shares.empty())
    cut.shares =
        partition(on_port(whole.outputs, which), component.blueprint, parts, input, &cut.key_summary);
  return cut;
}

void outbox::deliver(const position& whole, const subscription& whose, subscriber& to) {
  const step_number step = whole.header.step;
  msg::delivery delivery{std::get<2>(whose), whole.header, whole.time, std::max(end_.step - 1, step) - step};
  delivery.extent = whole.extent;
  const cut_batch& cut = cut_for(whole, whose, to.share.parts);
  delivery.key_summary = cut.key_summary;
  delivery.transit = transit_;
  if (to.extra > 0) {
    to.unconsumed[step] += whole.bytes();
    to.unconsumed_bytes += whole.bytes();
  }
  if (to.consumer.node == self_.node) {
    delivery.share = cut.shares[to.share.part];
  } else {
    delivery.bytes = encode_batch(cut.shares[to.share.part]);
    delivery.digest = checksum(delivery.bytes);
    to.digests[fragment_id::of(step, whole.extent)] = delivery.digest;
  }
  to.next = whole.end();
  if (whole.extent.until && !to.is_unmetered) to.fragments.push_back(to.next);
  out_.send<role::task>(to.consumer, std::move(delivery));
}

}  // namespace meander
