#include "actors/broker/log/log_copy.hpp"

#include <algorithm>

#include "storage/kv/stored_form.hpp"

namespace meander::overlay {
namespace {

constexpr std::size_t kind_offset = log_copy::key_prefix.size() + sizeof(log_id);
constexpr std::size_t head_offset = kind_offset + 1 + sizeof(event_number);
/// A log is trimmed by this fraction of a bound at a time, since each trim rewrites its base.
constexpr int trim_fraction = 16;

result<entry_head> head_in_key(std::string_view key) {
  return decode<entry_head>(key.substr(std::min(head_offset, key.size())));
}

result<std::vector<logged_batch>> entries_in(disk_outcome& scanned) {
  if (scanned.failed) return *scanned.failed;
  std::vector<logged_batch> entries;
  for (auto& [key, lines] : scanned.found) {
    auto head = head_in_key(key);
    if (!head) return head.error();
    auto events = std::make_shared<const event_batch>(std::move(lines), head->after);
    entries.push_back({std::move(*head), std::move(events)});
  }
  return entries;
}

std::int64_t retention_ms(const broker_settings& limits) {
  return std::chrono::ceil<std::chrono::milliseconds>(limits.retention).count();
}

template <class Record>
result<> decode_into(Record& record, std::string_view bytes) {
  auto decoded = decode<Record>(bytes);
  if (!decoded) return decoded.error();
  record = std::move(*decoded);
  return {};
}

}  // namespace

std::vector<std::string> note_publisher(publisher_marks& marks, const entry_head& head) {
  marks[head.publisher] = {head.sequence, head.upto};
  if (marks.size() <= max_log_publishers + max_log_publishers / trim_fraction) return {};
  std::vector<std::pair<event_number, std::string>> by_age;
  for (const auto& [name, last] : marks) by_age.emplace_back(last.number, name);
  std::sort(by_age.begin(), by_age.end());
  by_age.resize(by_age.size() - max_log_publishers);
  std::vector<std::string> forgotten;
  for (auto& [number, name] : by_age) {
    marks.erase(name);
    forgotten.push_back(std::move(name));
  }
  return forgotten;
}

log_copy::log_copy(log_id log) : prefix_(std::string(key_prefix) + key_part(log)) {}

log_id log_copy::log_of(std::string_view key) {
  return last_key_part(key.substr(0, kind_offset));
}

bool log_copy::is_entry(std::string_view key) {
  return key.size() > kind_offset && key[kind_offset] == 'e';
}

result<> log_copy::restore(std::string_view key, std::string_view value) {
  if (!is_entry(key)) return key.ends_with('b') ? decode_into(base_, value) : decode_into(mark_, value);
  auto head = head_in_key(key);
  if (!head) return head.error();
  if (head->after != end()) return failure{failure::kind::damaged, "an event log has a gap"};
  bytes_ += head->bytes;
  heads_.push_back(std::move(*head));
  return {};
}

log_position log_copy::position(event_number number) const {
  const auto next = first_after(number);
  return {number, next == heads_.begin() ? base_.term : std::prev(next)->term};
}

bool log_copy::has(const log_position& where) const {
  if (where.number < start()) return true;
  const auto next = first_after(where.number);
  return where.number == (next == heads_.end() ? end() : next->after) &&
         position(where.number).term == where.term;
}

event_number log_copy::end_within(event_number after, std::size_t batches) const {
  const auto first = first_after(after);
  const auto count = static_cast<std::ptrdiff_t>(batches);
  return heads_.end() - first <= count ? end() : first[count].after;
}

publisher_marks log_copy::publishers() const {
  publisher_marks marks = base_.publishers;
  for (auto head = heads_.begin(); head != heads_.end(); ++head) {
    // Publishers wait for this at a takeover, so of a run of batches only the last is looked up.
    if (head + 1 == heads_.end() || head[1].publisher != head->publisher) note_publisher(marks, *head);
  }
  return marks;
}

void log_copy::fence(std::uint64_t term, write_batch& batch) {
  mark_.term = term;
  batch.put(prefix_ + 'm', encode(mark_));
}

void log_copy::note_level(write_batch& batch) {
  if (std::exchange(mark_.level_term, mark_.term) != mark_.term) batch.put(prefix_ + 'm', encode(mark_));
}

bool log_copy::put(const logged_batch& entry, write_batch& batch) {
  const entry_head& head = entry.head;
  if (head.upto <= head.after) return false;
  if (head.upto <= start()) return true;
  if (head.after != end()) {
    if (holds(head)) return true;
    if (head.after < durable() || !has(position(head.after))) return false;
    erase_after(head.after, batch);
  }
  batch.put(entry_key(head.upto) + encode(head), entry.events->lines());
  batch.put(prefix_ + 'm', encode(mark_));
  bytes_ += head.bytes;
  heads_.push_back(head);
  return true;
}

void log_copy::mend(const logged_batch& entry, write_batch& batch) const {
  if (holds(entry.head)) batch.put(entry_key(entry.head.upto) + encode(entry.head), entry.events->lines());
}

void log_copy::rebase(log_base base, write_batch& batch) {
  if (base.start <= start()) return;
  const auto last = first_after(base.start - 1);
  if (last == heads_.end() || last->upto != base.start || last->term != base.term) {
    erase_after(0, batch);
    mark_.durable = 0;
    batch.put(prefix_ + 'm', encode(mark_));
  }
  for (; !heads_.empty() && heads_.front().upto <= base.start; heads_.pop_front())
    bytes_ -= heads_.front().bytes;
  batch.erase_range(entry_key(start()), entry_key(base.start + 1));
  base_ = std::move(base);
  batch.put(prefix_ + 'b', encode(base_));
}

void log_copy::clear(write_batch& batch) {
  erase_after(0, batch);
  base_ = {};
  batch.erase(prefix_ + 'b');
  mark_ = {.term = mark_.term};
  batch.put(prefix_ + 'm', encode(mark_));
}

std::optional<log_base> log_copy::next_base(const broker_settings& limits, std::int64_t wall_ms,
                                            event_number durable) const {
  if (heads_.empty() || heads_.front().upto > durable) return std::nullopt;
  const auto excess = [](std::uint64_t amount, std::uint64_t bound) {
    return amount > bound + bound / trim_fraction;
  };
  if (!excess(bytes_, limits.retention_bytes) && !excess(heads_.size(), max_log_batches) &&
      wall_ms < *expiry_ms(limits)) {
    return std::nullopt;
  }
  log_base next = base_;
  std::uint64_t bytes = bytes_;
  std::size_t count = heads_.size();
  for (const entry_head& head : heads_) {
    const bool is_kept = bytes <= limits.retention_bytes && count <= max_log_batches &&
                         head.wall_ms + retention_ms(limits) > wall_ms;
    if (is_kept || head.upto > durable) break;
    bytes -= head.bytes;
    --count;
    next.start = head.upto;
    next.term = head.term;
    note_publisher(next.publishers, head);
  }
  return next;
}

std::optional<std::int64_t> log_copy::expiry_ms(const broker_settings& limits) const {
  if (heads_.empty()) return std::nullopt;
  return heads_.front().wall_ms + retention_ms(limits) + retention_ms(limits) / trim_fraction;
}

void log_copy::read(disk_queue& disk, event_number after, event_number upto, std::size_t budget_bytes,
                    std::function<void(result<std::vector<logged_batch>>)> then) const {
  event_number last = after;
  std::size_t taken = 0;
  for (auto head = first_after(after); head != heads_.end() && head->upto <= upto && taken < budget_bytes;
       ++head) {
    taken += head->bytes + sizeof(entry_head);
    last = head->upto;
  }
  // They may still be on their way to the disk.
  disk.when_synced([&disk, from = entry_key(after + 1), to = entry_key(last + 1), then = std::move(then)] {
    disk.scan(from, to, [then](disk_outcome& scanned) { then(entries_in(scanned)); });
  });
}

std::deque<entry_head>::const_iterator log_copy::first_after(event_number after) const {
  return std::partition_point(heads_.begin(), heads_.end(),
                              [&](const entry_head& head) { return head.upto <= after; });
}

/// One term writes a place once, so equal terms mean equal batches, there and all before.
bool log_copy::holds(const entry_head& head) const {
  const auto held = first_after(head.after);
  return held != heads_.end() && held->after == head.after && held->term == head.term;
}

std::string log_copy::entry_key(event_number upto) const {
  return prefix_ + 'e' + key_part(upto);
}

void log_copy::erase_after(event_number after, write_batch& batch) {
  if (heads_.empty()) return;
  batch.erase_range(entry_key(after + 1), entry_key(end() + 1));
  for (; !heads_.empty() && heads_.back().upto > after; heads_.pop_back()) bytes_ -= heads_.back().bytes;
}

}  // namespace meander::overlay
