// The options of `file_source`, and the choice among its ways of reading.

#include <algorithm>
#include <utility>

#include <meander/error.hpp>
#include <meander/finite.hpp>

#include "actors/connectors/connector_types.hpp"
#include "actors/connectors/declared_types.hpp"
#include "actors/connectors/file/source_settings.hpp"
#include "actors/connectors/timed_source.hpp"
#include "actors/engine/text/letter_case.hpp"

namespace meander {
namespace {

std::optional<follow_rule> read_follow_rule(const options& given) {
  if (!given["follow"] || !given["follow"].boolean()) {
    for (const char* name : {"poll", "last_line_after"}) {
      if (given[name]) given[name].fail("needs `follow: true`");
    }
    return std::nullopt;
  }
  follow_rule rule;
  if (given["poll"]) rule.poll = given["poll"].duration();
  if (given["last_line_after"]) rule.last_line_after = given["last_line_after"].duration();
  return rule;
}

std::string read_encoding(const options& name) {
  if (!name || same_but_for_case(name.text(), "utf-8") || same_but_for_case(name.text(), "utf8")) return "";
  try {
    const text_decoder known(name.text());
  } catch (const fatal_error& unknown) {
    name.fail(unknown.what());
  }
  return name.text();
}

/// Those that the job vouches for, whether or not a record has them.
std::vector<std::string> optional_fields(const options& given) {
  std::vector<std::string> names;
  for (const options& name : given["optional_fields"].items()) names.push_back(name.text());
  return names;
}

bool path_covers(const std::string& outer, const std::string& inner) {
  return inner == outer || inner.starts_with(outer + '.');
}

source_settings read_source_settings(const component_setup& setup) {
  const options& given = setup.options;
  source_settings settings{.pattern = {setup, given["path"]},
                           .time = time_reader::from(given),
                           .declared_types = given["types"],
                           .follow = read_follow_rule(given)};
  const std::string& path = settings.pattern.path();
  input_hints& hints = settings.hints;
  hints.name = path == "-" ? "standard input" : settings.pattern.short_name(path);
  hints.format = choose_format(given, path);
  if (!hints.format && path != "-")
    given["path"].fail("the extension names no format; add `format`: csv, jsonl, json or lines");
  hints.encoding = read_encoding(given["encoding"]);
  const declared_types declared = declared_types::from(given);
  hints.types = declared.by_field();
  hints.decimal_fields = declared.decimal_fields();
  hints.times = declared.times();
  if (settings.time && !given["time_format"]) hints.time_field = settings.time->field();

  if (const auto most = given["max_record"]) {
    hints.max_record_bytes = read_byte_size(most);
    if (*hints.max_record_bytes > 1 << 30) most.fail("must be 1GiB at most");
  }

  require_csv_for(given, hints.format, {"delimiter", "quote", "escape", "decimal", "header_line", "columns"});
  // Spreadsheets put any delimiter under any extension, so only the option overrides detection.
  if (given["delimiter"]) hints.delimiter = choose_delimiter(given, path);
  hints.usual_delimiter = choose_delimiter(given, path).value_or(',');
  hints.quoting = choose_quoting(given);
  if (const auto mark = given["decimal"])
    hints.decimal_mark = mark.one_of({"point", "comma"}) == 0 ? '.' : ',';
  hints.columns = choose_columns(given);
  if (const auto line = given["header_line"]) {
    if (line.integer() < 1) line.fail("lines count from 1");
    if (!hints.columns.empty()) line.fail("cannot go with `columns`, which is for a file without a header");
    hints.header_line = line.integer();
  }

  settings.notes = detail::field_notes::from(given);
  if (path != "-" && !settings.follow) settings.notes.needed.clear();
  for (const std::string& field : optional_fields(given)) {
    std::erase_if(settings.notes.needed, [&](const std::string& name) {
      return path_covers(field, name) || path_covers(name, field);
    });
  }
  return settings;
}

/// The columns of all the files that there are now. Empty unless each has been seen to have a header.
std::vector<std::string> preview_columns(files& node_files, const source_settings& settings) {
  constexpr std::size_t most_previewed = 16;
  const std::vector<found_file> inputs = find_inputs(node_files, settings.pattern);
  if (inputs.size() > most_previewed) return {};
  std::vector<std::string> all;
  for (const found_file& each : inputs) {
    const source_settings own = settings.for_file(each.path);
    text_input input(node_files, each.path, each.details.size, own.hints.encoding);
    std::vector<std::string> columns = detect_layout(take_sample(input), own.hints).columns;
    respell_header(own, all, columns);
    check_header(own, columns);
    std::erase_if(columns, [&](const std::string& name) { return find_field(all, name).has_value(); });
    all.insert(all.end(), columns.begin(), columns.end());
  }
  return all;
}

/// The fields that a record can have, if they can be known now.
std::optional<std::vector<std::string>> preview_fields(const component_setup& setup,
                                                       const source_settings& settings) {
  const detail::field_notes& notes = settings.notes;
  std::vector<std::string> fields = notes.seen.empty() ? settings.hints.columns : notes.seen;
  if (fields.empty() && !notes.stand_in.empty() &&
      (settings.pattern.path() == "-" || settings.follow || settings.hints.format == file_format::csv) &&
      settings.hints.format != file_format::lines)
    return shape{notes.stand_in};
  if (setup.files != nullptr && settings.pattern.path() != "-" && !settings.follow) {
    try {
      fields = preview_columns(*setup.files, settings);
    } catch (const fatal_error& cause) {
      setup.options["path"].fail(cause.what());
    }
  }
  if (settings.hints.format == file_format::lines) fields = {"line"};
  if (fields.empty()) return std::nullopt;
  for (const std::string& name : optional_fields(setup.options)) {
    if (!find_field(fields, name)) fields.push_back(name);
  }
  check_header(settings, fields);
  return fields;
}

/// Lets the job's check see that one of them is also an output, under another name.
void add_present_files(files& node_files, const source_settings& settings, blueprint& plan) {
  try {
    for (found_file& each : settings.pattern.find(node_files)) plan.reads.push_back(std::move(each.path));
  } catch (const fatal_error&) {
    // The source reports it when it starts.
  }
}

blueprint configure_file_source(const component_setup& setup) {
  const source_settings settings = read_source_settings(setup);
  const bool piped = settings.pattern.path() == "-";
  const bool one_input = piped || (!settings.follow && !settings.pattern.has_wildcards());
  const bool shared = setup.options["shared"] && setup.options["shared"].boolean();
  if (piped && shared) setup.options["shared"].fail("standard input belongs to one node");

  blueprint plan;
  plan.structure = structure::source;
  plan.output = &table::table_type();
  plan.fields = preview_fields(setup, settings);
  const auto make = piped             ? read_standard_input
                    : settings.follow ? follow_files
                    : one_input       ? read_one_file
                                      : read_matching_files;
  const look_ahead reach = piped             ? look_ahead::impossible
                           : settings.follow ? look_ahead::until_silent
                                             : look_ahead::to_the_end;
  const auto set_reading = [reach](blueprint& design, const source_settings& chosen, decltype(make) reading) {
    set_timed_source(design, chosen.time, reach,
                     [chosen, reading](const auto& time, const task_context& context) {
                       source_settings own = with_time(chosen, time);
                       own.hints.rounds_numbers = context.rounds_numbers;
                       return reading(own, context);
                     });
  };
  set_reading(plan, settings, make);
  plan.finite = plan.repeatable = !piped && !settings.follow;
  plan.make_skimmer = [settings, skim = piped ? peek_at_standard_input : make, set_reading](
                          const task_context& context, const scan_request& request) {
    source_settings for_scan = settings;
    for_scan.hints.is_scan = true;
    for_scan.hints.skims = !request.whole && (settings.time || request.time);
    if (!request.whole && !for_scan.hints.skims) for_scan.hints.only_fields = request.fields;
    if (!settings.time && !request.whole) return skim(with_time(for_scan, request.time), context);
    blueprint skimming;
    set_reading(skimming, for_scan, skim);
    return skimming.make_source(context);
  };
  if (one_input) {
    plan.describe_place = [name = settings.hints.name](std::uint64_t place) {
      return describe_place(name, place);
    };
  }
  const std::string format = piped ? "" : name_of(settings.hints.format.value());
  plan.state_layout = piped             ? "standard input"
                      : settings.follow ? "positions in followed " + format + " files"
                      : one_input       ? "a position in a " + format + " file"
                                        : "a position among " + format + " files";
  plan.pinned = !shared;
  plan.may_block = !plan.finite;
  plan.types = declared_types::from(setup.options).for_plan();
  plan.types.insert(settings.notes.types.begin(), settings.notes.types.end());
  plan.reads = {settings.pattern.path()};
  if (setup.files != nullptr && settings.pattern.has_wildcards())
    add_present_files(*setup.files, settings, plan);
  return plan;
}

}  // namespace

component_type file_source_type() {
  std::vector<option_help> help{
      {"path", "the file to read, or a pattern such as logs/**/*.csv; - is standard input"},
      {"follow", "go on reading as files grow, appear and are rotated"},
      {"poll", "with follow: how often to look (default: 50ms, or up to 1s in large folders)"},
      {"last_line_after",
       "with follow: read a line without an end after this long a silence (default: never)"},
      {"format", "csv, jsonl, json or lines (default: by the extension)"},
      {"encoding", "of text without a byte-order mark, such as windows-1252 or utf-16le (default: utf-8)"},
      {"types", "field: text, int, float, decimal, bool or timestamp, where detection is not what you want"},
      {"optional_fields", "fields that the job may use even if no record has them"},
      {"delimiter", "what separates CSV cells (default: detected)"},
      {"quote", "what encloses a CSV cell, or none (default: \", but detected in a file with tabs)"},
      {"escape", "what precedes a quote inside a CSV cell, such as \\ (default: the quote is doubled)"},
      {"decimal", "point or comma: what starts a fraction in CSV (default: detected)"},
      {"header_line", "the line of the CSV header (default: detected)"},
      {"columns", "names for the columns of a CSV file that has no header"},
      {"max_record", "the size of the longest record (default: 256MiB in JSON, otherwise 16MiB)"},
      {"shared", "every node has this file at this path, so the source may move"},
  };
  for (auto& each : time_reader::help()) help.push_back(std::move(each));
  return {"file_source", "reads records from a file or standard input", std::move(help),
          configure_file_source};
}

}  // namespace meander
