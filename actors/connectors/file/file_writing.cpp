// A sink that writes one file, or standard output.

#include <algorithm>
#include <utility>

#include <meander/detail/columns.hpp>
#include <meander/error.hpp>

#include "actors/connectors/file/folder_listings.hpp"
#include "actors/connectors/file/output_file.hpp"
#include "actors/connectors/file/recent_output.hpp"
#include "actors/connectors/file/sink_settings.hpp"
#include "actors/connectors/formats/input_layout.hpp"
#include "actors/connectors/saved_bytes.hpp"

namespace meander {
namespace {

struct sink_state {
  static constexpr std::uint64_t version = 2;

  output_file::progress written;
  writing_state text;
  sink_seal seal;
  /// By these and the seal the file is found after a rotation.
  std::uint64_t identity = 0;
  std::int64_t modified_ns = 0;
  /// Has a path until the file has been emptied.
  earlier_file to_replace;

  void serialize(auto& archive) {
    archive(written, text, seal);
    if (archive.version >= 2) archive(identity, modified_ns, to_replace);
  }
};

/// When its file is rotated or removed, the sink goes on in a new one between two calls. A replay that starts
/// before then compares its lines with the rotated file until that ends, and so changes over at the same
/// line.
class file_writing final : public operation {
 public:
  file_writing(sink_settings settings, task_context context)
      : settings_(std::move(settings)), context_(std::move(context)), files_(*context_.files) {
    state_.text = settings_.blank_text();
  }

  void restore(key_group /*group*/, std::string_view segment) override {
    state_ = from_saved_bytes<sink_state>(segment);
    restored_ = true;
    if (!state_.text.begun) state_.text = settings_.blank_text();
  }

  void start() override {
    const std::string& path = settings_.path;
    if (path == "-") return;
    const auto found = files_.inspect(path);
    if (found && !found->regular) {
      throw fatal_error(
          path + " is not a regular file; `path: -` writes to standard output, and `discard` to nowhere");
    }
    if (!restored_ && found && found->size > 0) take_over(*found);
    if (state_.to_replace.path.empty())
      restored_ ? reopen() : open(path);
    else if (!settings_.shared)
      replace();
  }

  void process(const step_input& in, step_output& out) override {
    const bool writes = in.size() > 0 || in.ends();
    if (writes && !state_.to_replace.path.empty()) replace();
    if (writes && file_) follow_rotation();
    row_writer writer(settings_.format, settings_.escape_formulas, state_.text, !context_.rounds_numbers);
    text_.clear();
    if (in.rows) writer.append_rows(*detail::columns_or_table(*in.rows), text_, out.rejected);
    if (in.ends()) writer.append_end(text_);
    if (file_) {
      if (is_in_rotated_file_) finish_rotated_file();
      append(text_);
      if (file_->has_hole()) follow_rotation();
      if (in.ends()) file_->finish();
      state_.seal.complete |= in.ends();
    } else if (!text_.empty()) {
      files_.write_standard_output(text_);
    }
  }

  void save(state_writer& out) override {
    if (file_) {
      if (!state_.seal.complete) follow_rotation();
      state_.written = file_->sync();
      state_.seal.written = file_->print();
      state_.identity = file_->identity();
      if (const auto named = files_.inspect(settings_.path); named && named->identity == state_.identity)
        state_.modified_ns = named->modified_ns;
    }
    out.put_whole(0, to_saved_bytes(state_));
  }

  std::string output_seal() const override {
    return seal_bytes(settings_, is_unproven() ? sink_seal{} : state_.seal);
  }

  void prepare(const change& proposed) override { keep_header(proposed, context_.component, state_.text); }

 private:
  bool is_unproven() const { return state_.written.offset < state_.written.unproven_end; }

  void open(const std::string& path) {
    file_.emplace(files_, path, state_.written, output_file::rules{context_.edited, settings_.shared});
    is_in_rotated_file_ = path != settings_.path;
    opened_ns_ = files_.inspect(path).value_or(file_details{}).modified_ns;
    recent_ = recent_output(state_.written.offset);
  }

  void append(std::string_view bytes) {
    file_->append(bytes);
    if (may_rotate()) recent_.add(bytes);
  }

