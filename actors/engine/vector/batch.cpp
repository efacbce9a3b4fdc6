#include "actors/engine/vector/batch.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include <meander/table.hpp>

#include <boost/endian/conversion.hpp>

#include "storage/base/codec.hpp"

namespace meander {
namespace {

template <class T>
std::vector<T> gather(const std::vector<T>& column, std::span<const std::uint32_t> rows) {
  if (column.empty()) return {};
  std::vector<T> picked(rows.size());
  for (std::size_t index = 0; index < rows.size(); ++index) picked[index] = column[rows[index]];
  return picked;
}

/// Columns that say nothing are left out, so that equal batches have one form.
std::shared_ptr<const lineage> normalised(lineage columns) {
  if (columns.paths.empty()) columns.path_ends.clear();
  const auto is_unset = [](timestamp at) { return at == no_time; };
  if (std::ranges::all_of(columns.times, is_unset) && std::ranges::all_of(columns.watermarks, is_unset)) {
    columns.times.clear();
    columns.watermarks.clear();
  }
  return std::make_shared<const lineage>(std::move(columns));
}

/// The usual merge. Which part is next is as good as random, so the loop has no branch on it.
void merge_two_without_paths(std::span<const std::uint64_t> first, std::span<const std::uint64_t> second,
                             std::span<std::uint16_t> turns, std::span<std::uint64_t> origins) {
  std::size_t left = 0;
  std::size_t right = 0;
  while (left < first.size() && right < second.size()) {
    const std::size_t take_right = second[right] < first[left] ? 1 : 0;
    turns[left + right] = static_cast<std::uint16_t>(take_right);
    origins[left + right] = std::min(first[left], second[right]);
    right += take_right;
    left += 1 - take_right;
  }
  for (; left < first.size(); ++left) {
    turns[left + right] = 0;
    origins[left + right] = first[left];
  }
  for (; right < second.size(); ++right) {
    turns[left + right] = 1;
    origins[left + right] = second[right];
  }
}

/// Where the parts share out a whole range of origins, each record's place follows from its origin alone.
/// Returns false if they do not.
bool merge_range(std::span<const lineage* const> parts, std::span<std::uint16_t> turns,
                 std::span<std::uint64_t> origins) {
  constexpr std::uint16_t unset = UINT16_MAX;
  std::uint64_t first = UINT64_MAX;
  std::uint64_t last = 0;
  for (const lineage* part : parts) {
    first = std::min(first, part->origins.front());
    last = std::max(last, part->origins.back());
  }
  if (last - first != turns.size() - 1) return false;
  std::ranges::fill(turns, unset);
  for (std::size_t part = 0; part < parts.size(); ++part) {
    std::uint64_t earliest = 0;
    for (const std::uint64_t origin : parts[part]->origins) {
      const std::uint64_t row = origin - first;
      if (row < earliest || row >= turns.size() || turns[row] != unset) return false;
      turns[row] = static_cast<std::uint16_t>(part);
      earliest = row;
    }
  }
#pragma omp simd
  for (std::size_t row = 0; row < origins.size(); ++row) origins[row] = first + row;
  return true;
}

/// As std::string_view::compare, but with no call for paths that differ early, as those of timers do.
int compare_paths(std::string_view one, std::string_view other) {
  const auto word_at = [](std::string_view path, std::size_t at) {
    return boost::endian::load_big_u64(reinterpret_cast<const unsigned char*>(path.data() + at));
  };
  std::size_t at = 0;
  for (; at + 8 <= std::min(one.size(), other.size()); at += 8) {
    if (word_at(one, at) != word_at(other, at)) return word_at(one, at) < word_at(other, at) ? -1 : 1;
  }
  return one.substr(at).compare(other.substr(at));
}

[[gnu::flatten]] void merge_many(std::span<const lineage* const> parts, std::span<std::uint16_t> turns,
                                 std::span<std::uint64_t> origins) {
  struct head {
    std::uint64_t origin;
    std::string_view path;
    std::uint32_t row;
  };
  std::vector<head> heads;
  std::vector<std::uint16_t> heap;
  for (const lineage* part : parts) {
    heap.push_back(static_cast<std::uint16_t>(heads.size()));
    heads.push_back({part->origins.front(), part->path(0), 0});
  }
  const auto comes_first = [&](std::uint16_t one, std::uint16_t other) {
    if (heads[one].origin != heads[other].origin) return heads[one].origin < heads[other].origin;
    const int order = compare_paths(heads[one].path, heads[other].path);
    return order != 0 ? order < 0 : one < other;
  };
  std::sort(heap.begin(), heap.end(), comes_first);
  for (std::size_t row = 0; row < turns.size(); ++row) {
    turns[row] = heap[0];
    const lineage& part = *parts[heap[0]];
    head& next = heads[heap[0]];
    origins[row] = next.origin;
    if (++next.row < part.origins.size()) {
      next.origin = part.origins[next.row];
      next.path = part.path(next.row);
    } else {
      heap[0] = heap.back();
      heap.pop_back();
    }
    // Sifting down takes half the comparisons of std::pop_heap and std::push_heap.
    for (std::size_t parent = 0, child = 1; child < heap.size(); child = 2 * parent + 1) {
      if (child + 1 < heap.size() && comes_first(heap[child + 1], heap[child])) ++child;
      if (comes_first(heap[parent], heap[child])) break;
      std::swap(heap[std::exchange(parent, child)], heap[child]);
    }
  }
}

void merge_times(std::span<const lineage* const> parts, std::span<const std::uint16_t> turns,
                 lineage& merged) {
  std::vector<std::uint32_t> next_rows(parts.size());
  merged.times.resize(turns.size());
  merged.watermarks.resize(turns.size());
  for (std::size_t row = 0; row < turns.size(); ++row) {
    const lineage& part = *parts[turns[row]];
    const std::uint32_t own = next_rows[turns[row]]++;
    merged.times[row] = part.times.empty() ? no_time : part.times[own];
    merged.watermarks[row] = part.times.empty() ? no_time : part.watermarks[own];
  }
}

/// Sets the paths of `size` rows, which have `bytes` in all. `path_of(row)` is called for each in turn.
void fill_paths(lineage& made, std::size_t size, std::size_t bytes, const auto& path_of) {
  made.paths.resize(bytes);
  made.path_ends.resize(size);
  char* const start = made.paths.data();
  std::uint32_t end = 0;
  for (std::size_t row = 0; row < size; ++row) {
    const std::string_view path = path_of(row);
    end += static_cast<std::uint32_t>(path.copy(start + end, path.size()));
    made.path_ends[row] = end;
  }
}

void merge_paths(std::span<const lineage* const> parts, std::span<const std::uint16_t> turns,
                 lineage& merged) {
  std::vector<std::uint32_t> next_rows(parts.size());
  std::size_t bytes = 0;
  for (const lineage* part : parts) bytes += part->paths.size();
  fill_paths(merged, turns.size(), bytes,
             [&](std::size_t row) { return parts[turns[row]]->path(next_rows[turns[row]]++); });
}

bool fits(const lineage& columns, std::size_t rows) {
  const bool paths_fit =
      columns.path_ends.empty() || (columns.path_ends.size() == rows &&
                                    std::is_sorted(columns.path_ends.begin(), columns.path_ends.end()) &&
                                    columns.path_ends.back() == columns.paths.size());
  return rows > 0 && columns.origins.size() == rows && paths_fit &&
         columns.watermarks.size() == columns.times.size() &&
         (columns.times.empty() || columns.times.size() == rows);
}

}  // namespace

std::size_t batch::bytes() const {
  if (empty()) return 0;
  return rows->bytes() + (lineage->origins.size() + 2 * lineage->times.size()) * sizeof(std::uint64_t) +
         lineage->path_ends.size() * sizeof(std::uint32_t) + lineage->paths.size();
}

batch select(const batch& whole, std::span<const std::uint32_t> rows) {
  if (rows.empty()) return {};
  if (rows.size() == whole.size()) return whole;
  const lineage& from = *whole.lineage;
  lineage picked{gather(from.origins, rows), gather(from.times, rows), gather(from.watermarks, rows)};
  if (!from.path_ends.empty()) {
    std::size_t bytes = 0;
    for (const std::uint32_t row : rows) bytes += from.path(row).size();
    fill_paths(picked, rows.size(), bytes, [&](std::size_t row) { return from.path(rows[row]); });
  }
  return {whole.rows->select(rows), normalised(std::move(picked))};
}

batch merge(std::span<const batch> parts, std::vector<std::uint16_t>* turns) {
  std::vector<std::uint16_t> present;
  std::vector<const records*> rows;
  std::vector<const lineage*> columns;
  std::size_t total = 0;
  bool timed = false;
  bool with_paths = false;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    if (parts[part].empty()) continue;
    present.push_back(static_cast<std::uint16_t>(part));
    rows.push_back(parts[part].rows.get());
    columns.push_back(parts[part].lineage.get());
    total += parts[part].size();
    timed = timed || !columns.back()->times.empty();
    with_paths = with_paths || !columns.back()->path_ends.empty();
  }
  if (present.size() <= 1) {
    if (turns != nullptr) turns->assign(total, present.empty() ? 0 : present.front());
    return present.empty() ? batch{} : parts[present.front()];
  }

