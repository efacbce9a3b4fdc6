#include "apps/forms/terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "actors/engine/expr/utf8.hpp"
#include "apps/forms/command_errors.hpp"

namespace meander {
namespace {

/// The bytes of the character that starts `text`, or 0 if it is malformed or a control character.
std::size_t printable_bytes(std::string_view text) {
  auto next = text.begin();
  const auto code = boost::locale::utf::utf_traits<char>::decode(next, text.end());
  if (!boost::locale::utf::is_valid_codepoint(code)) return 0;
  const bool is_control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool reorders_text = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return is_control || reorders_text ? 0 : static_cast<std::size_t>(next - text.begin());
}

void write_error(std::string_view bytes) {
  std::fwrite(bytes.data(), 1, bytes.size(), stderr);
}

bool has_terminal() {
  const char* kind = std::getenv("TERM");
  return ::isatty(STDERR_FILENO) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::size_t terminal_columns() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col : 80;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::size_t size = printable_bytes(text);
    shown += size > 0 ? text.substr(0, size) : fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return shown;
}

void say(std::string_view message) {
  std::string shown;
  while (!message.empty()) {
    const std::string_view line = message.substr(0, message.find('\n'));
    shown += printable(line) + '\n';
    message.remove_prefix(std::min(line.size() + 1, message.size()));
  }
  write_error(shown);
}

bool print(std::string_view data) {
  if (std::fwrite(data.data(), 1, data.size(), stdout) == data.size() && std::fflush(stdout) == 0)
    return true;
  if (errno == EPIPE) return false;
  throw command_failed("cannot write to standard output: " + std::generic_category().message(errno));
}

std::string grouped(std::uint64_t number) {
  return number < 1000 ? std::to_string(number)
                       : fmt::format("{},{:03}", grouped(number / 1000), number % 1000);
}

std::string counted(std::uint64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(number), noun, number == 1 ? "" : "s");
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

std::vector<std::string> split_at(char separator, std::string_view text) {
  std::vector<std::string> parts(1);
  for (const char letter : text) {
    if (letter == separator) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

void text_table::add(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = printable(cell);
  rows_.push_back(std::move(cells));
}

std::string text_table::text() const {
  std::vector<std::size_t> widths;
  for (const auto& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], utf8::length(row[i]));
  }
  std::string text;
  for (const auto& row : rows_) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - utf8::length(row[i]), ' ');
      const bool flush_right = i < alignment_.size() && alignment_[i] == 'r';
      line += (flush_right ? padding + row[i] : row[i] + padding) + "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

progress_line::progress_line(bool wanted) : enabled_(wanted && has_terminal()) {}

void progress_line::show(std::string_view text) {
  if (!enabled_) return;
  // A line that wraps could not be rewritten.
  write_error("\r" + printable(text).substr(0, terminal_columns() - 1) + "\x1b[K");
  shown_ = true;
}

void progress_line::clear() {
  if (std::exchange(shown_, false)) write_error("\r\x1b[K");
}

}  // namespace meander
