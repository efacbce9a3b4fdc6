#include "grib_file.hpp"

#include <algorithm>

namespace meander::atmosphere {
namespace {

constexpr std::string_view start_marker = "GRIB";
constexpr std::string_view end_marker = "7777";
constexpr std::uint64_t indicator_bytes = 16;
constexpr std::uint64_t most_message_bytes = std::uint64_t{64} << 20;
/// Weather services put a bulletin's short heading between messages.
constexpr std::uint64_t most_heading_bytes = 100;

std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

/// What is wrong with a message of the right length, or nothing.
std::string section_fault(std::string_view message) {
  if (!message.ends_with(end_marker)) return "it is damaged or cut short: it does not end in 7777";
  const bool is_first_edition = message[7] == 1;
  const std::size_t length_bytes = is_first_edition ? 3 : 4;
  std::string_view rest = message.substr(is_first_edition ? 8 : indicator_bytes);
  rest.remove_suffix(std::min(rest.size(), end_marker.size()));

  constexpr char data_section = 7;
  int fields = 0;
  while (!rest.empty()) {
    const std::uint64_t length = big_endian(rest.substr(0, length_bytes));
    if (length <= length_bytes || length > rest.size()) return "it is damaged: its sections do not add up";
    if (!is_first_edition && rest[length_bytes] == data_section) ++fields;
    rest.remove_prefix(length);
  }
  return fields > 1 ? "it holds several fields; grib_copy makes a message of each" : "";
}

}  // namespace

grib_piece grib_file::next(std::uint64_t offset) {
  const auto [marker, stray] = find_marker(offset);
  if (marker == size_ && stray > 0) {
    const std::string tail = bytes_at(size_ - std::min(stray, start_marker.size()), start_marker.size());
    if (start_marker.starts_with(tail))
      return {offset, size_, {}, "the file is cut short at a message's start"};
  }
  if (offset == 0 && marker == size_) return {0, size_, {}, "the file holds no GRIB message"};
  if (stray > most_heading_bytes)
    return {offset, marker, {}, std::to_string(marker - offset) + " bytes here are no GRIB message"};
  return marker == size_ ? grib_piece{size_, size_} : message_at(marker);
}

std::string grib_file::bytes_at(std::uint64_t offset, std::uint64_t most) {
  std::string bytes(std::min(most, size_ - offset), '\0');
  bytes.resize(file_->read(offset, bytes));
  return bytes;
}

std::pair<std::uint64_t, std::uint64_t> grib_file::find_marker(std::uint64_t offset) {
  constexpr std::size_t stretch = 1024;
  std::uint64_t stray = 0;
  for (; offset < size_; offset += stretch) {
    const std::string bytes = bytes_at(offset, stretch + start_marker.size() - 1);
    const std::size_t found = bytes.find(start_marker);
    stray += std::ranges::count_if(std::string_view(bytes).substr(0, std::min(found, stretch)),
                                   [](char byte) { return byte != 0; });
    if (found != std::string::npos) return {offset + found, stray};
  }
  return {size_, stray};
}

grib_piece grib_file::message_at(std::uint64_t start) {
  // The length of a faulty message cannot be trusted, so the next may start anywhere within it.
  const auto faulty = [&](std::string fault) {
    return grib_piece{start, find_marker(start + start_marker.size()).first, {}, std::move(fault)};
  };
  const std::string indicator = bytes_at(start, indicator_bytes);
  if (indicator.size() < indicator_bytes) return faulty("the file is cut short at a message's start");
  const int edition = static_cast<unsigned char>(indicator[7]);
  if (edition != 1 && edition != 2)
    return faulty("it is of GRIB edition " + std::to_string(edition) + ", and only 1 and 2 can be read");

  const std::uint64_t length = big_endian(edition == 1 ? indicator.substr(4, 3) : indicator.substr(8));
  if (length > size_ - start) {
    return faulty("the file is cut short: the message has " + std::to_string(length) + " bytes, but only " +
                  std::to_string(size_ - start) + " are there");
  }
  if (length > most_message_bytes) return faulty("it is larger than the limit of 64 MiB");
  if (length < indicator_bytes + end_marker.size())
    return faulty("it is damaged: it is too short for a message");
  std::string message = bytes_at(start, length);
  if (std::string fault = section_fault(message); !fault.empty()) return faulty(std::move(fault));
  return {start, start + length, std::move(message)};
}

}  // namespace meander::atmosphere
