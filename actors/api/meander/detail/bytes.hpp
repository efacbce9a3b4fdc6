#pragma once

// Numbers and text as bytes, in the machine's byte order, as Boost's binary archives have them.

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace meander::detail {

template <class Number>
requires std::is_arithmetic_v<Number>
void put_number(std::string& out, Number number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

/// Seven bits a byte, lowest first.
inline void put_count(std::string& out, std::uint64_t count) {
  for (; count >= 0x80; count >>= 7) out += static_cast<char>(count | 0x80);
  out += static_cast<char>(count);
}

inline void put_text(std::string& out, std::string_view text) {
  put_count(out, text.size());
  out += text;
}

/// Reads what the functions above wrote. Throws std::runtime_error rather than read past the end.
class byte_reader {
 public:
  explicit byte_reader(std::string_view bytes) : rest_(bytes) {}

  std::size_t left() const { return rest_.size(); }

  std::string_view take(std::size_t size) {
    if (size > left()) fail_short();
    const std::string_view taken(rest_.data(), size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <class Number>
  Number number() {
    Number read;
    std::memcpy(&read, take(sizeof read).data(), sizeof read);
    return read;
  }

  bool flag() {
    const auto byte = number<std::uint8_t>();
    if (byte > 1) throw std::runtime_error("a flag is neither true nor false");
    return byte == 1;
  }

  /// A count of things that follow and take at least a byte each, so it is safe to allocate for them.
  std::size_t count() {
    std::uint64_t read = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = number<std::uint8_t>();
      read |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte >= 0x80) continue;
      if (read <= left()) return read;
      break;
    }
    fail_short();
  }

  std::string_view text() { return take(count()); }

  void expect_end() const {
    if (left() != 0) throw std::runtime_error(std::to_string(left()) + " bytes are left over");
  }

 private:
  [[noreturn]] static void fail_short() { throw std::runtime_error("the bytes end too soon"); }

  std::string_view rest_;
};

}  // namespace meander::detail
