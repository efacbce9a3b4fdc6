#include "actors/engine/operators/aggregate/keys.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include <meander/decimal.hpp>
#include <meander/detail/sortable_number.hpp>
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
  std::string text;
  for (char byte = in.number<char>(); byte != 0 || in.flag(); byte = in.number<char>()) text += byte;
  return value::text(memory.copy(text));
}

/// Inlined by force: GCC drops calls to a function that does nothing but prefetch.
[[gnu::always_inline]] inline void prefetch_text(const std::optional<detail::column>& keys,
                                                 std::size_t first) {
  if (!keys || keys->type() != detail::column::kind::variant) return;
  for (std::size_t row = first; row < std::min(first + key_block::most_keys, keys->size()); ++row) {
    if (const value key = (*keys)[row]; key.type() == value::kind::text)
      __builtin_prefetch(key.as_text().data());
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

real_fields reals_among(std::span<const value> fields) {
  real_fields reals = 0;
  for (std::size_t each = 0; each < fields.size(); ++each) {
    if (fields[each].type() == value::kind::real || fields[each].is_timestamp())
      reals |= real_fields{1} << each;
    if (fields[each].is_decimal()) reals |= spread_scale(fields[each], fields.size()) << each;
  }
  return reals;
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

char* row_key::extend(std::size_t size) {
  size_ += size;
  if (size_ > buffer_.size()) buffer_.resize(2 * size_);
  return buffer_.data() + size_ - size;
}

[[gnu::noinline]] void row_key::append_decimal(value number) {
  std::string bytes(1, number_tag);
  detail::append_sortable_decimal(bytes, number);
  std::ranges::copy(bytes, extend(bytes.size()));
}

void row_key::append_number(value number) {
  if (number.is_decimal()) return append_decimal(number);
  if (number.is_float() && std::isnan(number.as_real()))
    number = value::real(std::numeric_limits<double>::quiet_NaN());
  put_number_key(extend(number_key_bytes), number);
}

void row_key::set_integer(std::int64_t number) {
  if (size_ != number_key_bytes || fields.size() != 1 || !error.empty()) {
    fields.resize(1);
    error.clear();
    size_ = 0;
    extend(number_key_bytes);
  }
  fields[0] = value::integer(number);
  put_number_key(buffer_.data(), value::integer(number));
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

void key_reader::bind(const records& rows) {
  for (detail::column_evaluator& field : fields_) field.bind_dense(rows);
  integers_ = nullptr;
  if (fields_.size() != 1) return;
  if (const std::optional<detail::column>& only = field(0);
      only && only->is_all(detail::column::kind::integer))
    integers_ = only->data<std::int64_t>();
}

void key_reader::read(std::size_t row, row_key& key, arena& memory) {
  key.fields.resize(fields_.size());
  key.error.clear();
  try {
    for (std::size_t each = 0; each < fields_.size(); ++each)
      key.fields[each] = fields_[each].at(row, memory);
    key.encode();
  } catch (const record_error& error) {
    key.error = error.what();
  }
}

std::vector<std::string> key_reader::names(const records& rows) {
  bind(rows);
  std::vector<std::string> words;
  row_key key;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    read_alone(row, key);
    if (!key.error.empty()) continue;
    std::string& name = words.emplace_back(key.fields.empty() ? "()" : "");
    for (const value field : key.fields) append_json(name.empty() ? name : name.append(", "), field);
  }
  return words;
}

// All are encoded before any is hashed, since a load of bytes that were just stored in parts has to wait.
[[gnu::flatten]] void key_reader::read_block(std::size_t first, key_block& block) {
  if (has_integers()) {
    for (row_key& key : block.keys()) key.set_integer(integers_[first++]);
  } else {
    for (const detail::column_evaluator& field : fields_)
      prefetch_text(field.results(), first + key_block::most_keys);
    for (row_key& key : block.keys()) read(first++, key, block.memory());
  }
  for (row_key& key : block.keys()) key.set_hash();
}

[[gnu::flatten]] void key_reader::partition_integers(std::span<key_group> groups) const {
  std::array<std::array<char, number_key_bytes>, key_block::most_keys> keys{};
  for (std::size_t first = 0; first < groups.size(); first += keys.size()) {
    const std::size_t count = std::min(keys.size(), groups.size() - first);
    for (std::size_t each = 0; each < count; ++each)
      put_number_key(keys[each].data(), value::integer(integers_[first + each]));
    for (std::size_t each = 0; each < count; ++each)
      groups[first + each] = group_of_hash(stable_hash({keys[each].data(), keys[each].size()}));
  }
}

}  // namespace meander::aggregate
