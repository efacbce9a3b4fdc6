#include <utility>

#include <meander/error.hpp>

#include "files.hpp"
#include "input_layout.hpp"
#include "output_file.hpp"
#include "row_writer.hpp"
#include "saved_bytes.hpp"

namespace meander {
namespace {

enum class if_exists : std::uint8_t { fail, append, replace };

struct sink_settings {
  std::string path;
  file_format format = file_format::jsonl;
  if_exists existing = if_exists::fail;
  bool escape_formulas = true;
  std::optional<char> delimiter;
  std::vector<std::string> columns;
};

struct sink_state {
  static constexpr std::uint64_t version = 1;

  output_file::progress written;
  writing_state text;

  void serialize(auto& archive) { archive(written, text); }
};

class file_writing final : public operation {
 public:
  file_writing(sink_settings settings, const task_context& context)
      : settings_(std::move(settings)),
        name_(context.component),
        files_(*context.files),
        owns_output_(context.owns_output),
        edited_(context.edited) {
    adopt_settings();
  }

  void restore(key_group /*group*/, std::string_view piece) override {
    state_ = from_saved_bytes<sink_state>(piece);
    restored_ = true;
    if (!state_.text.begun) adopt_settings();
  }

  void start() override {
    const std::string& path = settings_.path;
    if (path == "-") return;
    const auto found = files_.inspect(path);
    if (found && !found->regular) {
      throw fatal_error(
          path + " is not a regular file; `path: -` writes to standard output, and `discard` to nowhere");
    }
    if (restored_ && !found) {
      throw fatal_error(
          path +
          " is missing, and the job has not finished writing it; put it back, or start over with --fresh");
    }
    auto opened = files_.open_to_write(path);
    if (!restored_ && opened->size() > 0) take_over(*opened);
    file_.emplace(std::move(opened), path, state_.written, edited_);
  }

  void process(const step_input& in, step_output& out) override {
    row_writer writer(settings_.format, settings_.escape_formulas, state_.text);
    text_.clear();
    if (in.rows) writer.append_rows(*in.rows->to_table(), text_, out.rejected);
    if (in.ends()) writer.append_end(text_);
    if (file_) {
      file_->append(text_);
      if (in.ends()) file_->finish();
    } else if (!text_.empty()) {
      files_.write_standard_output(text_);
    }
  }

  void save(state_writer& out) override {
    if (file_) state_.written = file_->sync();
    out.put_whole(0, to_saved_bytes(state_));
  }

  void prepare(const change& proposed) override {
    if (proposed.what != change::kind::set || proposed.component != name_ || !state_.text.begun) return;
    for (const options& setting : proposed.settings.entries()) {
      if (setting.name() != "columns" && setting.name() != "delimiter") continue;
      throw job_error("'" + setting.name() + "' cannot change, since the header has been written");
    }
  }

 private:
  void adopt_settings() {
    state_.text.columns = settings_.columns;
    state_.text.delimiter = settings_.delimiter.value_or(',');
  }

  /// Deals with a file that was there before the job. A crash may make this happen twice.
  void take_over(file& existing) {
    if (settings_.existing == if_exists::append) return go_to_end(existing);
    if (settings_.existing == if_exists::fail && !owns_output_) {
      throw fatal_error(settings_.path +
                        " already exists; remove it, or set `if_exists` to `replace` or `append`");
    }
    existing.truncate(0);
  }

  void go_to_end(file& existing) {
    std::uint64_t size = existing.size();
    std::string bytes(2, '\0');
    bytes.resize(existing.read(0, bytes));
    if (detect_utf16(bytes))
      throw fatal_error(settings_.path + " is in UTF-16, so UTF-8 cannot be appended to it");
    if (settings_.format == file_format::csv) adopt_header(size);

    bytes.resize(1);
    existing.read(size - 1, bytes);
    if (bytes[0] != state_.text.line_end.back()) {
      const std::string missing = bytes == "\r" ? "\n" : state_.text.line_end;
      existing.write(size, missing);
      size += missing.size();
    }
    state_.written.offset = size;
  }

  void adopt_header(std::uint64_t size) {
    text_input input(files_, settings_.path, size);
    const input_sample sample = take_sample(input);
    const input_hints hints{
        .name = settings_.path, .format = file_format::csv, .delimiter = settings_.delimiter};
    input_layout layout = detect_layout(sample, hints);
    if (layout.columns.empty()) return;
    if (layout.dialect.delimiter != ',') detect_column_types(sample, hints, layout);
    const bool crlf = sample.text.substr(0, layout.preamble_bytes).ends_with("\r\n");
    state_.text = {.begun = true,
                   .columns = layout.columns,
                   .delimiter = layout.dialect.delimiter,
                   .decimal_mark = layout.numbers.decimal_mark,
                   .line_end = crlf ? "\r\n" : std::string(1, layout.newline)};
  }

  sink_settings settings_;
  std::string name_;
  files& files_;
  bool owns_output_;
  bool edited_;
  bool restored_ = false;
  sink_state state_;
  std::optional<output_file> file_;  ///< Nothing for standard output.
  std::string text_;
};

sink_settings read_sink_settings(const component_setup& setup) {
  const options& given = setup.options;
  sink_settings settings{.path = setup.path(given["path"])};
  settings.format = choose_format(given, settings.path).value_or(file_format::jsonl);
  if (const auto choice = given["if_exists"]) {
    settings.existing = static_cast<if_exists>(choice.one_of({"fail", "append", "replace"}));
    if (settings.existing == if_exists::append && settings.format == file_format::json) {
      choice.fail("a JSON array cannot be appended to; use `format: jsonl`");
    }
  }
  require_csv_for(given, settings.format, {"delimiter", "columns", "escape_formulas"});
  settings.delimiter = choose_delimiter(given, settings.path);
  settings.columns = choose_columns(given);
  if (const auto escape = given["escape_formulas"]) settings.escape_formulas = escape.boolean();
  return settings;
}

blueprint configure_file_sink(const component_setup& setup) {
  const sink_settings settings = read_sink_settings(setup);
  const bool shared = setup.options["shared"] && setup.options["shared"].boolean();
  if (shared && settings.path == "-") setup.options["shared"].fail("standard output belongs to one node");

  blueprint plan;
  plan.structure = structure::sequential;
  plan.make = [settings](const task_context& context) {
    return std::make_unique<file_writing>(settings, context);
  };
  plan.state_layout = name_of(settings.format) + " written to " + settings.path;
  plan.pinned = !shared;
  plan.writes = {settings.path};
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
              {"columns", "the CSV header (default: the first record's fields)"},
              {"delimiter", "what separates CSV cells (default: a comma, or a tab for .tsv)"},
              {"escape_formulas", "put ' before CSV text that a spreadsheet would run (default true)"},
              {"shared", "every node has this file at this path, so the sink may move"},
          },
          configure_file_sink};
}

}  // namespace meander
