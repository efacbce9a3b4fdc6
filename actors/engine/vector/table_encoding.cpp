// A table as bytes. Counts, lengths and indexes are LEB128 varints.
//
//   table   = version:1  count shape*  count row*      shapes in the order of their first use
//   shape   = count string*
//   row     = shape-index value*                       one value for each field
//   value   = 0 (null) | 1 (false) | 2 (true) | 3 zigzag-varint | 4 double:8, little-endian
//           | 5 string | 6 count value* | 7 count (string value)*
//   string  = length bytes

#include <algorithm>
#include <bit>
#include <cstring>

#include <meander/error.hpp>
#include <meander/table.hpp>

namespace meander {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::uint8_t format_version = 1;
constexpr std::size_t max_varint_bytes = 10;

enum tag : std::uint8_t {
  null_tag,
  false_tag,
  true_tag,
  integer_tag,
  real_tag,
  text_tag,
  array_tag,
  object_tag
};

/// Writes through a pointer into a string that it grows ahead of need.
class table_writer {
 public:
  explicit table_writer(std::string& out) : out_(out), used_(out.size()) {}

  void write(const table& rows) {
    constexpr std::uint32_t unused = UINT32_MAX;
    std::vector<std::uint32_t> numbers(rows.shapes().size(), unused);
    std::vector<const shape*> used;
    for (std::size_t row = 0; row < rows.size() && used.size() < numbers.size(); ++row) {
      if (numbers[rows.shape_index(row)] != unused) continue;
      numbers[rows.shape_index(row)] = static_cast<std::uint32_t>(used.size());
      used.push_back(&rows.fields(row));
    }

    put_varint(format_version);
    put_varint(used.size());
    for (const shape* fields : used) {
      put_varint(fields->size());
      for (const auto& name : *fields) put_string(name);
    }
    put_varint(rows.size());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      put_varint(numbers[rows.shape_index(row)]);
      for (const value cell : rows.cells(row)) put_value(cell, 0);
    }
    out_.resize(used_);
  }

 private:
  char* room(std::size_t size) {
    constexpr std::size_t spare_bytes = 4096;
    if (out_.size() - used_ < size) out_.resize(used_ + size + spare_bytes);
    return out_.data() + used_;
  }
  void put_bytes(const void* data, std::size_t size) {
    if (size > 0) std::memcpy(room(size), data, size);
    used_ += size;
  }
  void put_tag(tag kind) {
    *room(1) = static_cast<char>(kind);
    ++used_;
  }
  [[gnu::always_inline]] void put_varint(std::uint64_t number) {
    char* const start = room(max_varint_bytes);
    char* next = start;
    for (; number >= 0x80; number >>= 7) *next++ = static_cast<char>(number | 0x80);
    *next++ = static_cast<char>(number);
    used_ += static_cast<std::size_t>(next - start);
  }
  void put_string(std::string_view text) {
    put_varint(text.size());
    put_bytes(text.data(), text.size());
  }

  void put_value(value content, std::size_t depth) {
    if (depth > max_value_depth) {
      throw fatal_error("a value is nested more than " + std::to_string(max_value_depth) + " deep");
    }
    switch (content.type()) {
      case value::kind::null:
        return put_tag(null_tag);
      case value::kind::boolean:
        return put_tag(content.as_boolean() ? true_tag : false_tag);
      case value::kind::integer: {
        const std::int64_t number = content.as_integer();
        put_tag(integer_tag);
        return put_varint((static_cast<std::uint64_t>(number) << 1) ^
                          static_cast<std::uint64_t>(number >> 63));
      }
      case value::kind::real: {
        const double number = content.as_real();
        put_tag(real_tag);
        return put_bytes(&number, sizeof number);
      }
      case value::kind::text:
        put_tag(text_tag);
        return put_string(content.as_text());
      case value::kind::array:
        put_tag(array_tag);
        put_varint(content.as_array().size());
        for (const value element : content.as_array()) put_value(element, depth + 1);
        return;
      case value::kind::object:
        put_tag(object_tag);
        put_varint(content.as_object().size());
        for (const member& each : content.as_object()) {
          put_string(each.name);
          put_value(each.content, depth + 1);
        }
        return;
    }
  }

