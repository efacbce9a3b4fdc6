#include "actors/engine/operators/aggregate/keys.hpp"

// stable_hash() is XXH3. For a few bytes a call costs as much as the hash.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include <meander/decimal.hpp>
#include <meander/detail/sortable_number.hpp>
#include <meander/error.hpp>
#include <meander/json.hpp>

namespace meander::aggregate {
namespace {

// Text ends with the bytes 0 0, and a 0 inside it is written 0 1.
enum tag : char { null_tag, false_tag, true_tag, number_tag, text_tag };

constexpr std::size_t number_key_bytes = 1 + detail::sortable_number_bytes;

void put_number_key(char* bytes, value number) {
  bytes[0] = number_tag;
  detail::put_sortable_number({bytes + 1}, number);
}

value decode_text(detail::byte_reader& in, arena& memory) {
  const std::string_view rest = detail::byte_reader(in).take(in.left());
  std::string_view text = in.take(rest.find('\0'));
  std::string with_zeros;
  if (in.take(2)[1] != 0) {
    (with_zeros = text) += '\0';
    for (char byte = in.number<char>(); byte != 0 || in.flag(); byte = in.number<char>()) with_zeros += byte;
    text = with_zeros;
  }
  return value::text(memory.copy(text));
}

/// Keys are encoded so many at a time and then read, since a load of bytes just stored in parts has to wait.
constexpr std::size_t keys_at_a_time = 64;

/// `bytes_of(index)` gives padded bytes.
[[gnu::always_inline]] inline void finish_keys(std::size_t first, std::size_t count, const auto& bytes_of,
                                               std::span<key_view> keys, std::span<std::uint64_t> hashes) {
  for (std::size_t each = 0; !keys.empty() && each < count; ++each)
    keys[first + each] = key_view::from_padded(bytes_of(each).data(), bytes_of(each).size());
  for (std::size_t each = 0; !hashes.empty() && each < count; ++each)
    hashes[first + each] = XXH3_64bits(bytes_of(each).data(), bytes_of(each).size());
}

[[gnu::flatten]] void encode_integers(std::span<const std::int64_t> numbers, std::span<key_view> keys,
                                      std::span<std::uint64_t> hashes) {
  std::array<std::array<char, key_view::padded_bytes>, keys_at_a_time> bytes{};
  const auto bytes_of = [&](std::size_t each) {
    return std::string_view(bytes[each].data(), number_key_bytes);
  };
  for (std::size_t first = 0; first < numbers.size(); first += bytes.size()) {
    const std::size_t count = std::min(bytes.size(), numbers.size() - first);
    for (std::size_t each = 0; each < count; ++each) {
      const std::int64_t number = numbers[first + each];
      // A float that is the same number has the same bytes, and they take less to find.
      if (-(std::int64_t{1} << 53) <= number && number <= std::int64_t{1} << 53) {
        put_number_key(bytes[each].data(), value::real(static_cast<double>(number)));
      } else {
        put_number_key(bytes[each].data(), value::integer(number));
      }
    }
    finish_keys(first, count, bytes_of, keys, hashes);
  }
}

/// Puts a decimal's scale plus one into every `stride`th bit.
[[gnu::noinline]] real_fields spread_scale(value number, std::size_t stride) {
  if (number.is_view()) return 0;
  const unsigned code = number.scale() + 1U;
  if (static_cast<std::size_t>(std::bit_width(code)) >= 64 / stride) return 0;
  real_fields bits = 0;
  for (unsigned bit = 0; code >> bit != 0; ++bit) bits |= real_fields{code >> bit & 1} << (bit + 1) * stride;
  return bits;
}

value with_scale(value number, real_fields bits, std::size_t stride, arena& memory) {
  std::int64_t code = 0;
  for (std::size_t bit = 0; bit + 1 < 64 / stride && bits >> (bit + 1) * stride != 0; ++bit)
    code |= static_cast<std::int64_t>(bits >> (bit + 1) * stride & 1) << bit;
  return code == 0 ? number : round_decimal(number, code - 1, rounding::nearest, memory);
}

}  // namespace

std::uint64_t key_view::hash() const {
  return XXH3_64bits(bytes().data(), bytes().size());
}

void decode_key(std::string_view bytes, real_fields reals, std::span<value> fields, arena& memory) {
  detail::byte_reader in(bytes);
  for (value& field : fields) {
    const auto kind = in.number<char>();
    if (kind == number_tag) {
      field = with_scale(detail::take_sortable_number(in, (reals & 1) != 0, memory), reals, fields.size(),
                         memory);
    } else if (kind == text_tag) {
      field = decode_text(in, memory);
      if ((reals & 1) != 0) field = value::timestamp(field.as_text());
    } else {
      field = kind == null_tag ? value{} : value::boolean(kind == true_tag);
    }
    reals >>= 1;
  }
}

[[gnu::always_inline]] inline char* key_encoder::room_for(std::size_t size) {
  const std::size_t needed = size_ + size + key_view::padded_bytes;
  if (needed > buffer_.size()) buffer_.resize(2 * needed);
  return buffer_.data() + size_;
}

[[gnu::noinline]] void key_encoder::append_decimal(value number) {
  std::string bytes(1, number_tag);
  detail::append_sortable_decimal(bytes, number);
  size_ += bytes.copy(room_for(bytes.size()), bytes.size());
}

void key_encoder::append(value field) {
  if (field.type() == value::kind::text) {
    char* const start = room_for(2 * field.as_text().size() + 3);
    char* next = start;
    *next++ = text_tag;
    for (const char byte : field.as_text()) {
      *next++ = byte;
      if (byte == 0) *next++ = 1;
    }
    next[0] = next[1] = 0;
    size_ += next + 2 - start;
  } else if (field.is_decimal()) {
    append_decimal(field);
  } else if (field.is_number()) {
    const bool is_nan = field.is_float() && std::isnan(field.as_real());
    put_number_key(room_for(number_key_bytes),
                   is_nan ? value::real(std::numeric_limits<double>::quiet_NaN()) : field);
    size_ += number_key_bytes;
  } else {
    *room_for(1) = field.is_null() ? null_tag : field.as_boolean() ? true_tag : false_tag;
    ++size_;
  }
}

void key_reader::require_key(std::size_t row) const {
  if (!has_key(row)) throw record_error(errors_.at(row));
}

void key_reader::evaluate(const records& rows) {
  size_ = rows.size();
  columns_.clear();
  memory_.clear();
  errors_.clear();
  has_nulls_ = has_reals_ = false;
  for (detail::column_evaluator& field : evaluators_) {
    field.bind_dense(rows);
    if (field.results()) {
      columns_.push_back(*field.results());
      continue;
    }
    detail::column_builder results(size_);
    for (std::size_t row = 0; row < size_; ++row) {
      try {
        results.append(field.at(row, memory_));
      } catch (const record_error& error) {
        errors_.try_emplace(row, error.what());
        results.append(value());
      }
    }
    columns_.push_back(std::move(results).finish());
  }
  for (const detail::column& field : columns_) survey(field);
}

void key_reader::survey(const detail::column& field) {
  if (field.is_all(detail::column::kind::integer)) return;
  for (std::size_t row = 0; row < size_; ++row) {
    const value cell = field[row];
    if (cell.type() == value::kind::text && !cell.is_timestamp()) {
      __builtin_prefetch(cell.as_text().data());
    } else if (cell.type() == value::kind::array || cell.type() == value::kind::object) {
      errors_.try_emplace(row,
                          "a key cannot be " + mention(cell) + "; name a value inside it, or use to_json");
    } else {
      has_nulls_ = has_nulls_ || cell.is_null();
      has_reals_ = has_reals_ || cell.type() == value::kind::real || cell.is_timestamp();
    }
  }
}

[[gnu::flatten]] void key_reader::encode(std::span<key_view> keys, std::span<std::uint64_t> hashes) {
  if (columns_.size() == 1 && columns_[0].is_all(detail::column::kind::integer))
    return encode_integers({columns_[0].data<std::int64_t>(), size_}, keys, hashes);
  std::array<std::size_t, keys_at_a_time + 1> starts{};
  const auto bytes_of = [&](std::size_t each) {
    return std::string_view(encoder_.bytes().data() + starts[each], starts[each + 1] - starts[each]);
  };
  for (std::size_t first = 0; first < size_; first += keys_at_a_time) {
    const std::size_t count = std::min(keys_at_a_time, size_ - first);
    encoder_.clear();
    for (std::size_t each = 0; each < count; ++each) {
      if (has_key(first + each)) {
        for (const detail::column& field : columns_) encoder_.append(field[first + each]);
      }
      starts[each + 1] = encoder_.bytes().size();
    }
    finish_keys(first, count, bytes_of, keys, hashes);
    for (std::size_t each = 0; !keys.empty() && each < count; ++each) {
      if (bytes_of(each).size() >= key_view::padded_bytes)
        keys[first + each] =
            key_view::from_padded(memory_.copy(bytes_of(each)).data(), bytes_of(each).size());
    }
  }
  if (hashes.empty()) return;
  for (const auto& [row, reason] : errors_) hashes[row] = 0;
}

void key_reader::read(const detail::keyed_rows& input) {
  evaluate(*input.rows);
  keys_.resize(size_);
  own_hashes_.resize(input.known_hashes ? 0 : size_);
  encode(keys_, own_hashes_);
  hashes_ = input.known_hashes ? input.hashes() : own_hashes_;
}

void key_reader::hash(const records& rows, std::span<std::uint64_t> hashes) {
  evaluate(rows);
  encode({}, hashes);
}

std::vector<std::string> key_reader::names(const records& rows) {
  evaluate(rows);
  std::vector<std::string> words;
  for (std::size_t row = 0; row < size_; ++row) {
    if (!has_key(row)) continue;
    std::string& name = words.emplace_back(columns_.empty() ? "()" : "");
    for (const value field : fields(row)) append_json(name.empty() ? name : name.append(", "), field);
  }
  return words;
}

real_fields key_reader::find_reals(std::size_t row) {
  real_fields reals = 0;
  for (std::size_t each = 0; each < columns_.size(); ++each) {
    const value field = columns_[each][row];
    if (field.type() == value::kind::real || field.is_timestamp()) reals |= real_fields{1} << each;
    if (field.is_decimal()) reals |= spread_scale(field, columns_.size()) << each;
  }
  return reals;
}

}  // namespace meander::aggregate
