#include "actors/broker/log/log_reader.hpp"

#include <algorithm>

namespace meander::overlay {
namespace {

std::size_t memory_of(const logged_batch& entry) {
  return entry.head.bytes + sizeof(logged_batch) + sizeof(event_batch);
}

}  // namespace

void log_reader::remember(logged_batch entry) {
  recent_bytes_ += memory_of(entry);
  recent_.push_back(std::move(entry));
}

void log_reader::forget_some(event_number durable) {
  constexpr std::size_t kept_bytes = std::size_t{16} << 20;
  for (; !recent_.empty() && recent_.front().head.upto <= durable; recent_.pop_front()) {
    if (recent_bytes_ <= kept_bytes && recent_.front().head.upto > copy_.start()) return;
    recent_bytes_ -= memory_of(recent_.front());
  }
}

bool log_reader::remembers(event_number after) const {
  return after >= (recent_.empty() ? copy_.end() : recent_.front().head.after);
}

log_reader::batches log_reader::recall(event_number after, event_number upto,
                                       std::size_t budget_bytes) const {
  batches found;
  auto entry = std::partition_point(recent_.begin(), recent_.end(),
                                    [&](const logged_batch& each) { return each.head.upto <= after; });
  for (std::size_t taken = 0; entry != recent_.end() && entry->head.upto <= upto && taken < budget_bytes;
       ++entry) {
    taken += memory_of(*entry);
    found.push_back(*entry);
  }
  return found;
}

void log_reader::fetch(event_number after, event_number upto, std::size_t budget_bytes,
                       std::function<void(result<batches>&)> then) {
  const auto range = copy_.key_range(after, upto, budget_bytes);
  const auto scanned =
      life_.guard([this, after, budget_bytes, then = std::move(then)](disk_outcome& outcome) {
        auto entries = log_copy::entries_in(outcome);
        if (!entries) failed_(after, budget_bytes);
        then(entries);
      });
  // What the node wrote as a mere holder may still be on its way to the disk.
  disk_.when_synced([&disk = disk_, range, scanned] { disk.scan(range.first, range.second, scanned); });
}

}  // namespace meander::overlay
