#include "actors/protocol/outbox.hpp"

#include <algorithm>
#include <limits>

#include "actors/data/partition.hpp"
#include "actors/protocol/inbox.hpp"
#include "storage/base/checksum.hpp"

namespace meander {
namespace {

constexpr step_number no_bound = std::numeric_limits<step_number>::max() / 2;

step_number least(const auto& subscribers, step_number bound, const auto& measure) {
  for (const auto& [whose, each] : subscribers) bound = std::min<step_number>(bound, measure(each));
  return bound;
}

}  // namespace

outbox::outbox(const job_graph& graph, const job_record& plan, const address& self, courier& out)
    : graph_(graph), self_(self), out_(out), stable_(plan.stable) {
  for_each_task(plan, [&](const task_id& consumer, const component_plan&, const task_plan&) {
    const std::size_t inputs = graph.components.at(consumer.component).inputs.size();
    for (std::uint16_t input = 0; input < inputs; ++input) {
      if (!feeds(consumer, input)) continue;
      subscribers_[{consumer, 0, input}] = {.next = stable_ + 1, .consumed = stable_, .limit = stable_};
    }
  });
}

void outbox::receive(const address& from, const msg::pull& request) {
  if (!feeds(from.task, request.input)) return;
  // Only a task that has been replaced, or a copy that is about to be, asks for what is trimmed.
  if (request.from <= stable_) return;
  subscriber& entry = subscribers_[{from.task, from.instance, request.input}];
  if (request.attempt < entry.attempt) return;
  entry.consumer = from;
  entry.attempt = request.attempt;
  entry.next = request.from;
  entry.consumed = request.from - 1;
  entry.limit = request.limit;
  step_number step = request.from - request.digests.size();
  for (const std::uint64_t digest : request.digests) entry.digests[step++] = digest;
}

void outbox::receive(const address& from, const msg::credit& grant) {
  const auto found = subscribers_.find({from.task, from.instance, grant.input});
  if (found == subscribers_.end()) return;
  subscriber& entry = found->second;
  if (entry.consumer != from || entry.attempt != grant.attempt) return;
  entry.consumed = std::max(entry.consumed, grant.consumed);
  entry.next = std::max(entry.next, grant.consumed + 1);
  entry.limit = grant.limit;
}

void outbox::unsubscribe(const address& copy) {
  std::erase_if(subscribers_,
                [&](const auto& each) { return each.second.temporary() && each.second.consumer == copy; });
}

void outbox::link_down(node_id node) {
  std::erase_if(subscribers_, [&](const auto& each) {
    return each.second.temporary() && each.second.consumer.node == node;
  });
}

void outbox::trim(step_number stable) {
  stable_ = stable;
  std::erase_if(subscribers_,
                [&](const auto& each) { return each.second.temporary() && each.second.next <= stable; });
  for (auto& [whose, each] : subscribers_) {
    each.digests.erase(each.digests.begin(), each.digests.upper_bound(stable));
    each.consumed = std::max(each.consumed, stable);
    each.next = std::max(each.next, stable + 1);
  }
}

bool outbox::agrees(const position& computed) {
  shares_step_ = 0;
  return std::all_of(subscribers_.begin(), subscribers_.end(), [&](const auto& each) {
    const auto known = each.second.digests.find(computed.header.step);
    return known == each.second.digests.end() ||
           known->second == checksum(encode_batch(share_of(computed, each.first)));
  });
}

std::optional<step_number> outbox::serve(step_number newest, const lookup& find) {
  const auto is_due = [&](const subscriber& each) {
    return each.consumer.node != 0 && each.next <= std::min(newest, each.limit);
  };
  std::optional<step_number> lacking;
  // Step by step, so that each position is read and partitioned once for all who lack it.
  for (step_number step = 0;;) {
    step = least(subscribers_, no_bound, [&](const subscriber& each) {
      return is_due(each) && each.next > step ? each.next : no_bound;
    });
    if (step == no_bound) break;
    const std::optional<position> whole = find(step);
    if (!whole) {
      lacking = lacking.value_or(step);
      continue;
    }
    for (auto& [whose, each] : subscribers_) {
      if (is_due(each) && each.next == step) deliver(*whole, whose, each);
    }
  }
  shares_.clear();
  return lacking;
}

step_number outbox::limit() const {
  return least(subscribers_, no_bound,
               [](const subscriber& each) { return each.temporary() ? no_bound : each.limit; });
}

step_number outbox::window() const {
  return least(subscribers_, inbox::max_window, [](const subscriber& each) {
    return each.temporary() ? no_bound : std::max(each.limit, each.consumed + 1) - each.consumed;
  });
}

step_number outbox::first_unsent() const {
  return least(subscribers_, no_bound, [](const subscriber& each) { return each.next; });
}

step_number outbox::first_unconsumed() const {
  return least(subscribers_, no_bound, [](const subscriber& each) { return each.consumed + 1; });
}

bool outbox::crosses_nodes() const {
  return std::any_of(subscribers_.begin(), subscribers_.end(),
                     [&](const auto& each) { return each.second.consumer.node != self_.node; });
}

bool outbox::feeds(const task_id& consumer, std::uint16_t input) const {
  if (consumer.component >= graph_.components.size()) return false;
  const graph_component& component = graph_.components[consumer.component];
  return consumer.index < component.tasks && input < component.inputs.size() &&
         component.inputs[input].component == self_.task.component;
}

const batch& outbox::share_of(const position& whole, const subscription& whose) {
  const auto& [consumer, instance, input] = whose;
  const graph_component& component = graph_.components[consumer.component];
  const port which = component.inputs[input].port;
  if (std::exchange(shares_step_, whole.header.step) != whole.header.step) shares_.clear();
  std::vector<batch>& shares = shares_[{consumer.component, which}];
  if (shares.empty()) shares = partition(on_port(whole.outputs, which), component);
  return shares[consumer.index];
}

void outbox::deliver(const position& whole, const subscription& whose, subscriber& to) {
  msg::delivery delivery{std::get<2>(whose), whole.header, whole.time};
  if (to.consumer.node == self_.node) {
    delivery.share = share_of(whole, whose);
  } else {
    delivery.bytes = encode_batch(share_of(whole, whose));
    delivery.digest = checksum(delivery.bytes);
    to.digests[to.next] = delivery.digest;
  }
  ++to.next;
  out_.send(to.consumer, std::move(delivery));
}

}  // namespace meander
