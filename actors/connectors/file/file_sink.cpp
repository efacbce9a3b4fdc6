// The options of `file_sink`.

#include <meander/detail/part_names.hpp>

#include "actors/connectors/connector_types.hpp"
#include "actors/connectors/file/sink_settings.hpp"

namespace meander {
namespace {

roll_rule read_roll_rule(const options& given) {
  if (given.type() != options::kind::map || given.entries().empty())
    given.fail("say when to roll, as in {size: 100MB} or {every: 1h}");
  given.allow_only({"size", "every"});
  roll_rule rule;
  if (given["size"]) rule.bytes = read_byte_size(given["size"]);
  if (const auto every = given["every"]) {
    if (every.duration().count() <= 0) every.fail("must be longer than 0");
    rule.every = every.duration();
  }
  return rule;
}

sink_settings read_sink_settings(const component_setup& setup) {
  const options& given = setup.options;
  sink_settings settings{.path = setup.path(given["path"])};
  require_writable_extension(given, settings.path);
  settings.shared = given["shared"] && given["shared"].boolean();
  if (settings.shared && settings.path == "-") given["shared"].fail("standard output belongs to one node");
  if (const auto roll = given["roll"]) {
    if (settings.path == "-") roll.fail("standard output cannot roll");
    settings.roll = read_roll_rule(roll);
  }
  settings.format = choose_format(given, settings.path).value_or(file_format::jsonl);
  if (const auto choice = given["if_exists"]) {
    settings.existing = static_cast<if_exists>(choice.one_of({"fail", "append", "replace"}));
    if (settings.existing == if_exists::append && settings.format == file_format::json && !settings.roll) {
      choice.fail("a JSON array cannot be appended to; use `format: jsonl`");
    }
  }
  require_csv_for(given, settings.format, {"delimiter", "quote", "escape", "columns", "escape_formulas"});
  settings.delimiter = choose_delimiter(given, settings.path);
  settings.quoting = choose_quoting(given);
  settings.columns = choose_columns(given);
  if (const auto escape = given["escape_formulas"]) settings.escape_formulas = escape.boolean();
  return settings;
}

blueprint configure_file_sink(const component_setup& setup) {
  const sink_settings settings = read_sink_settings(setup);

  blueprint plan;
  plan.structure = structure::sequential;
  plan.takes_fragments = true;
  plan.make = [settings](const task_context& context) {
    return settings.roll ? write_parts(settings, context) : write_one_file(settings, context);
  };
  plan.state_layout =
      name_of(settings.format) + (settings.roll ? " written to parts of " : " written to ") + settings.path;
  plan.pinned = !settings.shared;
  plan.writes = {settings.roll ? detail::part_path(settings.path, 1) : settings.path};
  return plan;
}

}  // namespace

component_type file_sink_type() {
  return {"file_sink",
          "writes records to a file or standard output",
          {
              {"path", "the file to write; - is standard output"},
              {"format", "csv, jsonl, json or lines (default: by the extension, or else jsonl)"},
              {"if_exists", "fail (the default), append or replace"},
              {"roll", "{size: 100MB} or {every: 1h}, or both: write numbered parts"},
              {"columns", "the CSV header (default: the first record's fields)"},
              {"delimiter", "what separates CSV cells (default: a comma, or a tab for .tsv)"},
              {"quote", "what encloses a CSV cell that needs it, or none (default: \")"},
              {"escape", "what precedes a quote inside a CSV cell (default: the quote is doubled)"},
              {"escape_formulas", "put ' before CSV text that a spreadsheet would run (default true)"},
              {"shared", "every node has this file at this path, so the sink may move"},
          },
          configure_file_sink};
}

}  // namespace meander
