#pragma once

// Values as bytes: a tag, and then the content. See "Values" in docs/internals/formats.md.

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>

#include <meander/detail/bytes.hpp>
#include <meander/error.hpp>
#include <meander/value.hpp>

namespace meander::detail {

/// What stored formats differ in. This one is for state.
struct plain_values {
  /// Whether integers are zigzag varints, and false and true have a tag each.
  static constexpr bool compact = false;
  static constexpr std::size_t max_depth = SIZE_MAX;
  static void put_text(auto& out, std::string_view text) { detail::put_text(out, text); }
};

/// For logs and the wire.
struct compact_values : plain_values {
  static constexpr bool compact = true;
  static constexpr std::size_t max_depth = max_value_depth;
};

template <class Form>
constexpr std::uint8_t tag_of(value::kind type) {
  return static_cast<std::uint8_t>(type) + (Form::compact && type > value::kind::boolean ? 1 : 0);
}

// In every form.
inline constexpr std::uint8_t decimal_tag = 16;
inline constexpr std::uint8_t long_decimal_tag = 17;
inline constexpr std::uint8_t timestamp_tag = 18;

template <class Form>
[[gnu::always_inline]] inline void put_integer(auto& out, std::int64_t number) {
  if constexpr (!Form::compact) return put_number(out, number);
  put_count(out, (static_cast<std::uint64_t>(number) << 1) ^ static_cast<std::uint64_t>(number >> 63));
}

template <class Form>
[[gnu::always_inline]] inline std::int64_t take_integer(auto& in) {
  if constexpr (Form::compact) {
    const std::uint64_t zigzag = in.varint();
    return static_cast<std::int64_t>((zigzag >> 1) ^ (0 - (zigzag & 1)));
  }
  return in.template number<std::int64_t>();
}

// These take and return a copy of `out`, so that the caller's stays in a register.

template <class Form, class Out>
Out put_nested(Out out, value content, std::size_t depth);

template <class Form, class Out>
[[gnu::noinline]] Out put_decimal(Out out, value number) {
  put_number(out, number.is_view() ? long_decimal_tag : decimal_tag);
  if (number.is_view()) {
    Form::put_text(out, number.as_text());
  } else {
    // Both halves are signed, so the high one is 0 whenever the low one holds it all.
    const auto low = static_cast<std::int64_t>(number.coefficient());
    put_number(out, number.scale());
    put_integer<Form>(out, low);
    put_integer<Form>(out, static_cast<std::int64_t>((number.coefficient() - low) >> 64));
  }
  return out;
}

/// Throws `fatal_error` if it is nested too deep.
template <class Form>
[[gnu::always_inline]] inline void put_value(auto& out, value content, std::size_t depth = 0) {
  using enum value::kind;
  if (depth > Form::max_depth) {
    throw fatal_error("a value is nested more than " + std::to_string(Form::max_depth) + " deep");
  }
  const value::kind type = content.type();
  if (type == integer) {
    put_number(out, tag_of<Form>(integer));
    put_integer<Form>(out, content.as_integer());
  } else if (type == text) {
    put_number(out, content.is_timestamp() ? timestamp_tag : tag_of<Form>(text));
    Form::put_text(out, content.as_text());
  } else if (content.is_float()) {
    put_number(out, tag_of<Form>(real));
    put_number(out, content.as_real());
  } else if (type == real) {
    out = put_decimal<Form>(out, content);
  } else if (type == boolean) {
    put_number<std::uint8_t>(out, tag_of<Form>(boolean) + (Form::compact && content.as_boolean() ? 1 : 0));
    if constexpr (!Form::compact) put_number(out, content.as_boolean());
  } else {
    put_number(out, tag_of<Form>(type));
    if (type != null) out = put_nested<Form>(out, content, depth + 1);
  }
}

template <class Form, class Out>
[[gnu::noinline]] Out put_nested(Out out, value content, std::size_t depth) {
  if (content.type() == value::kind::array) {
    put_count(out, content.as_array().size());
    for (const value element : content.as_array()) put_value<Form>(out, element, depth);
  } else {
    put_count(out, content.as_object().size());
    for (const member& each : content.as_object()) {
      Form::put_text(out, each.name);
      put_value<Form>(out, each.content, depth);
    }
  }
  return out;
}

/// Calls `write(out)`, which returns `out`, twice: to count the bytes, and to put them at the end of `bytes`.
[[gnu::always_inline]] inline void append_written(std::string& bytes, const auto& write) {
  const std::size_t start = bytes.size();
  bytes.resize(start + write(byte_counter{}).total);
  write(byte_cursor{bytes.data() + start});
}

// These throw std::runtime_error for what put_decimal() cannot have written.
value stored_decimal(std::uint8_t scale, std::int64_t low, std::int64_t high);
value stored_decimal(std::string_view digits);

/// What follows the tag of anything but an array or an object. Text points into what `in` returned.
template <class Form>
[[gnu::always_inline]] inline value take_scalar(std::uint8_t tag, auto& in) {
  using enum value::kind;
  if (tag == tag_of<Form>(integer)) return value::integer(take_integer<Form>(in));
  if (tag == tag_of<Form>(text)) return value::text(in.text());
  if (tag == tag_of<Form>(real)) return value::real(in.template number<double>());
  if (tag == tag_of<Form>(null)) return {};
  if (tag == timestamp_tag) return value::timestamp(in.text());
  if (tag == long_decimal_tag) return stored_decimal(in.text());
  if (tag == decimal_tag) {
    const auto scale = in.template number<std::uint8_t>();
    const std::int64_t low = take_integer<Form>(in);
    return stored_decimal(scale, low, take_integer<Form>(in));
  }
  if (tag > tag_of<Form>(text)) throw std::runtime_error("a value has an unknown type");
  return value::boolean(Form::compact ? tag != tag_of<Form>(boolean) : in.flag());
}

/// Safe on any bytes: what it allocates is in proportion to their number. Throws std::runtime_error.
template <class Form>
class value_reader : public byte_reader {
 public:
  /// All that the values point to will belong to `memory`.
  value_reader(std::string_view bytes, arena& memory)
      : byte_reader(bytes), unclaimed_(bytes.size()), memory_(memory) {}

  [[gnu::always_inline]] value next(std::size_t depth = 0) {
    if (depth > Form::max_depth) throw std::runtime_error("a value is nested too deep");
    const auto tag = number<std::uint8_t>();
    if (tag == tag_of<Form>(value::kind::array)) return next_array(depth + 1);
    if (tag == tag_of<Form>(value::kind::object)) return next_object(depth + 1);
    const value scalar = take_scalar<Form>(tag, *this);
    return scalar.is_view() ? scalar.moved_to(memory_.copy(scalar.as_text()).data()) : scalar;
  }

 private:
  /// Every counted thing starts with a byte of its own, so all counts together cannot exceed the input's
  /// size.
  std::size_t claim_count() {
    const std::size_t claimed = count();
    if (claimed > unclaimed_) throw std::runtime_error("a count exceeds its size");
    unclaimed_ -= claimed;
    return claimed;
  }
  [[gnu::noinline]] value next_array(std::size_t depth) {
    const auto elements = memory_.new_values(claim_count());
    for (value& element : elements) element = next(depth);
    return value::array(elements);
  }
  [[gnu::noinline]] value next_object(std::size_t depth) {
    const auto members = memory_.new_members(claim_count());
    for (member& each : members) each = {memory_.copy(text()), next(depth)};
    return value::object(members);
  }

  std::size_t unclaimed_;
  arena& memory_;
};

}  // namespace meander::detail
