#include "actors/connectors/formats/input_layout.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <meander/error.hpp>

namespace meander {
namespace {

void require_text(std::string_view start, const std::string& name) {
  using namespace std::string_view_literals;
  for (const auto signature : {gzip_signature, "BZh91AY"sv,
                               "\xFD"
                               "7zXZ"sv,
                               "\x28\xB5\x2F\xFD"sv}) {
    if (start.starts_with(signature))
      throw fatal_error(name + " is compressed, and not just once with gzip; unpack it first");
  }
  if (start.starts_with("PK\x03\x04") || start.starts_with("\xD0\xCF\x11\xE0")) {
    throw fatal_error(name + " is a workbook or a zip archive; save it as CSV");
  }
  require_no_zeros(start, name);
}

/// Old Macs end lines with a carriage return, and have line feeds only inside cells.
char detect_newline(std::string_view text) {
  text = text.substr(0, 64 << 10);
  if (text.find("\r\n") != std::string_view::npos) return '\n';
  return std::ranges::count(text, '\r') > std::ranges::count(text, '\n') ? '\r' : '\n';
}

/// People give either extension to either kind of JSON file, so the content decides.
file_format detect_json_format(std::string_view text, file_format named, char newline) {
  text = trimmed(text);
  const std::string_view first_line = trimmed(text.substr(0, text.find(newline)));
  const bool array_of_objects = text.starts_with('[') && trimmed(text.substr(1)).find_first_of("{]") == 0;
  return array_of_objects || first_line == "{" ? file_format::json : named;
}

}  // namespace

input_sample take_sample(text_input& input) {
  while (input.ahead().size() <= sample_bytes && input.more()) {
    if (input.ahead().size() > sample_bytes / 16) input.reserve(sample_bytes);
  }
  return {input.ahead().substr(0, sample_bytes), input.complete() && input.ahead().size() <= sample_bytes,
          input.record_decoder()};
}

std::string undecodable(std::string_view what, const input_hints& hints, const input_layout& layout) {
  if (layout.surely_utf8) {
    return fmt::format(
        "{} has bytes that are not valid in the file's encoding; it is damaged, or `encoding` must name "
        "another",
        what);
  }
  return fmt::format("{} is not {}; name the file's encoding, as in `encoding: windows-1252`", what,
                     hints.encoding.empty() ? "UTF-8" : hints.encoding);
}

input_layout detect_layout(input_sample sample, const input_hints& hints) {
  require_text(sample.text, hints.name);
  const auto is_ascii = [](unsigned char byte) { return byte < 0x80; };
  // Otherwise all of it would pass for a header.
  if (!hints.encoding.empty() && hints.format == file_format::csv && !sample.text.empty() &&
      sample.text != byte_order_mark && std::ranges::none_of(sample.text, is_ascii)) {
    throw fatal_error(hints.name + " has no line end or delimiter when it is read as " + hints.encoding +
                      "; is `encoding` right?");
  }
  input_layout layout;
  layout.surely_utf8 = valid_utf8_size(sample.text) > ascii_size(sample.text);
  while (sample.text.starts_with(byte_order_mark)) {
    layout.preamble_bytes += byte_order_mark.size();
    sample.text.remove_prefix(byte_order_mark.size());
  }
  layout.newline = detect_newline(sample.text);
  const bool starts_as_json = trimmed(sample.text).substr(0, 1).find_first_of("{[") == 0;
  layout.format = hints.format.value_or(starts_as_json ? file_format::jsonl : file_format::csv);

  if (layout.format == file_format::csv) {
    if (trimmed(sample.text).starts_with("{\"")) {
      throw fatal_error(hints.name + " holds JSON, not CSV; say `format: jsonl`");
    }
    detect_header(sample, hints, layout);
  } else if (layout.format != file_format::lines) {
    layout.format = detect_json_format(sample.text, layout.format, layout.newline);
  }
  return layout;
}

}  // namespace meander
