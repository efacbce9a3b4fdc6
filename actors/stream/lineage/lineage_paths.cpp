#include "actors/stream/lineage/lineage_paths.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include <boost/endian/conversion.hpp>

namespace meander {
namespace {

template <class Number>
void append_big_endian(std::string& out, Number number) {
  boost::endian::native_to_big_inplace(number);
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

/// A path is compared as bytes. Leaving out a first emission from the first input keeps the order, because
/// a later component's fork sorts before an earlier one's.
void append_fork(std::string& path, std::uint16_t component, std::uint16_t input, std::uint32_t emission) {
  if (input == 0 && emission == 0) return;
  append_big_endian(path, static_cast<std::uint16_t>(~component));
  append_big_endian(path, input);
  append_big_endian(path, emission);
}

/// The key is escaped and terminated, so that forks after it cannot change how two keys compare.
void append_timer(std::string& path, const step_output::timer& fired) {
  append_big_endian(path, static_cast<std::uint64_t>(fired.time) ^ (std::uint64_t{1} << 63));
  const std::size_t start = path.size();
  path.append(fired.key.size() + std::ranges::count(fired.key, '\0') + 2, '\0');
  char* next = path.data() + start;
  for (const char byte : fired.key) {
    *next++ = byte;
    if (byte == 0) *next++ = 1;
  }
}

/// What a clock timer puts out happens where event time stands, so that it is never late.
timestamp time_of(const step_output::timer& fired, const step_input& in) {
  if (!fired.on_clock) return fired.time;
  if (in.watermark != end_of_time) return in.watermark;
  const bool finishes = fired.time == end_of_time;
  const timestamp reached = std::min(in.previous_watermark, end_of_time - 1);
  return reached != no_time || finishes ? reached : fired.time;
}

std::size_t rows_in(const lineage* input) {
  return input == nullptr ? 0 : input->origins.size();
}

std::uint32_t rows_before(const lineage& columns, const lineage_key& key) {
  const auto is_before = [&](const std::uint64_t& origin) {
    return origin != key.origin ? origin < key.origin
                                : columns.path(&origin - columns.origins.data()) < key.path;
  };
  return static_cast<std::uint32_t>(
      std::partition_point(columns.origins.begin(), columns.origins.end(), is_before) -
      columns.origins.begin());
}

}  // namespace

batch records_between(const batch& whole, const lineage_key& from, const std::optional<lineage_key>& until) {
  if (whole.empty()) return {};
  const std::uint32_t first = from == lineage_key{} ? 0 : rows_before(*whole.lineage, from);
  const std::size_t end = until ? rows_before(*whole.lineage, *until) : whole.size();
  if (end - first == whole.size()) return whole;
  std::vector<std::uint32_t> rows(end - first);
  std::iota(rows.begin(), rows.end(), first);
  return select(whole, rows);
}

lineage_key key_after(cause of, std::uint16_t component, const lineage* input, const step_input& in,
                      std::span<const step_output::timer> timers) {
  lineage_key key{origin_of(of, component, input, timers)};
  if (const std::size_t rows = rows_in(input); of < rows) {
    key.path = input->path(of);
  } else {
    append_timer(key.path, timers[of - rows]);
  }
  append_fork(key.path, component, of < in.inputs.size() ? in.inputs[of] : 0, UINT32_MAX);
  return key;
}

bool has_strict_order(const lineage& input, std::span<const std::uint16_t> inputs, std::uint16_t component) {
  const auto rank = [&](std::size_t row) {
    return std::tuple(input.origins[row], input.path(row), inputs.empty() ? 0 : inputs[row]);
  };
  for (std::size_t row = 1; row < input.origins.size(); ++row) {
    if (rank(row) <= rank(row - 1)) return false;
  }
  return input.origins.back() < origins::of_timer(component, true);
}

std::uint64_t origin_of(cause of, std::uint16_t component, const lineage* input,
                        std::span<const step_output::timer> timers) {
  const std::size_t rows = rows_in(input);
  return of < rows ? input->origins[of] : origins::of_timer(component, timers[of - rows].on_clock);
}

lineage descend(std::span<const cause> causes, std::uint16_t component, const lineage* input,
                const step_input& in, std::span<const step_output::timer> timers) {
  const std::size_t rows = rows_in(input);
  const bool from_timers = !causes.empty() && causes.back() >= rows;
  const bool timed_input = input != nullptr && !input->times.empty();
  const bool forks = from_timers || !in.inputs.empty() || (input != nullptr && !input->paths.empty()) ||
                     std::adjacent_find(causes.begin(), causes.end()) != causes.end();

  lineage made;
  made.origins.reserve(causes.size());
  for (const cause of : causes) made.origins.push_back(origin_of(of, component, input, timers));

  if (timed_input || from_timers) {
    made.times.reserve(causes.size());
    made.watermarks.reserve(causes.size());
    for (const cause of : causes) {
      const bool inherits = of < rows && timed_input;
      made.times.push_back(inherits    ? input->times[of]
                           : of < rows ? no_time
                                       : time_of(timers[of - rows], in));
      made.watermarks.push_back(inherits ? input->watermarks[of] : no_time);
    }
  }

  std::uint32_t emission = 0;
  for (std::size_t row = 0; forks && row < causes.size(); ++row) {
    const cause of = causes[row];
    emission = row > 0 && causes[row - 1] == of ? emission + 1 : 0;
    if (of < rows) {
      made.paths += input->path(of);
    } else {
      append_timer(made.paths, timers[of - rows]);
    }
    append_fork(made.paths, component, of < in.inputs.size() ? in.inputs[of] : 0, emission);
    made.path_ends.push_back(static_cast<std::uint32_t>(made.paths.size()));
  }
  if (made.paths.empty()) made.path_ends.clear();
  return made;
}

batch come_round(const batch& fed_back, std::uint16_t component) {
  if (fed_back.empty()) return {};
  const lineage& before = *fed_back.lineage;
  auto closed = std::make_shared<lineage>(lineage{before.origins, before.times, before.watermarks});
  for (std::size_t row = 0; row < fed_back.size(); ++row) {
    closed->paths.push_back(0);
    append_big_endian(closed->paths, component);
    closed->paths += before.path(row);
    closed->paths.push_back(0);  // Sorts before any fork.
    closed->path_ends.push_back(static_cast<std::uint32_t>(closed->paths.size()));
  }
  return {fed_back.rows, std::move(closed)};
}

}  // namespace meander
