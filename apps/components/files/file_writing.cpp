// A sink that writes one file, or standard output.

#include <utility>

#include <meander/error.hpp>

#include "input_layout.hpp"
#include "output_file.hpp"
#include "saved_bytes.hpp"
#include "sink_settings.hpp"

namespace meander {
namespace {

struct sink_state {
  static constexpr std::uint64_t version = 1;

  output_file::progress written;
  writing_state text;
  sink_seal seal;

  void serialize(auto& archive) { archive(written, text, seal); }
};

class file_writing final : public operation {
 public:
  file_writing(sink_settings settings, const task_context& context)
      : settings_(std::move(settings)),
        name_(context.component),
        files_(*context.files),
        inherited_(inherited_seal(context)),
        edited_(context.edited) {
    state_.text = settings_.blank_text();
  }

  void restore(key_group /*group*/, std::string_view piece) override {
    state_ = from_saved_bytes<sink_state>(piece);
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
    auto opened = restored_ ? reopen_output(files_, path) : files_.open_to_write(path);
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
      state_.seal.complete |= in.ends();
    } else if (!text_.empty()) {
      files_.write_standard_output(text_);
    }
  }

  void save(state_writer& out) override {
    if (file_) {
      state_.written = file_->sync();
      state_.seal.written = file_->print();
    }
    out.put_whole(0, to_saved_bytes(state_));
  }

  std::string output_seal() const override { return to_saved_bytes(state_.seal); }

  void prepare(const change& proposed) override { keep_header(proposed, name_, state_.text); }

 private:
  /// Deals with a file that was there before the job. A crash may make this happen twice.
  void take_over(file& existing) {
    if (settings_.existing == if_exists::append) return go_to_end(existing);
    if (settings_.existing == if_exists::fail) require_own_output(inherited_, existing, settings_.path);
    existing.truncate(0);
  }

  void go_to_end(file& existing) {
    std::uint64_t size = existing.size();
    std::string bytes(2, '\0');
    bytes.resize(existing.read(0, bytes));
    if (detect_utf16(bytes))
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
  std::optional<sink_seal> inherited_;
  bool edited_;
  bool restored_ = false;
  sink_state state_;
  std::optional<output_file> file_;  ///< Nothing for standard output.
  std::string text_;
};

}  // namespace

std::unique_ptr<operation> write_one_file(sink_settings settings, const task_context& context) {
  return std::make_unique<file_writing>(std::move(settings), context);
}

}  // namespace meander
