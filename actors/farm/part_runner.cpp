#include "actors/farm/part_runner.hpp"

#include <algorithm>

#include <meander/context.hpp>
#include <meander/error.hpp>

namespace meander {

void part_runner::receive(msg::part_order order) {
  keep_only(order.id, order.open);
  run& part = runs_[order.id];
  part.place = {static_cast<std::uint16_t>(std::ranges::find(order.team, self_) - order.team.begin()),
                static_cast<std::uint16_t>(order.team.size())};
  part.order = std::move(order);
}

void part_runner::receive(msg::halo halo) {
  runs_[halo.id].heard[{halo.round, halo.part}] = std::move(halo.bytes);
}

void part_runner::keep_only(order_id through, const std::vector<order_id>& open) {
  std::erase_if(runs_, [&](const auto& each) {
    return each.first <= through && std::ranges::count(open, each.first) == 0;
  });
}

void part_runner::link_up(node_id node) {
  for (const auto& [id, part] : runs_) {
    if (part.sent_to.contains(node))
      out_.send<role::task>(head_, msg::work{msg::part_done{.id = id, .broken = true}});
  }
}

void part_runner::advance(const operation_source& source) {
  for (auto& [id, part] : runs_) {
    if (!part.order || part.finished) continue;
    if (!part.code) {
      part.code = source(part.order->settings_aid);
      part.begun = time_.now();
    }
    if (!part.code) return;
    msg::part_done done{id};
    try {
      if (!go_through_rounds(part)) return;
      done.result = part.code->result(*part.order->shared);
    } catch (...) {
      done.rejection = detail::rejection_reason();
    }
    // Code that was asked to stop may have returned without its results.
    if (stop_.stop_requested()) return;
    done.took = time_.now() - part.begun;
    part.finished = true;
    part.order->shared.reset();
    part.heard.clear();
    out_.send<role::task>(head_, msg::work{std::move(done)});
  }
}

bool part_runner::go_through_rounds(run& part) {
  msg::part_order& order = *part.order;
  if (!order.shared) order.shared = part.code->decode_part(std::exchange(order.bytes, {}));
  partial_view saved;
  saved.keep = [&](cause, std::string name, std::string bytes) {
    out_.send<role::task>(head_,
                          msg::work{msg::partial_saved{order.id, 0, std::move(name), std::move(bytes)}});
  };
  while (part.next_round < order.rounds) {
    detail::halo_bytes heard;
    for (const std::uint16_t other : stencil_of(part, part.place.index, part.next_round)) {
      const auto found = part.heard.find({part.next_round - 1, other});
      if (found == part.heard.end()) return false;
      heard[other] = found->second;
    }
    const std::string halo = part.code->round(*order.shared, part.place, part.next_round, heard, &saved);
    if (stop_.stop_requested()) return false;
    part.heard.erase(part.heard.begin(), part.heard.lower_bound({part.next_round, 0}));
    send_halo(part, halo);
  }
  return true;
}

std::vector<std::uint16_t> part_runner::stencil_of(const run& part, std::uint16_t index,
                                                   std::uint32_t round) const {
  if (round == 0 || round >= part.order->rounds) return {};
  std::vector<std::uint16_t> others = part.code->stencil({index, part.place.count}, round);
  if (std::ranges::any_of(others, [&](std::uint16_t other) { return other >= part.place.count; }))
    throw fatal_error("its stencil names a part that does not exist");
  return others;
}

void part_runner::send_halo(run& part, const std::string& bytes) {
  const std::uint32_t round = part.next_round++;
  for (std::uint16_t index = 0; index < part.place.count; ++index) {
    if (std::ranges::count(stencil_of(part, index, round + 1), part.place.index) == 0) continue;
    const address& to = part.order->team[index];
    part.sent_to.insert(to.node);
    out_.send<role::worker>(to, msg::work{msg::halo{head_, part.order->id, round, part.place.index, bytes}});
  }
  out_.reach(failpoint::parts_exchanged);
}

std::vector<order_id> part_runner::held() const {
  std::vector<order_id> ids;
  for (const auto& [id, part] : runs_) {
    if (part.order && !part.finished) ids.push_back(id);
  }
  return ids;
}

}  // namespace meander
