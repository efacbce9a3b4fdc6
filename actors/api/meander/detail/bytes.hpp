#pragma once

// The codec one item at a time, for formats that are not a struct's fields. It adds varints.
// An `out` is a std::string, or one of the two structs below.

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

#include <meander/detail/codec.hpp>

namespace meander::detail {

struct byte_counter {
  std::size_t total = 0;
  void push_back(char /*byte*/) { ++total; }
  void append(const char* /*data*/, std::size_t size) { total += size; }
};

/// Writes where room has been made, which is quicker than appending to a string.
struct byte_cursor {
  char* next = nullptr;
  void push_back(char byte) { *next++ = byte; }
  void append(const char* data, std::size_t size) {
    std::memcpy(next, data, size);
    next += size;
  }
};

template <stored_number Number, class Out>
void put_number(Out& out, Number number) {
  basic_encoder<plain_form, Out>{out}(number);
}

/// A varint: seven bits a byte, lowest first.
inline void put_count(auto& out, std::uint64_t count) {
  for (; count >= 0x80; count >>= 7) out.push_back(static_cast<char>(count | 0x80));
  out.push_back(static_cast<char>(count));
}

inline void put_text(auto& out, std::string_view text) {
  put_count(out, text.size());
  if (!text.empty()) out.append(text.data(), text.size());
}

/// Reads what the functions above wrote. Throws std::runtime_error rather than read past the end.
class byte_reader {
 public:
  explicit byte_reader(std::string_view bytes) : rest_(bytes) {}

  std::size_t left() const { return rest_.size(); }

  std::string_view take(std::size_t size) {
    require_left(size);
    const std::string_view taken(rest_.data(), size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <class Number>
  Number number() {
    Number read{};
    basic_decoder<plain_form>{take(sizeof read)}(read);
    return read;
  }

  bool flag() {
    const auto byte = number<std::uint8_t>();
    if (byte > 1) fail("a flag is neither true nor false");
    return byte == 1;
  }

  std::uint64_t varint() {
    std::uint64_t read = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = number<std::uint8_t>();
      read |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return read;
    }
    fail("a number is too long");
  }

  /// A count of things that follow and take at least a byte each, so it is safe to allocate for them.
  std::size_t count() {
    const std::uint64_t read = varint();
    require_left(read);
    return read;
  }

  std::string_view text() { return take(varint()); }

  void expect_end() const {
    if (left() != 0) throw std::runtime_error(std::to_string(left()) + " bytes are left over");
  }

 private:
  [[noreturn]] static void fail(const char* cause) { throw std::runtime_error(cause); }
  void require_left(std::size_t size) const {
    if (size > left()) fail("the bytes end too soon");
  }

  std::string_view rest_;
};

}  // namespace meander::detail
