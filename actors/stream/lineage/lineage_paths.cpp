#include "actors/stream/lineage/lineage_paths.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <numeric>
#include <tuple>

#include <boost/endian/conversion.hpp>

namespace meander {
namespace {

constexpr std::size_t fork_bytes = 8;

template <class Number>
char* put_big_endian(char* out, Number number) {
  boost::endian::native_to_big_inplace(number);
  std::memcpy(out, &number, sizeof number);
  return out + sizeof number;
}

/// A path is compared as bytes. Leaving out a first emission from the first input keeps the order, because
/// a later component's fork sorts before an earlier one's.
char* put_fork(char* out, std::uint16_t component, std::uint16_t input, std::uint32_t emission) {
  if (input == 0 && emission == 0) return out;
  out = put_big_endian(out, static_cast<std::uint16_t>(~component));
  return put_big_endian(put_big_endian(out, input), emission);
}

std::size_t most_bytes_of(const step_output::timer& fired) {
  return sizeof fired.time + 2 * fired.key.size() + 2;
}

/// The key is escaped and terminated, so that forks after it cannot change how two keys compare.
char* put_timer(char* out, const step_output::timer& fired) {
  out = put_big_endian(out, static_cast<std::uint64_t>(fired.time) ^ (std::uint64_t{1} << 63));
  for (const char byte : std::string_view(fired.key)) {
    out[0] = byte;
    out[1] = 1;
    out += byte == 0 ? 2 : 1;
  }
  return put_big_endian(out, std::uint16_t{0});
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

/// What the paths of all that a cause puts out begin with.
struct stems {
  const lineage* input;
  std::span<const step_output::timer> timers;
  std::size_t rows = rows_in(input);

  std::size_t most_bytes(cause of) const {
    return of < rows ? input->path(of).size() : most_bytes_of(timers[of - rows]);
  }
  char* put(char* out, cause of) const {
    return of < rows ? std::ranges::copy(input->path(of), out).out : put_timer(out, timers[of - rows]);
  }
};

void add_paths(lineage& made, std::span<const cause> causes, std::uint16_t component, const stems& from,
               std::span<const std::uint16_t> inputs) {
  std::size_t most_bytes = 0;
  for (const cause of : causes) most_bytes += from.most_bytes(of) + fork_bytes;
  const auto bytes = std::make_unique_for_overwrite<char[]>(most_bytes);
  std::vector<std::uint32_t> ends(causes.size());
  char* next = bytes.get();
  std::string_view stem;
  std::uint32_t emission = 0;
  for (std::size_t row = 0; row < causes.size(); ++row) {
    const cause of = causes[row];
    emission = row > 0 && causes[row - 1] == of ? emission + 1 : 0;
    char* const start = next;
    next = emission == 0 ? from.put(next, of) : std::ranges::copy(stem, next).out;
    if (emission == 0) stem = {start, next};
    next = put_fork(next, component, of < inputs.size() ? inputs[of] : 0, emission);
    ends[row] = static_cast<std::uint32_t>(next - bytes.get());
  }
  made.paths.assign(bytes.get(), next - bytes.get());
  if (!made.paths.empty()) made.path_ends = std::move(ends);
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
  const stems from{input, timers};
  lineage_key key{origin_of(of, component, input, timers), std::string(from.most_bytes(of) + fork_bytes, 0)};
  const char* const end = put_fork(from.put(key.path.data(), of), component,
                                   of < in.inputs.size() ? in.inputs[of] : 0, UINT32_MAX);
  key.path.resize(end - key.path.data());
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

  // Causes never fall, so those that are rows come first.
  const std::size_t from_rows = std::ranges::lower_bound(causes, rows) - causes.begin();
  const auto inherit = [&](const auto& column, auto& into) {
    for (std::size_t row = 0; row < from_rows; ++row) into[row] = column[causes[row]];
  };
  lineage made{std::vector<std::uint64_t>(causes.size())};
  if (timed_input || from_timers) {
    made.times.assign(causes.size(), no_time);
    made.watermarks.assign(causes.size(), no_time);
  }
  if (input != nullptr) inherit(input->origins, made.origins);
  if (timed_input) {
    inherit(input->times, made.times);
    inherit(input->watermarks, made.watermarks);
  }
  for (std::size_t row = from_rows; row < causes.size(); ++row) {
    const step_output::timer& fired = timers[causes[row] - rows];
    made.origins[row] = origins::of_timer(component, fired.on_clock);
    made.times[row] = time_of(fired, in);
  }
  if (forks) add_paths(made, causes, component, {input, timers}, in.inputs);
  return made;
}

batch come_round(const batch& fed_back, std::uint16_t component) {
  if (fed_back.empty()) return {};
  const lineage& before = *fed_back.lineage;
  auto closed = std::make_shared<lineage>(lineage{before.origins, before.times, before.watermarks});
  for (std::size_t row = 0; row < fed_back.size(); ++row) {
    closed->paths.push_back(0);
    closed->paths.append(sizeof component, 0);
    put_big_endian(&closed->paths[closed->paths.size() - sizeof component], component);
    closed->paths += before.path(row);
    closed->paths.push_back(0);  // Sorts before any fork.
    closed->path_ends.push_back(static_cast<std::uint32_t>(closed->paths.size()));
  }
  return {fed_back.rows, std::move(closed)};
}

}  // namespace meander
