#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include <meander/error.hpp>
#include <meander/time.hpp>

#include "files.hpp"
#include "record_reader.hpp"
#include "saved_bytes.hpp"

namespace meander {
namespace {

struct source_settings {
  std::string path;
  input_hints hints;
  std::optional<time_reader> time;
  options declared_types;
};

struct source_position {
  static constexpr std::uint64_t version = 1;

  /// As of the very first start, so that a replay arrives at the same bytes even if the file was touched.
  std::uint64_t file_size = 0;
  std::int64_t modified_ns = 0;
  text_input::mark consumed;
  reading_state reading;

  void serialize(auto& archive) { archive(file_size, modified_ns, consumed, reading); }
};

/// Throws `job_error` if the job names a column that the header lacks.
void check_header(const source_settings& settings, const std::vector<std::string>& columns) {
  if (columns.empty()) return;
  if (settings.time) settings.time->check_against(columns);
  for (const options& entry : settings.declared_types.entries()) {
    if (find_field(columns, entry.name())) continue;
    entry.fail(fmt::format("{} has no column '{}'; {}", settings.hints.name, entry.name(),
                           suggest(entry.name(), columns)));
  }
}

input_layout study(input_sample sample, const source_settings& settings) {
  input_layout layout = detect_layout(sample, settings.hints);
  if (layout.format == file_format::csv) {
    check_header(settings, layout.columns);
    detect_column_types(sample, settings.hints, layout);
  }
  return layout;
}

std::string nearest_file(files& node_files, const std::string& path) {
  const std::size_t slash = path.rfind('/');
  const std::string name = path.substr(slash + 1);
  if (name.find_first_of("*?") != std::string::npos) return "; `path` names one file, not a pattern";
  try {
    const auto names = node_files.list(path.substr(0, std::max<std::size_t>(slash, 1)));
    return names.empty() ? "" : "; " + suggest(name, names);
  } catch (const fatal_error&) {
    return ", nor does its folder";
  }
}

file_details inspect_input(files& node_files, const std::string& path) {
  const auto details = node_files.inspect(path);
  if (!details) throw fatal_error(path + " does not exist" + nearest_file(node_files, path));
  if (!details->regular)
    throw fatal_error(path + " is not a regular file; `path: -` reads a pipe on standard input");
  return *details;
}

class file_reading final : public source_operation {
 public:
  file_reading(source_settings settings, const task_context& context)
      : settings_(std::move(settings)), files_(*context.files), edited_(context.edited) {}

  void restore(std::string_view position) override {
    auto saved = from_saved_bytes<source_position>(position);
    const std::string& path = settings_.path;
    const auto now = files_.inspect(path);
    if (!now || !now->regular) {
      throw fatal_error(
          path +
          " is missing, and the job has not finished reading it; put it back, or start over with --fresh");
    }
    if (now->size != saved.file_size && !edited_) {
      throw fatal_error(fmt::format(
          "{} has changed since the job began reading it: it had {} bytes and now has {}. Put it back, go on "
          "with --resume if only unread lines were changed, or start over with --fresh",
          path, saved.file_size, now->size));
    }
    file_size_ = now->size;
    modified_ns_ = saved.modified_ns;
    // With nothing consumed no checksum vouches for the header, so it is read again.
    if (saved.consumed.offset == 0) return begin();

    text_input input(files_, path, file_size_);
    const bool touched = now->size != saved.file_size || now->modified_ns != saved.modified_ns;
    if (!input.skip_to(saved.consumed, touched || edited_)) {
      throw fatal_error(path +
                        " has changed in the part that the job has already read, so not even --resume can go "
                        "on; put it back, or start over with --fresh");
    }
    check_header(settings_, saved.reading.layout.columns);
    apply_declared_types(settings_.hints, saved.reading.layout);
    reader_.emplace(std::move(input), std::move(saved.reading), settings_.hints, settings_.time);
  }

  void start() override {
    if (reader_) return;
    const file_details details = inspect_input(files_, settings_.path);
    file_size_ = details.size;
    modified_ns_ = details.modified_ns;
    begin();
  }

  void read(std::size_t limit, source_output& out) override { reader_.value().read(limit, out); }

  std::string position() const override {
    return to_saved_bytes(
        source_position{file_size_, modified_ns_, reader_.value().position(), reader_.value().state()});
  }

 private:
  void begin() {
    text_input input(files_, settings_.path, file_size_);
    reading_state state{.layout = study(take_sample(input), settings_)};
    reader_.emplace(std::move(input), std::move(state), settings_.hints, settings_.time);
  }

  source_settings settings_;
  files& files_;
  bool edited_;
  std::uint64_t file_size_ = 0;
  std::int64_t modified_ns_ = 0;
  std::optional<record_reader> reader_;
};

/// A restarted job gets a new stream, with its own header. Only the count of places goes on.
class standard_input_reading final : public source_operation {
 public:
  standard_input_reading(source_settings settings, const task_context& context)
      : settings_(std::move(settings)), input_(*context.files) {}

  void restore(std::string_view position) override {
    first_state_.last_place = from_saved_bytes<source_position>(position).reading.last_place;
  }

  void read(std::size_t limit, source_output& out) override {
    if (!reader_) {
      if (!gather_sample()) return;
      first_state_.layout = study(take_sample(input_), settings_);
      reader_.emplace(std::move(input_), first_state_, settings_.hints, settings_.time);
    }
    reader_->read(limit, out);
  }

