#include "actors/connectors/file/source_settings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <meander/error.hpp>

#include "actors/connectors/formats/record_reader.hpp"
#include "actors/engine/text/letter_case.hpp"

namespace meander {
namespace {

std::string nearest_file(files& node_files, const std::string& path) {
  try {
    const auto names = node_files.list(folder_part(path));
    return names.empty() ? "" : "; " + suggest(name_part(path), names);
  } catch (const fatal_error&) {
    return ", nor does its folder";
  }
}

}  // namespace

source_settings source_settings::for_file(const std::string& path) const {
  source_settings one = *this;
  one.hints.name = pattern.short_name(path);
  return one;
}

void settled_types::learn(const input_layout& layout) {
  for (std::size_t column = 0; column < layout.types.size() && types_.size() < max_fields; ++column) {
    if (layout.types[column] != column_type::unseen)
      types_.emplace(layout.columns[column], layout.types[column]);
  }
}

void settled_types::impose(input_layout& layout) const {
  for (std::size_t column = 0; column < layout.types.size(); ++column) {
    if (const auto found = types_.find(layout.columns[column]); found != types_.end())
      layout.types[column] = found->second;
  }
}

std::vector<std::string> settled_types::columns() const {
  std::vector<std::string> names;
  names.reserve(types_.size());
  for (const auto& [name, type] : types_) names.push_back(name);
  return names;
}

void respell_header(const source_settings& settings, const std::vector<std::string>& earlier,
                    std::vector<std::string>& columns) {
  if (!settings.hints.columns.empty()) return;
  respell_columns(columns, earlier);
  std::vector<std::string> names = settings.notes.used;
  if (settings.time) names.push_back(settings.time->field());
  for (const auto& [name, type] : settings.hints.types) names.push_back(name);
  respell_columns(columns, names);
}

void require_same_spelling(const source_settings& settings, const std::vector<std::string>& columns) {
  std::vector<std::string> respelled = columns;
  respell_header(settings, {}, respelled);
  const auto [before, after] = std::ranges::mismatch(columns, respelled);
  if (before == columns.end()) return;
  throw fatal_error(
      fmt::format("the edited job has '{}' for the column that has been '{}' so far, which would change its "
                  "letter case in "
                  "the middle of the output; keep to '{}', or rename it with a `map`",
                  *after, *before, *before));
}

void check_header(const source_settings& settings, const std::vector<std::string>& columns) {
  if (columns.empty()) return;
  if (settings.time && !settings.hints.skims) settings.time->check_against(columns);
  for (const options& entry : settings.declared_types.entries()) {
    if (find_field(columns, entry.name())) continue;
    const std::string cause = fmt::format("{} has no column '{}'; {}", settings.hints.name, entry.name(),
                                          suggest(entry.name(), columns));
    detail::unknown_field::raise(entry, cause, entry.name(), columns);
  }
}

input_layout study(input_sample sample, const source_settings& settings, const settled_types& earlier) {
  input_layout layout = detect_layout(sample, settings.hints);
  if (layout.format == file_format::csv) {
    respell_header(settings, earlier.columns(), layout.columns);
    check_header(settings, layout.columns);
    // One file of several may lack what another has.
    for (const std::string& name : settings.pattern.has_wildcards() ? shape{} : settings.notes.needed) {
      if (layout.columns.empty() || find_field(layout.columns, name)) continue;
      throw fatal_error(
          fmt::format("the job uses the field '{}', which no record of {} has; {} (if that is no "
                      "mistake, list it in `optional_fields`)",
                      name, settings.hints.name, suggest(name, layout.columns)));
    }
    // A no-break space may set thousands apart. The preamble stays, as the layout has its size.
    std::string decoded;
    if (sample.decoder != nullptr) {
      decoded = sample.text.substr(0, layout.preamble_bytes);
      sample.decoder->append(decoded, sample.text.substr(layout.preamble_bytes), true);
      sample.text = decoded;
    }
    detect_column_types(sample, settings.hints, layout);
    earlier.impose(layout);
    apply_declared_types(settings.hints, layout);
  }
  return layout;
}

bool shows_layout(input_sample sample, const input_hints& hints) {
  if (sample.complete || sample.text.size() >= sample_bytes) return true;
  std::string_view text = sample.text;
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  const bool json = hints.format ? hints.format == file_format::json || hints.format == file_format::jsonl
                                 : trimmed(text).find_first_of("{[") == 0;
  // An array may fill one line, and never end it.
  if (json && trimmed(text).starts_with('[') && text.find('{') != std::string_view::npos) return true;
  const bool has_header = !json && hints.format != file_format::lines && hints.columns.empty();
  const auto header_lines = static_cast<std::ptrdiff_t>(has_header ? hints.header_line.value_or(1) : 0);
  if (hints.format != file_format::lines)
    text.remove_prefix(std::min(text.find_first_not_of("\r\n"), text.size()));
  return std::ranges::count(text, '\n') > header_lines;
}

std::string describe_place(const std::string& name, std::uint64_t place) {
  return fmt::format("{} {} {}", name, place >= counted_places ? "record" : "line", place % counted_places);
}

void count_places(source_output& chunk, const std::string& name, std::uint64_t& counted) {
  auto row = chunk.places.begin();
  for (source_output::rejection& bad : chunk.rejected) {
    for (; row != chunk.places.end() && *row < bad.place; ++row) *row = ++counted;
    bad.where = describe_place(name, bad.place);
    bad.place = ++counted;
  }
  for (; row != chunk.places.end(); ++row) *row = ++counted;
}

file_details inspect_input(files& node_files, const std::string& path) {
  const auto details = node_files.inspect(path);
  if (!details) throw fatal_error(path + " does not exist" + nearest_file(node_files, path));
  if (!details->regular) {
    throw fatal_error(path +
                      " is not a regular file; a pattern such as data/*.csv reads a folder, and `path: -` a "
                      "pipe on standard input");
  }
  return *details;
}

std::vector<found_file> find_inputs(files& node_files, const file_pattern& pattern) {
  if (!pattern.has_wildcards()) return {{pattern.path(), inspect_input(node_files, pattern.path())}};
  std::vector<found_file> found = pattern.find(node_files);
  if (found.empty())
    throw fatal_error("no file matches " + pattern.path() + "; `follow: true` waits for one");
  return found;
}

}  // namespace meander
