#include "actors/engine/vector/batch.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include <meander/table.hpp>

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
  for (; left < first.size(); ++left) origins[left + right] = first[left];
  for (; right < second.size(); ++right) {
    turns[left + right] = 1;
    origins[left + right] = second[right];
  }
}

void merge_many(std::span<const lineage* const> parts, std::span<std::uint16_t> turns,
                std::span<std::uint64_t> origins) {
  struct head {
    std::uint64_t origin;
    std::uint32_t row;
    std::uint16_t part;
  };
  const auto comes_later = [&](const head& one, const head& other) {
    if (one.origin != other.origin) return one.origin > other.origin;
    const int order = parts[one.part]->path(one.row).compare(parts[other.part]->path(other.row));
    return order != 0 ? order > 0 : one.part > other.part;
  };
  std::vector<head> heads;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    heads.push_back({parts[part]->origins.front(), 0, static_cast<std::uint16_t>(part)});
  }
  std::make_heap(heads.begin(), heads.end(), comes_later);
  for (std::size_t row = 0; !heads.empty(); ++row) {
    std::pop_heap(heads.begin(), heads.end(), comes_later);
    head& next = heads.back();
    turns[row] = next.part;
    origins[row] = next.origin;
    if (++next.row == parts[next.part]->origins.size()) {
      heads.pop_back();
      continue;
    }
    next.origin = parts[next.part]->origins[next.row];
    std::push_heap(heads.begin(), heads.end(), comes_later);
  }
}

void merge_other_columns(std::span<const lineage* const> parts, std::span<const std::uint16_t> turns,
                         bool timed, bool with_paths, lineage& merged) {
  std::vector<std::uint32_t> next_rows(parts.size());
  merged.times.reserve(timed ? turns.size() : 0);
  merged.watermarks.reserve(timed ? turns.size() : 0);
  for (const std::uint16_t turn : turns) {
    const lineage& part = *parts[turn];
    const std::uint32_t row = next_rows[turn]++;
    if (timed) {
      merged.times.push_back(part.times.empty() ? no_time : part.times[row]);
      merged.watermarks.push_back(part.times.empty() ? no_time : part.watermarks[row]);
    }
    if (with_paths) {
      merged.paths += part.path(row);
      merged.path_ends.push_back(static_cast<std::uint32_t>(merged.paths.size()));
    }
  }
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
    for (const std::uint32_t row : rows) {
      picked.paths += from.path(row);
      picked.path_ends.push_back(static_cast<std::uint32_t>(picked.paths.size()));
    }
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
  if (present.size() == 2 && !with_paths) {
    merge_two_without_paths(columns[0]->origins, columns[1]->origins, order, merged.origins);
  } else {
    merge_many(columns, order, merged.origins);
  }
  if (timed || with_paths) merge_other_columns(columns, order, timed, with_paths, merged);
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
