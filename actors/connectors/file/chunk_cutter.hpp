#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "actors/connectors/formats/input_layout.hpp"

namespace meander {

struct chunk_cut {
  /// Within the input's ahead(). Some text follows.
  std::size_t end = 0;
  std::uint64_t places = 0;
};

/// Guesses where a `record_reader` would end the chunk that begins `start` bytes into ahead(), at a fraction
/// of the cost of reading it. The guess is right for well-formed text. Nothing for the last chunk, or one
/// with a very long record.
std::optional<chunk_cut> cut_chunk(text_input& input, std::size_t start, std::size_t limit,
                                   const input_layout& layout);

}  // namespace meander
