#include "actors/stream/task/task_meter.hpp"

#include <algorithm>
#include <utility>

#include <meander/detail/keys.hpp>

#include "actors/stream/exchange/exchange_messages.hpp"

namespace meander {
namespace {

constexpr std::size_t rows_per_sample = 32;
constexpr std::size_t keys_per_interval = 256;
constexpr std::size_t sized_bytes_per_interval = std::size_t{256} << 10;
constexpr std::size_t latencies_per_interval = 1024;
constexpr std::size_t longest_key_name = 100;

double quantile(std::vector<double>& values, double share) {
  if (values.empty()) return 0;
  const auto nth = values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size()));
  std::nth_element(values.begin(), nth, values.end());
  return *nth;
}

std::vector<hot_key> hottest(const std::map<std::string, double>& counts, double total) {
  constexpr double least_sample = 30;
  constexpr double least_share = 0.05;
  std::vector<hot_key> keys;
  for (const auto& [key, count] : counts) {
    if (total >= least_sample && count >= least_share * total) keys.push_back({key, count / total});
  }
  std::ranges::stable_sort(keys, std::greater{}, &hot_key::share);
  keys.resize(std::min<std::size_t>(keys.size(), 3));
  return keys;
}

}  // namespace

void task_meter::start(std::uint64_t records_in, std::uint64_t records_out) {
  turned_at_ = time_.now();
  cpu_before_ = time_.thread_time();
  current_ = {turned_at_, records_in, records_out};
}

void task_meter::begin(const message& content) {
  const instant before = std::exchange(turned_at_, time_.now());
  cpu_before_ = time_.thread_time();
  if (is_blocked_) current_.blocked += turned_at_ - before;
  if (is_resting_) current_.busy += turned_at_ - before;
  if (const auto* delivery = content.get_if<msg::delivery>())
    newest_input_ = std::max(newest_input_, delivery->header.step + delivery->lag);
  if (const auto* question = content.get_if<msg::inquiry>()) asked_at_ = question->asked_at;
}

void task_meter::end(bool is_blocked, bool is_resting) {
  const instant before = std::exchange(turned_at_, time_.now());
  current_.busy += turned_at_ - before;
  current_.cpu += time_.thread_time() - cpu_before_;
  is_blocked_ = is_blocked;
  is_resting_ = is_resting && !is_blocked;
}

/// One row at random from each of `most` equal stretches, so that keys that come in turn are not missed.
batch task_meter::sample_of(const batch& whole, std::size_t most) {
  if (whole.size() <= most) return whole;
  std::vector<std::uint32_t> rows;
  for (std::size_t stretch = 0; stretch < most; ++stretch) {
    const std::size_t first = stretch * whole.size() / most;
    const std::size_t length = (stretch + 1) * whole.size() / most - first;
    rows.push_back(static_cast<std::uint32_t>(first + detail::mix(++samples_taken_) % length));
  }
  return select(whole, rows);
}

void task_meter::note_input(const batch& input, const blueprint& design) {
  if (input.empty() || !design.name_keys || current_.keys_sampled >= keys_per_interval) return;
  // One large step may be all that there is for several intervals.
  const batch sample =
      sample_of(input, std::clamp(input.size() / rows_per_sample, rows_per_sample, keys_per_interval));
  current_.keys_sampled += sample.size();
  try {
    for (const std::string& key : design.name_keys(*sample.rows)) {
      ++key_counts_[key.substr(0, longest_key_name)];
      ++keys_counted_;
    }
  } catch (...) {
    // A record without a key is the operation's to reject.
    return;
  }
}

void task_meter::note_output(const position& output) {
  put_out_at_[output.header.step % put_out_at_.size()] = time_.now();
  // A job's first step bears no time.
  if (output.header.clock > 0 && current_.latencies_ms.size() < latencies_per_interval)
    current_.latencies_ms.push_back(
        static_cast<double>(std::max<timestamp>(0, time_.wall_ms() - output.header.clock)));
  const batch& records = on_port(output.outputs, port::main);
  if (records.empty() || current_.rows_sized >= rows_per_sample ||
      current_.their_bytes >= sized_bytes_per_interval)
    return;
  const std::size_t affordable = sized_bytes_per_interval * records.size() / (records.bytes() + 1);
  // A huge record is not encoded just to be measured.
  const batch sample = affordable == 0 ? records : sample_of(records, std::min(affordable, rows_per_sample));
  current_.rows_sized += sample.size();
  current_.their_bytes += affordable == 0 ? sample.bytes() : encode_batch(sample).size();
}

void task_meter::answer(const standing& now) {
  constexpr duration shortest_reading = std::chrono::milliseconds(50);
  const duration span = turned_at_ - current_.began;
  if (span < shortest_reading) return;
  const double seconds = std::chrono::duration<double>(span).count();
  const auto share_of = [&](duration part) { return std::chrono::duration<double>(part).count() / seconds; };
  const auto per_second = [&](std::uint64_t count, std::uint64_t before) {
    return static_cast<double>(count - std::min(count, before)) / seconds;
  };
  if (current_.rows_sized > 0)
    bytes_per_record_ = static_cast<double>(current_.their_bytes) / static_cast<double>(current_.rows_sized);

  task_summary summary{owner_.self().task, now.attempt, {}, hottest(key_counts_, keys_counted_), now.rate};
  task_reading& reading = summary.reading;
  reading.seconds = seconds;
  reading.records_in = per_second(now.records_in, current_.in_before);
  reading.records_out = per_second(now.records_out, current_.out_before);
  reading.bytes_out = reading.records_out * bytes_per_record_;
  // A source's reader has a thread of its own.
  reading.busy = std::min(1.0, share_of(std::max(current_.busy, current_.reader_work)));
  reading.cpu = share_of(current_.cpu + current_.reader_work);
  reading.blocked = share_of(current_.blocked);
  const auto steps_since = std::ranges::count_if(put_out_at_, [&](instant at) { return at > asked_at_; });
  const step_number step_then = now.step - std::min<step_number>(now.step, steps_since);
  reading.backlog = static_cast<double>(newest_input_ - std::min(newest_input_, step_then));
  reading.state_bytes = static_cast<double>(now.state_bytes);
  reading.latency_p50_ms = quantile(current_.latencies_ms, 0.5);
  reading.latency_p99_ms = quantile(current_.latencies_ms, 0.99);
  owner_.send<role::monitor>(owner_.self().node, std::move(summary));

  constexpr double fading = 0.8;
  keys_counted_ *= fading;
  for (auto& [key, count] : key_counts_) count *= fading;
  std::erase_if(key_counts_, [&](const auto& each) { return each.second < keys_counted_ / 200 + 0.1; });
  start(now.records_in, now.records_out);
}

}  // namespace meander
