#include "actors/stream/exchange/message_log.hpp"

#include <utility>

#include "storage/base/codec.hpp"

namespace meander {
namespace {

struct spilled_position {
  step_header header;
  stream_time time;
  std::string outputs;

  void serialize(auto& archive) { archive(header, time, outputs); }
};

constexpr std::uint64_t only_epoch = 1;

}  // namespace

message_log::message_log(const node_services& node, std::string name, const record_type* main,
                         step_number after)
    : node_(node), name_(std::move(name)), main_(main), newest_(after) {}

message_log::~message_log() {
  drop_spilled_before(first_in_memory());
}

void message_log::put(position output) {
  invariant(output.header.step == newest_ + 1, "a task puts out its steps in order");
  ++newest_;
  tail_bytes_ += output.bytes();
  tail_.push_back(std::move(output));
}

std::optional<position> message_log::find(step_number step) {
  if (step < first() || step > newest_) return std::nullopt;
  if (step >= first_in_memory()) return tail_[step - first_in_memory()];

  std::optional<position> found;
  spilled_->get(step, [&found, this](result<std::string> bytes) {
    const auto stored = bytes ? decode<spilled_position>(*bytes) : bytes.error();
    auto outputs = stored ? decode_ports(stored->outputs, main_) : stored.error();
    if (outputs) found = {stored->header, stored->time, std::move(*outputs)};
  });
  if (!found) {
    drop_spilled_before(first_in_memory());
    spilled_.reset();  // With it goes our reader, should it still be waiting.
  }
  return found;
}

void message_log::drop_before(step_number step) {
  drop_spilled_before(step);
  while (!tail_.empty() && first_in_memory() < step) pop_tail();
}

bool message_log::shed(step_number needed, step_number in_flight, bool spill) {
  bool spilled_any = false;
  while (tail_bytes_ > node_.bounds.message_memory_bytes &&
         first_in_memory() < std::min(in_flight, newest_)) {
    const bool is_needed = first_in_memory() >= needed;
    if ((spill || is_needed) && write_to_disk(tail_.front())) {
      spilled_any = true;
    } else if (is_needed) {
      break;
    } else {
      drop_spilled_before(first_in_memory());  // The log has no holes, so what is older goes too.
    }
    pop_tail();
  }
  if (spilled_bytes_ > node_.bounds.message_disk_bytes) {
    drop_spilled_before(std::min(needed, first() + (spilled_sizes_.size() + 3) / 4));
  }
  return spilled_any;
}

void message_log::pop_tail() {
  tail_bytes_ -= tail_.front().bytes();
  tail_.pop_front();
}

bool message_log::write_to_disk(const position& output) {
  if (!spilled_) {
    auto opened = step_log::open(node_.data, scratch_job, name_);
    if (!opened) return false;
    spilled_.emplace(std::move(*opened));
  }
  std::string bytes = encode(spilled_position{output.header, output.time, encode_ports(output.outputs)});
  const std::size_t size = bytes.size();
  write_batch batch;
  if (!spilled_->put(only_epoch, {output.header.step, std::move(bytes)}, batch) ||
      !node_.data.write(std::move(batch), durability::scratch)) {
    drop_spilled_before(first_in_memory());
    spilled_.reset();
    return false;
  }
  spilled_->committed();
  spilled_sizes_.push_back(size);
  spilled_bytes_ += size;
  return true;
}

void message_log::drop_spilled_before(step_number step) {
  if (spilled_sizes_.empty() || step <= first()) return;
  while (!spilled_sizes_.empty() && first() < step) {
    spilled_bytes_ -= spilled_sizes_.front();
    spilled_sizes_.pop_front();
  }
  write_batch batch;
  spilled_->trim(first() - 1, batch);
  // What a failed write leaves behind goes with the next trim, or when the node starts again.
  (void)node_.data.write(std::move(batch), durability::scratch);
  spilled_->committed();
}

}  // namespace meander