  /// Deals with a file that was there before the job. A crash may make this happen twice.
  void take_over(const file_details& found) {
    const auto existing = files_.open_to_write(settings_.path);
    if (settings_.existing == if_exists::append) return go_to_end(*existing);
    if (settings_.existing == if_exists::fail) {
      const auto inherited = inherited_seal(context_);
      // The discarded run saved nothing of its output, so this may be anyone's.
      if (inherited && inherited->written.size == 0 && !inherited->complete) {
        state_.written.unproven_end = found.size;
        return;
      }
      require_own_output(inherited, *existing, settings_.path);
    }
    state_.to_replace = {settings_.path, found.size, found.modified_ns};
  }

  void replace() {
    state_.to_replace.if_unchanged(files_, settings_.shared, [&] {
      const auto existing = files_.open_to_write(settings_.path);
      existing->truncate(0);
      existing->sync();
    });
    state_.to_replace = {};
    open(settings_.path);
  }

  /// Two writers could not agree on the step at which to change over, and an array would be left open.
  bool may_rotate() const { return !settings_.shared && settings_.format != file_format::json; }

  void reopen() {
    const std::string& path = settings_.path;
    const auto rotated = may_rotate() && !is_unproven() ? find_rotated() : std::nullopt;
    if (!rotated && starts_with(files_, path, state_.seal.written)) return open(path);
    if (!rotated || context_.edited) require_leave_to_begin_anew(context_, path, state_.written.offset);
    rotated && rotated->details.size > state_.written.offset ? open(rotated->path) : begin_next_file();
  }

  /// The file that was last saved, if it has been renamed, or copied and truncated.
  std::optional<found_file> find_rotated() {
    const std::string& path = settings_.path;
    const file_fingerprint& saved = state_.seal.written;
    const bool is_in_place = starts_with(files_, path, saved);
    if (const auto named = files_.inspect(path); is_in_place && named && named->identity == state_.identity)
      return std::nullopt;
    folder_listings folders(files_);
    std::optional<found_file> newest;
    for (const found_file& each : folders.relatives(path)) {
      // The text alone proves little: the job's input may start with the same.
      const bool is_same = each.details.identity == state_.identity;
      const bool may_be_copy = !is_in_place && folders.is_generation(each.path, path);
      if (each.path == path || each.details.modified_ns < state_.modified_ns || !(is_same || may_be_copy) ||
          !starts_with(files_, each.path, saved))
        continue;
      if (is_same) {
        // An editor keeps the old file as its backup.
        const auto whole = file_fingerprint::of(*files_.open_to_read(each.path), each.details.size);
        return whole && starts_with(files_, path, *whole) ? std::nullopt : std::optional(each);
      }
      if (!newest || each.details.modified_ns > newest->details.modified_ns) newest = each;
    }
    return newest;
  }

  void follow_rotation() {
    using fate = output_file::fate;
    const std::string& path = settings_.path;
    if (is_in_rotated_file_) {
      if (file_->has_caught_up()) begin_next_file();
      return;
    }
    if (!may_rotate()) return file_->require_intact("a shared sink or a JSON array is rotated with `roll`");
    const fate found = file_->check();
    if (found == fate::intact) return;
    if (found == fate::emptied) return go_on_after_truncation();
    const auto named = files_.inspect(path);
    if (found == fate::moved && (!named || named->size == 0)) {
      is_in_rotated_file_ = !file_->has_caught_up() && !is_unproven();
      if (!is_in_rotated_file_) begin_next_file();
      return;
    }
    if (found == fate::shortened || file_->size() == 0 || !starts_with(files_, path, file_->print()))
      return file_->require_intact("put it back, or move this one away and go on in a new one with --resume");
    // An editor has saved it.
    state_.written = file_->sync();
    open(path);
  }

  /// A replay's calls need not end where the first ones did. So if the rotated file ends between two records
  /// of `text_`, this leaves only the later ones. One that ends within a record was the last to be written.
  void finish_rotated_file() {
    const std::string_view known = std::string_view(text_).substr(0, file_->bytes_to_compare());
    const bool is_in_quotes =
        settings_.format == file_format::csv && std::ranges::count(known, state_.text.quoting.quote) % 2 != 0;
    if (known.size() == text_.size() || !known.ends_with(state_.text.line_end) || is_in_quotes) return;
    append(known);
    text_.erase(0, known.size());
    begin_next_file();
  }

