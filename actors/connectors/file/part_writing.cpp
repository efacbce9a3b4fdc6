// A sink that rolls: it writes numbered parts, each a whole file of its format. Where a part ends depends on
// the records and the steps' clock alone, so a replay arrives at the same parts and compares them.

#include <algorithm>
#include <charconv>
#include <functional>
#include <map>
#include <utility>

#include <meander/detail/columns.hpp>
#include <meander/detail/part_names.hpp>
#include <meander/error.hpp>

#include "actors/connectors/file/file_pattern.hpp"
#include "actors/connectors/file/output_file.hpp"
#include "actors/connectors/file/sink_settings.hpp"
#include "actors/connectors/saved_bytes.hpp"

namespace meander {
namespace {

struct parts_state {
  static constexpr std::uint64_t version = 2;

  /// The latest part, from 1. The next one is begun by its first record.
  std::uint64_t part = 0;
  bool is_open = false;
  timestamp opened_at = 0;
  output_file::progress written;
  writing_state text;
  sink_seal seal;
  std::vector<earlier_file> to_replace;

  void serialize(auto& archive) {
    archive(part, is_open, opened_at, written, text, seal);
    if (archive.version >= 2) archive(to_replace);
  }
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

  void restore(key_group /*group*/, std::string_view segment) override {
    state_ = from_saved_bytes<parts_state>(segment);
    restored_ = true;
    if (state_.is_open) return;
    if (!settings_.columns.empty()) state_.text.columns = settings_.columns;
    state_.text.delimiter = settings_.blank_text().delimiter;
    state_.text.quoting = settings_.blank_text().quoting;
  }

  void start() override {
    if (!restored_) take_over(existing_parts());
    if (state_.is_open) reopen_part();
    for (const std::uint64_t part :
         restored_&& context_.edited ? existing_parts() : std::vector<std::uint64_t>()) {
      if (const auto found = files_.inspect(path_of(part)))
        stale_parts_[part] = {path_of(part), found->size, found->modified_ns};
    }
    if (settings_.shared) return;
    remove_earlier_parts();
    remove_stale_parts();
  }

  void process(const step_input& in, step_output& out) override {
    row_writer writer(settings_.format, settings_.escape_formulas, state_.text, !context_.rounds_numbers);
    if (in.size() > 0 || in.ends()) remove_earlier_parts();
    require_open_part();
    if (in.clock >= next_clock_timer()) close_part(writer);
    const auto rows = in.rows ? detail::columns_or_table(*in.rows) : nullptr;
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
      remove_stale_parts();
    }
    if (file_) file_->append(text_);
    if (file_ && file_->was_cut()) remove_stale_parts();
    text_.clear();
  }

  void save(state_writer& out) override {
    require_open_part();
    if (file_) {
      state_.written = file_->sync();
      state_.seal = {state_.part, file_->print()};
    }
    out.put_whole(0, to_saved_bytes(state_));
  }

  std::string output_seal() const override { return seal_bytes(settings_, state_.seal); }

  timestamp next_clock_timer() const override {
    if (!state_.is_open || !rule_.every) return end_of_time;
    return (state_.opened_at / rule_.every->count() + 1) * rule_.every->count();
  }

  void prepare(const change& proposed) override { keep_header(proposed, context_.component, state_.text); }

 private:
  std::string path_of(std::uint64_t part) const { return detail::part_path(settings_.path, part); }

  output_file::rules rules() const { return {context_.edited, settings_.shared}; }

  void reopen_part() {
    const std::string path = path_of(state_.part);
    if (starts_with(files_, path, state_.seal.written)) {
      file_.emplace(files_, path, state_.written, rules());
      return;
    }
    require_leave_to_begin_anew(context_, path, state_.written.offset);
    state_.is_open = state_.text.begun = false;
  }

  void require_open_part() {
    if (!file_) return;
    file_->require_intact(
        "only closed parts may be taken away. Put it back, or go on with the next part with --resume");
  }

  void open_part(timestamp clock) {
    file_.emplace(files_, path_of(++state_.part), output_file::progress{}, rules());
    state_.is_open = true;
    state_.opened_at = clock;
  }

  void close_part(row_writer& writer) {
    if (!file_) return;
    writer.append_end(text_);
    file_->append(text_);
    file_->finish();
    file_->sync();
    if (file_->has_hole()) require_open_part();
    if (file_->was_cut()) remove_stale_parts();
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

  /// An edited job may fill fewer parts, and what it does fill it writes again. A shared sink waits until its
  /// output differs or ends, since till then the later parts may be a successor's.
  void remove_stale_parts() {
    for (const auto& [part, stale] : std::exchange(stale_parts_, {})) {
      if (part > state_.part) remove(stale);
    }
  }

  void remove(const earlier_file& part) {
    part.if_unchanged(files_, settings_.shared, [&] { files_.remove(part.path); });
  }

  void remove_earlier_parts() {
    for (const earlier_file& each : std::exchange(state_.to_replace, {})) remove(each);
  }

  /// Deals with parts that were there before the job. A crash may make this happen twice.
  void take_over(const std::vector<std::uint64_t>& parts) {
    if (parts.empty()) return;
    if (settings_.existing == if_exists::append) {
      state_.part = parts.front();
      return;
    }
    const auto inherited = inherited_seal(context_);
    std::int64_t sealed_ns = INT64_MAX;
    for (const std::uint64_t part : parts) {
      const std::string path = path_of(part);
      const file_details found = files_.inspect(path).value_or(file_details{});
      state_.to_replace.push_back({path, found.size, found.modified_ns});
      if (settings_.existing != if_exists::fail) continue;
      // The seal vouches for its part, and for those that were last written before that one.
      const bool is_sealed = inherited && part == inherited->part;
      if (is_sealed) sealed_ns = found.modified_ns;
      if (is_sealed || !inherited || part > inherited->part || found.modified_ns > sealed_ns)
        require_own_output(is_sealed ? inherited : std::nullopt, *files_.open_to_read(path), path);
    }
  }

  sink_settings settings_;
  roll_rule rule_;
  task_context context_;
  files& files_;
  bool restored_ = false;
  /// By their numbers, as they were when the task started.
  std::map<std::uint64_t, earlier_file, std::greater<>> stale_parts_;
  parts_state state_;
  std::optional<output_file> file_;  ///< The open part.
  std::string text_;                 ///< What the step has yet to write to it.
};

}  // namespace

std::unique_ptr<operation> write_parts(sink_settings settings, const task_context& context) {
  return std::make_unique<part_writing>(std::move(settings), context);
}

}  // namespace meander