  std::string position() const override {
    return to_saved_bytes(
        source_position{.reading = {.last_place = (reader_ ? reader_->state() : first_state_).last_place}});
  }

 private:
  /// True once the sample is full, or shows the layout and the writer has paused or had its time.
  bool gather_sample() {
    constexpr std::chrono::milliseconds pause{50};
    constexpr std::chrono::milliseconds longest_wait{200};
    const auto deadline = std::chrono::steady_clock::now() + longest_wait;
    while (input_.ahead().size() <= sample_bytes && std::chrono::steady_clock::now() < deadline &&
           input_.more(pause)) {
    }
    const std::string_view text = input_.ahead();
    if (input_.complete() || text.size() > sample_bytes) return true;
    const input_hints& hints = settings_.hints;
    const bool csv = hints.format ? hints.format == file_format::csv : trimmed(text).find_first_of("{[") != 0;
    const std::uint64_t header_lines = csv && hints.columns.empty() ? hints.header_line.value_or(1) : 0;
    const auto blank_start = std::min(text.find_first_not_of("\r\n"), text.size());
    return static_cast<std::uint64_t>(std::ranges::count(text.substr(blank_start), '\n')) > header_lines;
  }

  source_settings settings_;
  text_input input_;  ///< Passes to the reader.
  reading_state first_state_;
  std::optional<record_reader> reader_;
};

source_settings read_source_settings(const component_setup& setup) {
  const options& given = setup.options;
  source_settings settings{
      .path = setup.path(given["path"]), .time = time_reader::from(given), .declared_types = given["types"]};
  const bool live = settings.path == "-";
  input_hints& hints = settings.hints;
  hints.name = live ? "standard input" : settings.path.substr(settings.path.rfind('/') + 1);
  hints.format = choose_format(given, settings.path);
  if (!hints.format && !live)
    given["path"].fail("the extension names no format; add `format`: csv, jsonl, json or lines");
  for (const options& entry : settings.declared_types.entries()) {
    hints.types[entry.name()] = static_cast<column_type>(entry.one_of({"text", "int", "float", "bool"}));
  }
  if (settings.time && !given["time_format"]) hints.time_field = settings.time->field();

  require_csv_for(given, hints.format, {"delimiter", "decimal", "header_line", "columns"});
  // Spreadsheets put any delimiter under any extension, so only the option overrides detection.
  if (given["delimiter"]) hints.delimiter = choose_delimiter(given, settings.path);
  if (const auto mark = given["decimal"])
    hints.decimal_mark = mark.one_of({"point", "comma"}) == 0 ? '.' : ',';
  hints.columns = choose_columns(given);
  if (const auto line = given["header_line"]) {
    if (line.integer() < 1) line.fail("lines count from 1");
    if (!hints.columns.empty()) line.fail("cannot go with `columns`, which is for a file without a header");
    hints.header_line = line.integer();
  }
  return settings;
}

/// The fields that every record will have, if they can be known now.
std::optional<std::vector<std::string>> preview_fields(const component_setup& setup,
                                                       const source_settings& settings) {
  std::vector<std::string> fields = settings.hints.columns;
  if (setup.files != nullptr && settings.path != "-") {
    try {
      text_input input(*setup.files, settings.path, inspect_input(*setup.files, settings.path).size);
      fields = detect_layout(take_sample(input), settings.hints).columns;
    } catch (const fatal_error& cause) {
      setup.options["path"].fail(cause.what());
    }
  }
  if (settings.hints.format == file_format::lines) fields = {"line"};
  check_header(settings, fields);
  return fields.empty() ? std::nullopt : std::optional(fields);
}

blueprint configure_file_source(const component_setup& setup) {
  const source_settings settings = read_source_settings(setup);
  const bool live = settings.path == "-";
  const bool shared = setup.options["shared"] && setup.options["shared"].boolean();
  if (live && shared) setup.options["shared"].fail("standard input belongs to one node");

  blueprint plan;
  plan.structure = structure::source;
  plan.output = &table::table_type();
  plan.fields = preview_fields(setup, settings);
  if (settings.time) plan.event_time = settings.time->rule();
  plan.make_source = [settings, live](const task_context& context) -> std::unique_ptr<source_operation> {
    if (live) return std::make_unique<standard_input_reading>(settings, context);
    return std::make_unique<file_reading>(settings, context);
  };
  plan.repeatable = !live;
  plan.describe_place = [name = settings.hints.name](std::uint64_t place) {
    return fmt::format("{} {} {}", name, place >= counted_places ? "record" : "line", place % counted_places);
  };
  plan.state_layout =
      live ? "standard input" : "a position in a " + name_of(settings.hints.format.value()) + " file";
  plan.pinned = !shared;
  plan.reads = {settings.path};
  return plan;
}

}  // namespace

component_type file_source_type() {
  std::vector<option_help> help{
      {"path", "the file to read; - is standard input"},
      {"format", "csv, jsonl, json or lines (default: by the extension)"},
      {"types", "field: text, int, float or bool, where detection is not what you want"},
      {"delimiter", "what separates CSV cells (default: detected)"},
      {"decimal", "point or comma: what starts a fraction in CSV (default: detected)"},
      {"header_line", "the line of the CSV header (default: detected)"},
      {"columns", "names for the columns of a CSV file that has no header"},
      {"shared", "every node has this file at this path, so the source may move"},
  };
  for (auto& each : time_reader::help()) help.push_back(std::move(each));
  return {"file_source", "reads records from a file or standard input", std::move(help),
          configure_file_source};
}

}  // namespace meander
