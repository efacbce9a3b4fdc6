#include "actors/protocol/inbox.hpp"

#include <algorithm>

#include <meander/table.hpp>

#include "storage/base/checksum.hpp"

namespace meander {
namespace {

/// Input that waits longer than this only delays marks, so the window shrinks.
constexpr duration longest_useful_wait = std::chrono::milliseconds(50);

result<batch> open(msg::delivery& delivery, const record_type* type) {
  if (delivery.bytes.empty()) return std::move(delivery.share);
  if (checksum(delivery.bytes) != delivery.digest) {
    // The producer's copy may well be whole, so this task starts again rather than failing the job.
    return failure{failure::kind::unavailable, "a batch was damaged on its way here"};
  }
  return decode_batch(delivery.bytes, type);
}

}  // namespace

inbox::inbox(const job_graph& graph, const job_record& plan, const task_id& self, courier& out)
    : out_(out), attempt_(plan.task(self).attempt), consumed_(plan.stable), limit_(plan.stable + 1) {
  const auto& inputs = graph.components.at(self.component).inputs;
  several_inputs_ = inputs.size() > 1;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    const graph_component& producer = graph.components.at(inputs[input].component);
    const record_type* type = port_type(producer.blueprint.output, inputs[input].port);
    for (std::uint16_t task = 0; task < producer.tasks; ++task) {
      const address unplaced{0, role::task, plan.id_of(inputs[input].component, task)};
      feeds_.push_back({static_cast<std::uint16_t>(input), type, unplaced});
    }
    mixed_types_ = mixed_types_ || type->name != feeds_.front().type->name;
  }
}

void inbox::follow(const job_record& plan) {
  for (feed& source : feeds_) {
    const step_number newest = next_from(source) - 1;
    while (source.digests.size() > newest - std::min(newest, plan.stable)) source.digests.pop_front();
    const address producer = plan.address_of(source.producer.task);
    if (std::exchange(source.producer, producer) != producer) pull(source);
  }
}

void inbox::resync(node_id node) {
  for (const feed& source : feeds_) {
    if (source.producer.node == node) pull(source);
  }
}

void inbox::receive(const address& from, msg::delivery delivery, instant now) {
  const auto source = std::find_if(feeds_.begin(), feeds_.end(), [&](const feed& each) {
    return each.producer == from && each.input == delivery.input;
  });
  if (source == feeds_.end() || delivery.header.step != next_from(*source)) return;
  if (delivery.digest != 0) {
    source->digests.push_back(delivery.digest);
  } else {
    source->digests.clear();
  }
  source->queue.push_back({std::move(delivery), now});
}

void inbox::unsubscribe() {
  for (const feed& source : feeds_) out_.send(source.producer, msg::unsubscribe{});
}

bool inbox::ready() const {
  return std::none_of(feeds_.begin(), feeds_.end(), [](const feed& source) { return source.queue.empty(); });
}

result<inbox::step> inbox::take(instant now) {
  step next{.header = feeds_.front().queue.front().delivery.header, .time = {end_of_time, false}};
  std::vector<batch> parts;
  instant complete_since = instant::min();
  for (feed& source : feeds_) {
    auto& [delivery, since] = source.queue.front();
    invariant(delivery.header == next.header, "a step has one header");
    auto part = open(delivery, source.type);
    if (!part) return part.error();
    if (mixed_types_ && !part->empty()) part->rows = part->rows->to_table();
    parts.push_back(std::move(*part));
    if (!delivery.time.idle) next.time.watermark = std::min(next.time.watermark, delivery.time.watermark);
    next.time.idle = next.time.idle || delivery.time.idle;
    complete_since = std::max(complete_since, since);
    source.queue.pop_front();
  }
  // With every input idle or finished, time stands still.
  next.time.idle = next.time.idle && next.time.watermark == end_of_time;
  if (next.time.idle) next.time.watermark = no_time;

  ++consumed_;
  grant_credit(now - complete_since);
  next.input = merge(parts, several_inputs_ ? &next.input_numbers : nullptr);
  for (auto& number : next.input_numbers) number = feeds_[number].input;
  return next;
}

void inbox::pull(const feed& source) {
  out_.send(
      source.producer,
      msg::pull{
          source.input, attempt_, next_from(source), limit_, {source.digests.begin(), source.digests.end()}});
}

void inbox::grant_credit(duration waited) {
  window_ = waited > longest_useful_wait ? std::max<step_number>(1, window_ / 2)
                                         : std::min(max_window, window_ + 1);
  // Credit goes out in halves of a window, to save messages.
  if (consumed_ + window_ < limit_ + (window_ + 1) / 2) return;
  limit_ = consumed_ + window_;
  for (const feed& source : feeds_) {
    out_.send(source.producer, msg::credit{source.input, attempt_, consumed_, limit_});
  }
}

}  // namespace meander
