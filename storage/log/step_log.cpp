#include "storage/log/step_log.hpp"

#include <algorithm>
#include <utility>

#include "storage/base/checksum.hpp"
#include "storage/base/codec.hpp"
#include "storage/kv/stored_form.hpp"

namespace meander {
namespace {

std::string logs_prefix(std::uint64_t job) {
  return "l" + key_part(job);
}

/// An entry is stored with its writer's epoch after it.
std::string_view without_epoch(std::string_view stored) {
  invariant(stored.size() >= sizeof(std::uint64_t), "a log entry ends in its epoch");
  return stored.substr(0, stored.size() - sizeof(std::uint64_t));
}

failure no_step_zero() {
  return {failure::kind::invalid, "steps count from 1"};
}

}  // namespace

step_log::step_log(database& data, std::uint64_t job, std::string name)
    : data_(&data), name_(std::move(name)), prefix_(logs_prefix(job) + encode(name_)) {}

result<step_log> step_log::open(database& data, std::uint64_t job, const std::string& name) {
  step_log log(data, job, name);
  if (const auto stored = data.get(log.header_key())) {
    const auto decoded = decode<header>(*stored);
    if (!decoded) return log.named(decoded.error());
    log.header_ = *decoded;
    log.epoch_at_open_ = decoded->epoch;
  } else if (!stored.failed_as(failure::kind::missing)) {
    return log.named(stored.error());
  }
  const auto keys = data.keys(log.entry_key(0), log.entries_end());
  if (!keys) return log.named(keys.error());
  for (const auto& key : *keys) log.positions_.emplace(last_key_part(key), std::nullopt);
  return log;
}

result<std::vector<std::uint64_t>> step_log::jobs(database& data) {
  const auto keys = data.keys("l", prefix_end("l"));
  if (!keys) return keys.error();
  std::vector<std::uint64_t> found;
  for (const auto& key : *keys) {
    const std::uint64_t job = last_key_part(key.substr(0, logs_prefix(0).size()));
    if (found.empty() || found.back() != job) found.push_back(job);
  }
  return found;
}

result<> step_log::erase_all(database& data, std::uint64_t job) {
  write_batch batch;
  batch.erase_range(logs_prefix(job), prefix_end(logs_prefix(job)));
  return data.write(std::move(batch), durability::synced);
}

result<> step_log::fence(std::uint64_t epoch, write_batch& batch) {
  if (epoch < header_.epoch) {
    return named({failure::kind::conflict, "a writer of epoch " + std::to_string(epoch) +
                                               " was replaced by one of epoch " +
                                               std::to_string(header_.epoch)});
  }
  if (epoch > header_.epoch) {
    header_.epoch = epoch;
    batch.put(header_key(), encode(header_));
  }
  return {};
}

result<> step_log::put(std::uint64_t epoch, log_entry entry, write_batch& batch) {
  if (entry.step == 0) return named(no_step_zero());
  if (auto fenced = fence(epoch, batch); !fenced) return fenced;
  if (entry.step <= header_.trimmed) return {};
  const stamp wanted{epoch, checksum(entry.bytes)};
  if (const auto allowed = check_write_once(entry.step, wanted); !allowed) return named(allowed.error());
  stage(std::move(entry), wanted, batch);
  return {};
}

result<> step_log::replace(std::uint64_t epoch, std::vector<log_entry> entries, write_batch& batch) {
  if (std::any_of(entries.begin(), entries.end(), [](const auto& entry) { return entry.step == 0; })) {
    return named(no_step_zero());
  }
  if (auto fenced = fence(epoch, batch); !fenced) return fenced;
  batch.erase_range(entry_key(0), entries_end());
  positions_.clear();
  staged_.clear();
  for (auto& entry : entries) {
    header_.trimmed = std::min(header_.trimmed, entry.step - 1);
    const stamp written{epoch, checksum(entry.bytes)};
    stage(std::move(entry), written, batch);
  }
  batch.put(header_key(), encode(header_));
  return {};
}

void step_log::trim(step_number step, write_batch& batch) {
  if (step <= header_.trimmed) return;
  const auto kept = positions_.upper_bound(step);
  if (kept != positions_.begin()) batch.erase_range(entry_key(header_.trimmed), entry_key(step) + '\0');
  positions_.erase(positions_.begin(), kept);
  header_.trimmed = step;
  batch.put(header_key(), encode(header_));
}

void step_log::committed() {
  staged_.clear();
  // Readers may call the log, so they run only after it is done with its own members.
  std::vector<std::pair<reader, result<std::string>>> answers;
  for (auto at = waiting_.begin(); at != waiting_.end();) {
    if (can_answer(at->first)) {
      answers.emplace_back(std::move(at->second), read(at->first));
      at = waiting_.erase(at);
    } else {
      ++at;
    }
  }
  for (auto& [deliver, answer] : answers) deliver(std::move(answer));
}

void step_log::get(step_number step, reader deliver) {
  if (can_answer(step)) {
    deliver(read(step));
  } else {
    waiting_.emplace(step, std::move(deliver));
  }
}

result<std::vector<log_entry>> step_log::entries_after(step_number step, std::uint64_t* written_in) const {
  std::vector<log_entry> entries;
  const auto scanned =
      data_->scan(entry_key(step) + '\0', entries_end(), [&](std::string_view key, std::string_view stored) {
        entries.push_back({last_key_part(key), std::string(without_epoch(stored))});
        if (written_in != nullptr) *written_in = std::max(*written_in, last_key_part(stored));
      });
  if (!scanned) return named(scanned.error());
  return entries;
}

std::uint64_t step_log::epoch() const {
  return header_.epoch;
}

std::string step_log::header_key() const {
  return prefix_ + 'h';
}

std::string step_log::entry_key(step_number step) const {
  return prefix_ + 'e' + key_part(step);
}

std::string step_log::entries_end() const {
  return prefix_end(prefix_ + 'e');
}

failure step_log::named(failure cause) const {
  cause.message.insert(0, "log '" + name_ + "': ");
  return cause;
}

result<> step_log::check_write_once(step_number step, stamp wanted) const {
  const auto found = positions_.find(step);
  if (found == positions_.end()) return {};
  auto held = found->second;
  if (!held) {
    if (wanted.epoch > epoch_at_open_) return {};
    const auto stored = data_->get(entry_key(step));
    if (!stored) return stored.failed_as(failure::kind::missing) ? result<>() : stored.error();
    held = stamp{last_key_part(*stored), checksum(without_epoch(*stored))};
  }
  if (held->epoch != wanted.epoch || held->checksum == wanted.checksum) return {};
  return failure{failure::kind::conflict, "step " + std::to_string(step) + " already holds other bytes"};
}

void step_log::stage(log_entry entry, stamp written, write_batch& batch) {
  positions_[entry.step] = written;
  staged_.insert(entry.step);
  entry.bytes += key_part(written.epoch);
  batch.put(entry_key(entry.step), std::move(entry.bytes));
}

bool step_log::can_answer(step_number step) const {
  return step <= header_.trimmed || (positions_.contains(step) && !staged_.contains(step));
}

result<std::string> step_log::read(step_number step) const {
  const auto position = "step " + std::to_string(step);
  if (step <= header_.trimmed) return named({failure::kind::missing, position + " was trimmed"});
  auto stored = data_->get(entry_key(step));
  if (!stored) return named({stored.error().what, position + ": " + stored.error().message});
  stored->resize(without_epoch(*stored).size());
  return stored;
}

}  // namespace meander
