#pragma once

// What the operators do with values. All give NULL for a NULL operand, and throw `record_error`.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <meander/value.hpp>

namespace meander::operators {

/// The longest text that an expression may build.
inline constexpr std::size_t max_text_bytes = std::size_t{64} << 20;

value add(value left, value right);
value subtract(value left, value right);
value multiply(value left, value right);
/// Between integers, rounds toward zero.
value divide(value left, value right);
/// Has the sign of `left`.
value remainder(value left, value right);
value minus(value operand);

/// Nothing for NULL.
std::optional<bool> truth(value condition);
value subscript(value whole, value index);
value concatenate(value left, value right, arena& memory);
/// `escape` is one character, or empty. Takes time in proportion to the product of the lengths at worst.
value like(value text, value pattern, std::string_view escape);

/// Text as it is, and anything else as JSON.
std::string_view to_text(value content, arena& memory);
/// Nothing if the value has no counterpart of that kind.
std::optional<value> convert(value content, value::kind target, arena& memory);

/// Refuses more than `max_text_bytes`.
void check_text_size(std::size_t bytes);

}  // namespace meander::operators
