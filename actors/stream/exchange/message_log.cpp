#include "actors/stream/exchange/message_log.hpp"

#include <algorithm>
#include <utility>

#include "storage/base/codec.hpp"

namespace meander {
namespace {

struct spilled_position {
  step_header header;
  stream_time time;
  std::string outputs;
  step_extent extent;

  void serialize(auto& archive) { archive(header, time, outputs, extent); }
};

constexpr std::uint64_t only_epoch = 1;

}  // namespace

message_log::message_log(const node_services& node, std::string name, const record_type* main,
                         step_number after)
    : node_(node), name_(std::move(name)), main_(main), first_{after + 1}, end_(first_) {}

message_log::~message_log() {
  drop_spilled_before(end_);
}

void message_log::put(position output) {
  invariant(output.begin() == end_ && output.end() > end_, "a task puts out its steps in order");
  end_ = output.end();
  tail_bytes_ += output.bytes();
  tail_.push_back(std::move(output));
}

std::optional<position> message_log::find(const stream_point& point) {
  if (point < first_ || point >= end_) return std::nullopt;
  const auto entry = std::ranges::upper_bound(spilled_entries_, point, {}, &spilled_entry::end);
  if (entry == spilled_entries_.end()) return *std::ranges::upper_bound(tail_, point, {}, &position::end);

  std::optional<position> found;
  spilled_->get(entry->number, [&found, this](result<std::string> bytes) {
    const auto stored = bytes ? decode<spilled_position>(*bytes) : bytes.error();
    auto outputs = stored ? decode_ports(stored->outputs, main_) : stored.error();
    if (outputs) found = {stored->header, stored->time, std::move(*outputs), stored->extent};
  });
  if (!found) {
    drop_spilled_before(end_);
    spilled_.reset();  // With it goes our reader, should it still be waiting.
  }
  return found;
}

void message_log::drop_before(const stream_point& point) {
  drop_spilled_before(point);
  while (!tail_.empty() && tail_.front().end() <= point) pop_tail();
}

bool message_log::shed(const stream_point& needed, const stream_point& in_flight, bool spill) {
  bool spilled_any = false;
  while (tail_bytes_ > node_.bounds.message_memory_bytes && tail_.size() > 1 &&
         tail_.front().end() <= in_flight) {
    const bool is_needed = tail_.front().end() > needed;
    if ((spill || is_needed) && write_to_disk(tail_.front())) {
      spilled_any = true;
    } else if (is_needed) {
      break;
    } else {
      drop_spilled_before(end_);  // The log has no holes, so what is older goes too.
    }
    pop_tail();
  }
  if (spilled_bytes_ > node_.bounds.message_disk_bytes) {
    const stream_point first_quarter = spilled_entries_[(spilled_entries_.size() - 1) / 4].end;
    drop_spilled_before(std::min(needed, first_quarter));
  }
  return spilled_any;
}

void message_log::pop_tail() {
  if (spilled_entries_.empty()) first_ = tail_.front().end();
  tail_bytes_ -= tail_.front().bytes();
  tail_.pop_front();
}

bool message_log::write_to_disk(const position& output) {
  if (!spilled_) {
    auto opened = step_log::open(node_.data, scratch_job, name_);
    if (!opened) return false;
    spilled_.emplace(std::move(*opened));
  }
  std::string bytes =
      encode(spilled_position{output.header, output.time, encode_ports(output.outputs), output.extent});
  spilled_entry entry{++last_number_, output.end(), bytes.size()};
  write_batch batch;
  if (!spilled_->put(only_epoch, {entry.number, std::move(bytes)}, batch) ||
      !node_.data.write(std::move(batch), durability::scratch)) {
    drop_spilled_before(end_);
    spilled_.reset();
    return false;
  }
  spilled_->committed();
  spilled_bytes_ += entry.bytes;
  spilled_entries_.push_back(std::move(entry));
  return true;
}

void message_log::drop_spilled_before(const stream_point& point) {
  std::uint64_t last_dropped = 0;
  for (; !spilled_entries_.empty() && spilled_entries_.front().end <= point; spilled_entries_.pop_front()) {
    last_dropped = spilled_entries_.front().number;
    first_ = spilled_entries_.front().end;
    spilled_bytes_ -= spilled_entries_.front().bytes;
  }
  if (last_dropped == 0) return;
  write_batch batch;
  spilled_->trim(last_dropped, batch);
  // What a failed write leaves behind goes with the next trim, or when the node starts again.
  (void)node_.data.write(std::move(batch), durability::scratch);
  spilled_->committed();
}

}  // namespace meander