  std::string& out_;
  std::size_t used_;
};

/// Safe on any bytes: what it allocates is in proportion to their number.
class table_reader {
 public:
  table_reader(std::string_view bytes, table& rows) : rest_(bytes), unclaimed_(bytes.size()), rows_(rows) {}

  void read() {
    require(get_varint() == format_version, "its version is unknown");
    const std::size_t shape_count = get_count();
    for (std::size_t index = 0; index < shape_count; ++index) {
      require(rows_.add_shape(get_shape()) == index, "a shape is listed twice");
    }
    const std::size_t row_count = get_count();
    const std::size_t width = shape_count == 1 ? rows_.shapes()[0]->size() : 1;
    rows_.reserve(row_count, std::min(row_count * width, rest_.size()));
    for (std::size_t row = 0; row < row_count; ++row) {
      const std::uint64_t index = get_varint();
      require(index < shape_count, "a row has no shape");
      for (value& cell : rows_.add_row(static_cast<std::uint32_t>(index))) cell = get_value(0);
    }
    require(rest_.empty(), "bytes follow its last row");
  }

 private:
  [[noreturn]] static void refuse(const char* cause) {
    throw fatal_error(std::string("an encoded table is damaged: ") + cause);
  }
  static void require(bool holds, const char* cause) {
    if (!holds) refuse(cause);
  }

  std::string_view get_bytes(std::uint64_t size) {
    require(size <= rest_.size(), "it is cut short");
    const std::string_view bytes(rest_.data(), size);
    rest_.remove_prefix(size);
    return bytes;
  }
  std::uint8_t get_byte() { return static_cast<std::uint8_t>(get_bytes(1)[0]); }
  std::uint64_t get_varint() {
    std::uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const std::uint8_t byte = get_byte();
      number |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return number;
    }
    refuse("a number is too long");
  }
  /// Every counted thing starts with a byte of its own, so all counts together cannot exceed the input's
  /// size.
  std::size_t get_count() {
    const std::uint64_t count = get_varint();
    require(count <= unclaimed_, "a count exceeds its size");
    unclaimed_ -= count;
    return count;
  }
  std::string_view get_string() { return get_bytes(get_varint()); }

  shape_ptr get_shape() {
    std::vector<std::string_view> names(get_count());
    for (auto& name : names) name = get_string();
    auto fields = std::make_shared<const shape>(names.begin(), names.end());
    std::sort(names.begin(), names.end());
    require(std::adjacent_find(names.begin(), names.end()) == names.end(),
            "a row has two fields of one name");
    return fields;
  }

  value get_value(std::size_t depth) {
    require(depth <= max_value_depth, "a value is nested too deep");
    switch (get_byte()) {
      case null_tag:
        return {};
      case false_tag:
        return value::boolean(false);
      case true_tag:
        return value::boolean(true);
      case integer_tag: {
        const std::uint64_t zigzag = get_varint();
        return value::integer(static_cast<std::int64_t>((zigzag >> 1) ^ (0 - (zigzag & 1))));
      }
      case real_tag: {
        double number = 0;
        std::memcpy(&number, get_bytes(sizeof number).data(), sizeof number);
        return value::real(number);
      }
      case text_tag:
        return value::text(rows_.memory().copy(get_string()));
      case array_tag: {
        const auto elements = rows_.memory().new_values(get_count());
        for (value& element : elements) element = get_value(depth + 1);
        return value::array(elements);
      }
      case object_tag: {
        const auto members = rows_.memory().new_members(get_count());
        for (member& each : members) each = {rows_.memory().copy(get_string()), get_value(depth + 1)};
        return value::object(members);
      }
      default:
        refuse("a value has an unknown type");
    }
  }

  std::string_view rest_;
  std::size_t unclaimed_;
  table& rows_;
};

records_ptr decode_table(std::string_view bytes) {
  auto rows = std::make_shared<table>();
  table_reader(bytes, *rows).read();
  return rows;
}

}  // namespace

const record_type& table::table_type() {
  static const record_type type{"table", decode_table};
  return type;
}

void table::encode(std::string& out) const {
  table_writer(out).write(*this);
}

}  // namespace meander