  /// Begins the new file with the lines that neither it nor the copy has.
  void go_on_after_truncation() {
    const std::string& path = settings_.path;
    std::uint64_t safe = file_->size() - (file_->has_hole() ? text_.size() : 0);
    if (const auto copy = find_copy(); copy && copy->details.size < safe) {
      const auto opened = files_.open_to_read(copy->path);
      const auto start = file_fingerprint::of(*opened, file_fingerprint::end_bytes);
      if (copy->details.size < recent_.start() && start && start->head == state_.seal.written.head) {
        throw fatal_error(path + " was truncated, and lines that its copy " + copy->path +
                          " lacks are lost; rotate it by renaming, and go on without them with --resume");
      }
      safe = recent_.whole_lines_in(*opened).value_or(safe);
    }
    const std::string lacking(recent_.from(std::max(safe, recent_.start())));
    if (file_->has_hole()) files_.open_to_write(path)->truncate(0);
    begin_next_file(/*needs_header=*/safe > 0);
    append(lacking);
  }

  /// The newest that was made since the file was opened.
  std::optional<found_file> find_copy() {
    folder_listings folders(files_);
    std::optional<found_file> newest;
    for (const found_file& each : folders.relatives(settings_.path)) {
      if (without_packing(each.path) == each.path && folders.is_generation(each.path, settings_.path) &&
          each.details.modified_ns > (newest ? newest->details.modified_ns : opened_ns_))
        newest = each;
    }
    return newest;
  }

  void begin_next_file(bool needs_header = true) {
    if (file_) file_->sync();
    state_.written = {};
    state_.seal.written = {};
    open(settings_.path);
    state_.identity = file_->identity();
    if (!needs_header || !std::exchange(state_.text.begun, false) || settings_.format != file_format::csv)
      return;
    std::string header;
    row_writer(settings_.format, settings_.escape_formulas, state_.text).append_end(header);
    append(header);
  }

  void go_to_end(file& existing) {
    std::uint64_t size = existing.size();
    std::string bytes(2, '\0');
    bytes.resize(existing.read(0, bytes));
    if (!marked_encoding(bytes).empty() || (bytes.size() == 2 && std::ranges::count(bytes, '\0') == 1))
      throw fatal_error(settings_.path + " is in UTF-16, so UTF-8 cannot be appended to it");
    if (bytes == gzip_signature)
      throw fatal_error(settings_.path + " is compressed, so text cannot be appended to it");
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
    text_input input(files_, settings_.path, size, "");
    const input_sample sample = take_sample(input);
    // The last line may be cut inside a character.
    if (!is_utf8(sample.text.substr(0, sample.text.find_last_of("\r\n") + 1)))
      throw fatal_error(settings_.path + " is not in UTF-8, so UTF-8 cannot be appended to it");
    const input_hints hints{.name = settings_.path,
                            .format = file_format::csv,
                            .delimiter = settings_.delimiter,
                            .quoting = settings_.quoting,
                            .has_header = true};
    input_layout layout = detect_layout(sample, hints);
    if (layout.columns.empty()) return;
    if (layout.dialect.delimiter != ',') detect_column_types(sample, hints, layout);
    const bool crlf = sample.text.substr(0, layout.preamble_bytes).ends_with("\r\n");
    state_.text = {.begun = true,
                   .columns = layout.columns,
                   .delimiter = layout.dialect.delimiter,
                   .decimal_mark = layout.numbers.decimal_mark,
                   .line_end = crlf ? "\r\n" : std::string(1, layout.newline),
                   .quoting = layout.dialect.quoting};
  }

  sink_settings settings_;
  task_context context_;
  files& files_;
  bool restored_ = false;
  sink_state state_;
  std::optional<output_file> file_;  ///< Nothing for standard output, or while there is a file to replace.
  bool is_in_rotated_file_ = false;
  std::int64_t opened_ns_ = 0;
  recent_output recent_;
  std::string text_;
};

}  // namespace

std::unique_ptr<operation> write_one_file(sink_settings settings, const task_context& context) {
  return std::make_unique<file_writing>(std::move(settings), context);
}

}  // namespace meander
