#pragma once

// Reads the keys of a batch a block ahead of their use, so that their states reach the cache in time.

#include <array>
#include <cstddef>
#include <span>
#include <utility>

#include <meander/step.hpp>

#include "actors/engine/operators/aggregate/keys.hpp"

namespace meander::aggregate {

class key_lookahead {
 public:
  /// Calls `take(row, key)` for each row, and rejects those for which it, or the key, throws `record_error`.
  /// `read(first, block)` fills a block with the keys from that row.
  void for_each(std::size_t rows, const auto& read, const auto& store, step_output& out, const auto& take) {
    key_block* current = &blocks_[0];
    key_block* next = &blocks_[1];
    const auto read_ahead = [&](std::size_t first) {
      next->reset(rows - first);
      read(first, *next);
      for (const row_key& key : next->keys()) store.prefetch_index(key.hash);
    };
    read_ahead(0);
    for (cause row = 0; row < rows;) {
      std::swap(current, next);
      const std::span<const row_key> keys = current->keys();
      std::array<decltype(store.prefetch_entry(0)), key_block::most_keys> entries{};
      for (std::size_t each = 0; each < keys.size(); ++each)
        entries[each] = store.prefetch_entry(keys[each].hash);
      read_ahead(row + keys.size());
      for (const auto entry : entries) store.prefetch_contents(entry);
      if constexpr (requires { entries[0]->state.prefetch_totals(); }) {
        for (const auto entry : entries) {
          if (entry != nullptr) entry->state.prefetch_totals();
        }
      }
      for (const row_key& key : keys) {
        try {
          if (!key.error.empty()) throw record_error(key.error);
          take(row, key);
        } catch (const record_error& error) {
          out.rejected.push_back({row, error.what()});
        }
        ++row;
      }
    }
  }
  /// The same for the keys of one reader.
  void for_each(const records& rows, key_reader& reader, const auto& store, step_output& out,
                const auto& take) {
    reader.bind(rows);
    const auto read = [&](std::size_t first, key_block& block) { reader.read_block(first, block); };
    for_each(rows.size(), read, store, out, take);
  }

 private:
  std::array<key_block, 2> blocks_;
};

}  // namespace meander::aggregate