  std::vector<std::uint16_t> order(total);
  lineage merged{std::vector<std::uint64_t>(total)};
  if (!merge_range(columns, order, merged.origins)) {
    if (present.size() == 2 && !with_paths) {
      merge_two_without_paths(columns[0]->origins, columns[1]->origins, order, merged.origins);
    } else {
      merge_many(columns, order, merged.origins);
    }
  }
  if (timed) merge_times(columns, order, merged);
  if (with_paths) merge_paths(columns, order, merged);
  batch whole{rows.front()->interleave(rows, order), std::make_shared<const lineage>(std::move(merged))};
  if (turns != nullptr) {
    for (auto& turn : order) turn = present[turn];
    *turns = std::move(order);
  }
  return whole;
}

std::string encode_batch(const batch& whole) {
  std::string bytes;
  if (whole.empty()) return bytes;
  bytes.reserve(whole.bytes() + 64);
  encoder{bytes}(*whole.lineage);
  whole.rows->encode(bytes);
  return bytes;
}

result<batch> decode_batch(std::string_view bytes, const record_type* type) {
  if (bytes.empty()) return batch{};
  const failure malformed{failure::kind::damaged, "a batch is malformed"};
  lineage columns;
  decoder read(bytes);
  read(columns);
  if (!read.ok() || type == nullptr) return malformed;
  try {
    records_ptr rows = type->decode(read.rest());
    if (!fits(columns, rows->size())) return malformed;
    return batch{std::move(rows), std::make_shared<const lineage>(std::move(columns))};
  } catch (const std::exception& cause) {
    return failure{failure::kind::damaged, malformed.message + ": " + cause.what()};
  }
}

const record_type* port_type(const record_type* main, port which) {
  return which == port::main ? main : &table::table_type();
}

std::string encode_ports(const port_batches& outputs) {
  std::array<std::string, port_count> encoded;
  std::transform(outputs.begin(), outputs.end(), encoded.begin(), encode_batch);
  return encode(encoded);
}

result<port_batches> decode_ports(std::string_view bytes, const record_type* main) {
  const auto encoded = decode<std::array<std::string, port_count>>(bytes);
  if (!encoded) return encoded.error();
  port_batches outputs;
  for (std::size_t index = 0; index < port_count; ++index) {
    auto decoded = decode_batch(encoded->at(index), port_type(main, static_cast<port>(index)));
    if (!decoded) return decoded.error();
    outputs.at(index) = std::move(*decoded);
  }
  return outputs;
}

}  // namespace meander
