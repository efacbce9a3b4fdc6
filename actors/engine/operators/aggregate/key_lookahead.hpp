#pragma once

// Looks keys up a block at a time and in stages, so that the cache misses of a block overlap.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include <meander/detail/keyed_store.hpp>
#include <meander/error.hpp>
#include <meander/step.hpp>

namespace meander::aggregate {

inline constexpr std::size_t block_keys = 64;

/// Calls `take(first_row, likely)` for each block until it returns false. `likely` has what the store's
/// prefetch_state() gave for each of its rows. `depth` is how many pointers to
/// follow from each state, with its prefetch() and then its prefetch_totals().
void for_each_block(std::span<const std::uint64_t> hashes, const auto& store, int depth, const auto& take) {
  const auto block_at = [&](std::size_t first) {
    first = std::min(first, hashes.size());
    return hashes.subspan(first, std::min(block_keys, hashes.size() - first));
  };
  std::array<std::uint32_t, block_keys> likely{};
  for (const std::uint64_t hash : block_at(0)) store.prefetch_index(hash);
  for (cause first = 0; first < hashes.size(); first += block_keys) {
    const std::span<const std::uint64_t> block = block_at(first);
    for (std::size_t each = 0; each < block.size(); ++each) likely[each] = store.prefetch_state(block[each]);
    for (const std::uint64_t hash : block_at(first + block_keys)) store.prefetch_index(hash);
    for (std::size_t each = 0; depth > 0 && each < block.size(); ++each)
      detail::prefetch_contents(store.likely_state(block[each], likely[each]));
    if constexpr (requires { store.likely_state(0, 0)->prefetch_totals(); }) {
      for (std::size_t each = 0; depth > 1 && each < block.size(); ++each) {
        if (const auto* state = store.likely_state(block[each], likely[each])) state->prefetch_totals();
      }
    }
    if (!take(first, std::span<const std::uint32_t>(likely.data(), block.size()))) return;
  }
}

/// Calls `take(row, likely)` for a block's rows, and rejects those for which it throws `record_error`.
/// Returns false if the operation has paused.
bool take_each(cause row, std::span<const std::uint32_t> likely, step_output& out, const auto& take) {
  for (const std::uint32_t position : likely) {
    try {
      take(row, position);
    } catch (const record_error& error) {
      out.rejected.push_back({row, error.what()});
    }
    if (out.paused_after) return false;
    ++row;
  }
  return true;
}

/// The same for all rows.
void for_each_key(std::span<const std::uint64_t> hashes, const auto& store, int depth, step_output& out,
                  const auto& take) {
  for_each_block(hashes, store, depth, [&](cause first, std::span<const std::uint32_t> likely) {
    return take_each(first, likely, out, take);
  });
}

}  // namespace meander::aggregate
