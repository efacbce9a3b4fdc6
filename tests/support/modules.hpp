#pragma once

// A parallel module whose every operation gives the same results: the running totals of a record's numbers.

#include <numeric>
#include <variant>
#include <vector>

#include <meander/meander.hpp>
#include <meander/parallel.hpp>
#include <meander/spend.hpp>

namespace meander::test {

struct series {
  std::int64_t id = 0;
  std::vector<std::int64_t> numbers;
  /// What it costs to work on the whole record.
  std::int64_t micros = 0;
};
MEANDER_FIELDS(series, id, numbers, micros)

struct totals {
  std::int64_t id = 0;
  std::vector<std::int64_t> totals;
};
MEANDER_FIELDS(totals, id, totals)

inline totals total_whole(const series& record) {
  spend(std::chrono::microseconds(record.micros));
  totals made{record.id, record.numbers};
  for (const std::int64_t number : made.totals) {
    if (number < 0) throw record_error("a number is negative");
  }
  std::partial_sum(made.totals.begin(), made.totals.end(), made.totals.begin());
  return made;
}

/// In round r each part adds what the part 2^(r-1) before it has summed so far. The first part has a role of
/// its own, since it hears nothing.
struct total_in_parts {
  struct first {
    slice<std::int64_t> numbers;
    std::int64_t micros = 0;
    std::vector<std::int64_t> own;

    void serialize(auto& archive, unsigned /*version*/) { archive& numbers& micros; }
  };
  struct later : first {
    std::int64_t before = 0;
  };
  using part = std::variant<first, later>;

  static scattering<part> scatter(const series& record, const cutting& cut) {
    const std::size_t size = record.numbers.size();
    const std::size_t count = std::clamp<std::size_t>(size, 1, cut.degree);
    scattering<part> made{.rounds = 1 + static_cast<std::uint32_t>(std::bit_width(count - 1))};
    for (std::size_t index = 0; index < count; ++index) {
      const std::size_t begin = size * index / count;
      const first share{cut.share(record.numbers, begin, size * (index + 1) / count - begin),
                        record.micros / static_cast<std::int64_t>(count)};
      made.parts.push_back(index == 0 ? part(share) : part(later{share}));
    }
    return made;
  }

  static std::vector<std::uint16_t> stencil(part_place place, std::uint32_t round) {
    const unsigned distance = 1U << (round - 1);
    if (place.index < distance) return {};
    return {static_cast<std::uint16_t>(place.index - distance)};
  }

  static std::int64_t round(first& share, const exchange<std::int64_t>& now) {
    if (now.round == 0)
      share.own = total_whole({0, {share.numbers.begin(), share.numbers.end()}, share.micros}).totals;
    return share.own.empty() ? 0 : share.own.back();
  }
  static std::int64_t round(later& share, const exchange<std::int64_t>& now) {
    for (const auto& [index, sum] : now.heard) share.before += sum;
    return share.before + round(static_cast<first&>(share), now);
  }

  static std::vector<std::int64_t> result(first& share) { return std::move(share.own); }
  static std::vector<std::int64_t> result(later& share) {
    for (std::int64_t& total : share.own) total += share.before;
    return std::move(share.own);
  }

  static totals gather(const series& record, const std::vector<std::vector<std::int64_t>>& results) {
    totals made{record.id};
    for (const auto& each : results) made.totals.insert(made.totals.end(), each.begin(), each.end());
    return made;
  }
};

inline component_type running_totals() {
  return parallel_module("running_totals",
                         {farm("farm", total_whole), data_parallel("parts", total_in_parts{})});
}

}  // namespace meander::test
