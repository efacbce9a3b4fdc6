#include "actors/engine/operators/aggregate/keys.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include <meander/detail/bytes.hpp>
#include <meander/json.hpp>

namespace meander::aggregate {
namespace {

static_assert(std::endian::native == std::endian::little);

// A number is the highest double that is not above it, in 8 bytes that sort, then what an integer has beyond
// that in 2. Text ends with the bytes 0 0, and a 0 inside it is written 0 1.
enum tag : char { null_tag, false_tag, true_tag, number_tag, text_tag };

constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;
constexpr double two_to_the_63 = 9223372036854775808.0;

double round_down(std::int64_t integer) {
  const auto nearest = static_cast<double>(integer);
  const bool above = nearest >= two_to_the_63 || static_cast<std::int64_t>(nearest) > integer;
  return above ? std::nextafter(nearest, -HUGE_VAL) : nearest;
}

value decode_number(detail::byte_reader& in, bool real) {
  const std::uint64_t bits = __builtin_bswap64(in.number<std::uint64_t>());
  const std::uint16_t beyond = __builtin_bswap16(in.number<std::uint16_t>());
  const auto floor = std::bit_cast<double>((bits & sign_bit) != 0 ? bits ^ sign_bit : ~bits);
  return real ? value::real(floor) : value::integer(static_cast<std::int64_t>(floor) + beyond);
}

value decode_text(detail::byte_reader& in, arena& memory) {
  std::string text;
  for (char byte = in.number<char>(); byte != 0 || in.flag(); byte = in.number<char>()) text += byte;
  return value::text(memory.copy(text));
}

}  // namespace

real_fields reals_among(std::span<const value> fields) {
  real_fields reals = 0;
  for (std::size_t each = 0; each < fields.size(); ++each) {
    if (fields[each].type() == value::kind::real) reals |= real_fields{1} << each;
  }
  return reals;
}

void decode_key(std::string_view bytes, real_fields reals, std::span<value> fields, arena& memory) {
  detail::byte_reader in(bytes);
  for (value& field : fields) {
    const auto kind = in.number<char>();
    if (kind == number_tag) {
      field = decode_number(in, (reals & 1) != 0);
    } else if (kind == text_tag) {
      field = decode_text(in, memory);
    } else {
      field = kind == null_tag ? value{} : value::boolean(kind == true_tag);
    }
    reals >>= 1;
  }
}

char* row_key::extend(std::size_t size) {
  size_ += size;
  if (size_ > buffer_.size()) buffer_.resize(2 * size_);
  return buffer_.data() + size_ - size;
}

void row_key::append_number(value number) {
  double floor = 0;
  std::uint16_t beyond = 0;
  if (number.type() == value::kind::integer) {
    floor = round_down(number.as_integer());
    beyond = static_cast<std::uint16_t>(number.as_integer() - static_cast<std::int64_t>(floor));
  } else {
    // Adding zero turns -0 into 0.
    floor = std::isnan(number.as_real()) ? std::numeric_limits<double>::quiet_NaN() : number.as_real() + 0.0;
  }
  const auto bits = std::bit_cast<std::uint64_t>(floor);
  const std::uint64_t high = __builtin_bswap64((bits & sign_bit) != 0 ? ~bits : bits | sign_bit);
  const std::uint16_t low = __builtin_bswap16(beyond);
  char* place = extend(1 + sizeof high + sizeof low);
  place[0] = number_tag;
  std::memcpy(place + 1, &high, sizeof high);
  std::memcpy(place + 1 + sizeof high, &low, sizeof low);
}

void row_key::append_text(std::string_view text) {
  const auto zeros = static_cast<std::size_t>(std::count(text.begin(), text.end(), '\0'));
  char* next = extend(text.size() + zeros + 3);
  *next++ = text_tag;
  for (const char byte : text) {
    *next++ = byte;
    if (byte == 0) *next++ = 1;
  }
  next[0] = next[1] = 0;
}

void row_key::encode() {
  size_ = 0;
  for (const value field : fields) {
    if (field.is_number()) {
      append_number(field);
    } else if (field.type() == value::kind::text) {
      append_text(field.as_text());
    } else if (field.type() == value::kind::boolean) {
      *extend(1) = field.as_boolean() ? true_tag : false_tag;
    } else if (field.is_null()) {
      *extend(1) = null_tag;
    } else {
      throw record_error("a key cannot be " + mention(field) + "; name a value inside it, or use to_json");
    }
  }
}

void key_reader::bind(const table& rows) {
  for (evaluator& field : fields_) field.bind(rows);
}

void key_reader::read(const table& rows, std::size_t row, row_key& key, arena& memory) {
  key.fields.resize(fields_.size());
  key.error.clear();
  try {
    for (std::size_t each = 0; each < fields_.size(); ++each)
      key.fields[each] = fields_[each].evaluate_in_turn(rows, row, memory);
    key.encode();
  } catch (const record_error& error) {
    key.error = error.what();
  }
}

std::vector<std::string> key_reader::names(const table& rows) {
  bind(rows);
  std::vector<std::string> words;
  row_key key;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    read_alone(rows, row, key);
    if (!key.error.empty()) continue;
    std::string& name = words.emplace_back(key.fields.empty() ? "()" : "");
    for (const value field : key.fields) append_json(name.empty() ? name : name.append(", "), field);
  }
  return words;
}

// All are encoded before any is hashed, since a load of bytes that were just stored in parts has to wait.
[[gnu::flatten]] void key_reader::read_block(const table& rows, std::size_t first, key_block& block) {
  for (row_key& key : block.keys()) read(rows, first++, key, block.memory());
  for (row_key& key : block.keys()) key.set_hash();
}

}  // namespace meander::aggregate
