#pragma once

// The stages of parse_job(). Each throws `job_error`.

#include <cstddef>
#include <string>
#include <string_view>

#include <meander/error.hpp>
#include <meander/options.hpp>

namespace meander::job_file_parts {

inline constexpr std::size_t max_depth = 16;

/// Where a text comes from: a file, or a command-line argument, which has no lines to name.
struct text_origin {
  std::string name;
  bool has_lines = true;

  std::string place(std::size_t line) const { return has_lines ? name + ":" + std::to_string(line) : name; }
  [[noreturn]] void fail(std::size_t line, const std::string& cause) const {
    throw job_error(place(line) + ": " + cause);
  }
};

/// UTF-8, or what a byte-order mark says, with any line ends, as valid UTF-8 with line feeds and no mark.
std::string decode_text(std::string_view bytes, const text_origin& origin);

/// The one document in `text`, with aliases and merge keys expanded. Absent if there is none.
options parse_yaml(const std::string& text, const text_origin& origin);

}  // namespace meander::job_file_parts
