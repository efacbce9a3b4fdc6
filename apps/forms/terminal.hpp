#pragma once

// Text for people. Names, causes and records come from users, and must not be able to steer a terminal.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace meander {

/// The text with control characters and invalid UTF-8 written as \xNN.
std::string printable(std::string_view text);

/// Writes a message to standard error, ending in a line feed. Other control characters are made printable.
void say(std::string_view message);

/// Writes data to standard output as it is. False if its reader, such as head(1), has seen enough, which is
/// no failure. Throws `command_failed` for any other trouble.
bool print(std::string_view data);

/// "1,594".
std::string grouped(std::uint64_t number);
/// "1 task", "2 tasks".
std::string counted(std::uint64_t number, std::string_view noun);
std::string joined(const std::vector<std::string>& parts, std::string_view separator = ", ");
/// The inverse. Empty parts are kept, so there is at least one.
std::vector<std::string> split_at(char separator, std::string_view text);

/// Rows in aligned columns. Cells are made printable.
class text_table {
 public:
  /// `alignment` has an 'l' or an 'r' for each column; further ones are flush left.
  explicit text_table(std::string alignment = "") : alignment_(std::move(alignment)) {}

  void add(std::vector<std::string> cells);
  std::string text() const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

/// A line on standard error that is rewritten in place. It shows nothing unless that is a terminal.
class progress_line {
 public:
  explicit progress_line(bool wanted);
  progress_line(const progress_line&) = delete;
  progress_line& operator=(const progress_line&) = delete;
  ~progress_line() { clear(); }

  void show(std::string_view text);
  void clear();

 private:
  bool enabled_;
  bool shown_ = false;
};

}  // namespace meander
