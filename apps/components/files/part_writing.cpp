// A sink that rolls: it writes numbered parts, each a whole file of its format. Where a part ends depends on
// the records and the steps' clock alone, so a replay arrives at the same parts and compares them.

#include <algorithm>
#include <charconv>
#include <functional>
#include <utility>

#include <meander/error.hpp>

#include "file_pattern.hpp"
#include "output_file.hpp"
#include "saved_bytes.hpp"
#include "sink_settings.hpp"

namespace meander {
namespace {

struct parts_state {
  static constexpr std::uint64_t version = 1;

  /// The latest part, from 1. The next one is begun by its first record.
  std::uint64_t part = 0;
  bool is_open = false;
  timestamp opened_at = 0;
  output_file::progress written;
  writing_state text;
  sink_seal seal;

  void serialize(auto& archive) { archive(part, is_open, opened_at, written, text, seal); }
};

class part_writing final : public operation {
 public:
  part_writing(sink_settings settings, task_context context)
      : settings_(std::move(settings)),
        rule_(settings_.roll.value()),
        context_(std::move(context)),
        files_(*context_.files) {
    state_.text = settings_.blank_text();
  }

  void restore(key_group /*group*/, std::string_view piece) override {
    state_ = from_saved_bytes<parts_state>(piece);
    restored_ = true;
    if (state_.is_open) return;
    if (!settings_.columns.empty()) state_.text.columns = settings_.columns;
    state_.text.delimiter = settings_.blank_text().delimiter;
  }

  void start() override {
    if (!restored_) return take_over(existing_parts());
    if (state_.is_open)
      file_.emplace(reopen_output(files_, path_of(state_.part)), path_of(state_.part), state_.written,
                    context_.edited);
    // An edited job may fill fewer parts, and what it does fill it writes again.
    if (context_.edited) remove_parts_after(state_.part);
  }

  void process(const step_input& in, step_output& out) override {
    row_writer writer(settings_.format, settings_.escape_formulas, state_.text);
    if (in.clock >= next_clock_timer()) close_part(writer);
    const auto rows = in.rows ? in.rows->to_table() : nullptr;
    for (std::size_t row = 0; row < in.size(); ++row) {
      const std::size_t before = text_.size();
      writer.append_row(*rows, row, text_, out.rejected);
      if (text_.size() == before) continue;
      if (file_ && rule_.bytes && file_->size() + text_.size() + writer.end_size() > *rule_.bytes) {
        text_.resize(before);
        close_part(writer);
        writer.append_row(*rows, row, text_, out.rejected);
      }
      if (!file_) open_part(in.clock);
    }
    if (in.ends() && state_.part == 0) open_part(in.clock);
    if (in.ends()) {
      close_part(writer);
      state_.seal.is_last_part = true;
    }
    if (file_) file_->append(text_);
    text_.clear();
  }

  void save(state_writer& out) override {
    if (file_) {
      state_.written = file_->sync();
      state_.seal = {state_.part, file_->print()};
    }
    out.put_whole(0, to_saved_bytes(state_));
  }

  std::string output_seal() const override { return to_saved_bytes(state_.seal); }

  timestamp next_clock_timer() const override {
    if (!state_.is_open || !rule_.every) return end_of_time;
    return (state_.opened_at / rule_.every->count() + 1) * rule_.every->count();
  }

  void prepare(const change& proposed) override { keep_header(proposed, context_.component, state_.text); }

 private:
  std::string path_of(std::uint64_t part) const { return part_path(settings_.path, part); }

  void open_part(timestamp clock) {
    const std::string path = path_of(++state_.part);
    file_.emplace(files_.open_to_write(path), path, output_file::progress{}, context_.edited);
    state_.is_open = true;
    state_.opened_at = clock;
  }

  void close_part(row_writer& writer) {
    if (!file_) return;
    writer.append_end(text_);
    file_->append(text_);
    file_->finish();
    file_->sync();
    state_.seal = {state_.part, file_->print(), true};
    file_.reset();
    text_.clear();
    state_.is_open = state_.text.begun = false;
  }

  /// Their numbers, the highest first.
  std::vector<std::uint64_t> existing_parts() const {
    std::vector<std::uint64_t> parts;
    const std::size_t number_at = name_part(path_of(0)).rfind("-000000") + 1;
    for (const std::string& name : names_in(files_, folder_part(settings_.path))) {
      std::uint64_t part = 0;
      std::from_chars(name.data() + std::min(number_at, name.size()), name.data() + name.size(), part);
      if (part > 0 && name == name_part(path_of(part))) parts.push_back(part);
    }
    std::ranges::sort(parts, std::greater{});
    return parts;
  }

  void remove_parts_after(std::uint64_t last_kept) {
    for (const std::uint64_t part : existing_parts()) {
      if (part > last_kept) files_.remove(path_of(part));
    }
  }

  /// Deals with parts that were there before the job. A crash may make this happen twice.
  void take_over(const std::vector<std::uint64_t>& parts) {
    if (parts.empty()) return;
    if (settings_.existing == if_exists::append) {
      state_.part = parts.front();
      return;
    }
    const auto inherited = inherited_seal(context_);
    for (const std::uint64_t part : parts) {
      if (settings_.existing != if_exists::fail) break;
      const bool unsealed = !inherited || (inherited->is_last_part && part > inherited->part);
      if (unsealed || part == inherited->part)
        require_own_output(unsealed ? std::nullopt : inherited, *files_.open_to_read(path_of(part)),
                           path_of(part));
    }
    remove_parts_after(0);
  }

  sink_settings settings_;
  roll_rule rule_;
  task_context context_;
  files& files_;
  bool restored_ = false;
  parts_state state_;
  std::optional<output_file> file_;  ///< The open part.
  std::string text_;                 ///< What the step has yet to write to it.
};

}  // namespace

std::unique_ptr<operation> write_parts(sink_settings settings, const task_context& context) {
  return std::make_unique<part_writing>(std::move(settings), context);
}

}  // namespace meander
