#include "actors/engine/vector/partition.hpp"

#include <array>
#include <stdexcept>

#include <meander/detail/key_summary.hpp>
#include <meander/detail/keyed_batch.hpp>
#include <meander/table.hpp>

#include "storage/base/checksum.hpp"

namespace meander {
namespace {

/// Records without a key go to the groups in turn. They need not, but a replay must choose the same.
void spread(const lineage& columns, std::span<key_group> groups) {
  constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  for (std::size_t row = 0; row < groups.size(); ++row) {
    const std::string_view path = columns.path(row);
    const std::uint64_t origin = columns.origins[row];
    groups[row] = group_of_hash(path.empty() ? origin * golden_ratio : checksum(path, origin));
  }
}

/// `hashes` stays empty unless the component's partition gives them.
std::vector<key_group> find_groups(const batch& whole, const blueprint& consumer, std::uint16_t input,
                                   std::string* key_summary, std::vector<std::uint64_t>& hashes) {
  std::vector<key_group> groups(whole.size());
  if (consumer.structure != structure::keyed) {
    spread(*whole.lineage, groups);
    return groups;
  }
  const auto& by_input = consumer.partition_by_input;
  const auto& assign = by_input.empty() ? consumer.partition : by_input.at(input);
  if (const auto* summarizing = assign.target<detail::summarizing_partition>()) {
    hashes.resize(groups.size());
    std::string summary = summarizing->summarize(*whole.rows, hashes);
    if (key_summary != nullptr) *key_summary = std::move(summary);
#pragma omp simd
    for (std::size_t row = 0; row < groups.size(); ++row) groups[row] = group_of_hash(hashes[row]);
  } else {
    assign(*whole.rows, groups);
  }
  return groups;
}

/// Row numbers by task, and where those of each task start and the last end.
struct sorted_rows {
  std::vector<std::uint32_t> rows;
  std::vector<std::uint32_t> starts;
};

/// A counting sort. Counting by group keeps neighbouring rows from waiting for one counter.
sorted_rows sort_by_task(std::span<const key_group> groups, std::uint16_t parts) {
  std::array<std::uint16_t, key_group_count> task_of{};
  for (std::uint16_t task = 0; task < parts; ++task) {
    const group_range range = share{task, parts}.groups();
    for (key_group group = range.first; group < range.end; ++group) task_of.at(group) = task;
  }
  std::array<std::uint32_t, key_group_count> sizes{};
  for (const key_group group : groups) ++sizes.at(group);
  std::vector<std::uint32_t> next(parts + 1U);
  for (key_group group = 0; group < key_group_count; ++group) next[task_of.at(group) + 1U] += sizes.at(group);
  for (std::size_t task = 1; task < next.size(); ++task) next[task] += next[task - 1];
  sorted_rows sorted{std::vector<std::uint32_t>(groups.size()), next};
  for (std::uint32_t row = 0; row < groups.size(); ++row) sorted.rows[next[task_of[groups[row]]]++] = row;
  return sorted;
}

/// The same, with both counters in registers.
sorted_rows sort_into_two(std::span<const key_group> groups) {
  const key_group middle = share{1, 2}.groups().first;
  const auto size = static_cast<std::uint32_t>(groups.size());
  std::uint32_t in_first = 0;
  key_group highest = 0;
#pragma omp simd reduction(+ : in_first) reduction(max : highest)
  for (std::size_t row = 0; row < groups.size(); ++row) {
    in_first += groups[row] < middle ? 1 : 0;
    highest = groups[row] > highest ? groups[row] : highest;
  }
  if (highest >= key_group_count) throw std::out_of_range("a record's key group does not exist");
  sorted_rows sorted{std::vector<std::uint32_t>(size), {0, in_first, size}};
  std::uint32_t* const rows = sorted.rows.data();
  for (std::uint32_t row = 0, seconds = 0; row < size; ++row) {
    // A mask in place of a branch, which would be mispredicted half the time.
    const std::uint32_t is_second = groups[row] >= middle ? 1 : 0;
    const std::uint32_t if_first = row - seconds;
    rows[if_first + ((in_first + seconds - if_first) & (0U - is_second))] = row;
    seconds += is_second;
  }
  return sorted;
}

}  // namespace

group_range share::groups() const {
  const auto first_of = [&](unsigned index) {
    return static_cast<key_group>(index * key_group_count / parts);
  };
  return {first_of(part), first_of(part + 1U)};
}

std::vector<key_group> key_groups(const batch& whole, const blueprint& consumer, std::uint16_t input,
                                  std::string* key_summary) {
  std::vector<std::uint64_t> hashes;
  return find_groups(whole, consumer, input, key_summary, hashes);
}

std::vector<batch> partition(const batch& whole, const blueprint& consumer, std::uint16_t parts,
                             std::uint16_t input, std::string* key_summary) {
  if (parts == 1 || whole.empty()) return std::vector<batch>(parts, whole);

  auto hashes = std::make_shared<std::vector<std::uint64_t>>();
  const std::vector<key_group> groups = find_groups(whole, consumer, input, key_summary, *hashes);
  batch hashed = whole;
  if (!hashes->empty() && &whole.rows->type() == &table::table_type())
    hashed.rows = std::make_shared<detail::keyed_batch>(detail::keyed_rows{whole.rows, std::move(hashes)});

  const auto [rows, starts] = parts == 2 ? sort_into_two(groups) : sort_by_task(groups, parts);
  std::vector<batch> shares;
  shares.reserve(parts);
  for (std::size_t task = 0; task < parts; ++task) {
    shares.push_back(select(hashed, std::span(rows).subspan(starts[task], starts[task + 1] - starts[task])));
  }
  return shares;
}

}  // namespace meander
