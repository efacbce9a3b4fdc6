#pragma once

// Records never depend on how work is spread over tasks, and neither does their order. Each record carries
// its lineage: the source record or timer that it stems from, and its path, which notes every later
// component at which it was not the first emission from the first input. A batch is sorted by origin and
// then by path, which is the order that a single thread would produce. So a consumer merges what any number
// of tasks put out and always sees the same sequence.

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <meander/records.hpp>
#include <meander/step.hpp>

#include "actors/engine/vector/port.hpp"
#include "storage/base/result.hpp"

namespace meander {

/// The columns that the runtime keeps beside a batch's records.
struct lineage {
  std::vector<std::uint64_t> origins;
  /// Both empty if no record has event time.
  std::vector<timestamp> times;
  std::vector<timestamp> watermarks;
  /// Both empty if no record has a path, which is the usual case.
  std::vector<std::uint32_t> path_ends;
  std::string paths;

  std::string_view path(std::size_t row) const {
    if (path_ends.empty()) return {};
    const std::uint32_t begin = row == 0 ? 0 : path_ends[row - 1];
    return std::string_view(paths).substr(begin, path_ends[row] - begin);
  }
  void serialize(auto& archive) { archive(origins, times, watermarks, path_ends, paths); }
};

/// An origin is 16 bits of component, with the highest set for a timer, over 48 bits of place.
namespace origins {

inline constexpr unsigned place_bits = 48;
inline constexpr std::uint64_t max_place = (std::uint64_t{1} << place_bits) - 1;
inline constexpr std::uint64_t timer_bit = std::uint64_t{1} << 63;

constexpr std::uint64_t of_record(std::uint16_t source, std::uint64_t place) {
  return std::uint64_t{source} << place_bits | place;
}
constexpr std::uint64_t of_timer(std::uint16_t component, bool on_clock) {
  return timer_bit | of_record(component, on_clock ? 0 : 1);
}
constexpr std::uint16_t component(std::uint64_t origin) {
  return static_cast<std::uint16_t>((origin & ~timer_bit) >> place_bits);
}

}  // namespace origins

/// Immutable and cheap to copy. Both pointers are null if it is empty.
struct batch {
  records_ptr rows;
  std::shared_ptr<const meander::lineage> lineage;

  std::size_t size() const { return rows ? rows->size() : 0; }
  bool empty() const { return rows == nullptr; }
  std::size_t bytes() const;
};

/// What a task puts out in one step, by port.
using port_batches = std::array<batch, port_count>;

inline const batch& on_port(const port_batches& outputs, port which) {
  return outputs.at(static_cast<std::size_t>(which));
}

/// `rows` must rise.
batch select(const batch& whole, std::span<const std::uint32_t> rows);

/// Merges batches of one record type by lineage; of equal records, the earlier part's come first.
/// `turns`, if given, is set to each row's part.
batch merge(std::span<const batch> parts, std::vector<std::uint16_t>* turns = nullptr);

/// Equal batches give equal bytes.
std::string encode_batch(const batch& whole);
result<batch> decode_batch(std::string_view bytes, const record_type* type);

/// The record type on a port of a component whose main output is `main`.
const record_type* port_type(const record_type* main, port which);
std::string encode_ports(const port_batches& outputs);
result<port_batches> decode_ports(std::string_view bytes, const record_type* main);

}  // namespace meander
