#include <meander/detail/keys.hpp>

#include <array>
#include <stdexcept>

namespace meander::detail {
namespace {

// Text ends with (0, 0), and a zero byte inside it becomes (0, 1), so a prefix sorts first.
constexpr char ends_text = 0;
constexpr char continues_text = 1;

[[noreturn]] void fail_key() {
  throw std::runtime_error("a key is of another type");
}

}  // namespace

void append_key_part(std::string& out, std::uint64_t number) {
  std::array<char, 8> big_endian{};
  for (std::size_t i = 0; i < 8; ++i) big_endian[i] = static_cast<char>(number >> (56 - 8 * i));
  out.append(big_endian.data(), big_endian.size());
}

void append_key_part(std::string& out, std::string_view text) {
  for (const char byte : text) {
    out += byte;
    if (byte == 0) out += continues_text;
  }
  out += {0, ends_text};
}

std::uint64_t take_key_number(std::string_view& bytes) {
  if (bytes.size() < 8) fail_key();
  std::uint64_t number = 0;
  for (const char byte : bytes.substr(0, 8)) number = number << 8 | static_cast<unsigned char>(byte);
  bytes.remove_prefix(8);
  return number;
}

std::string take_key_text(std::string_view& bytes) {
  std::string text;
  while (true) {
    const std::size_t zero = bytes.find('\0');
    if (zero == std::string_view::npos || zero + 1 == bytes.size()) fail_key();
    const bool ends = bytes[zero + 1] == ends_text;
    text += bytes.substr(0, ends ? zero : zero + 1);
    bytes.remove_prefix(zero + 2);
    if (ends) return text;
  }
}

void expect_key_end(std::string_view rest) {
  if (!rest.empty()) fail_key();
}

}  // namespace meander::detail
