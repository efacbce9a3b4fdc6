// Reads the files that match a pattern one after another, in name order. A position is logged with every
// step, so it names the range of files that is left and does not list them.

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <utility>

#include <meander/error.hpp>

#include "actors/connectors/file/file_reading.hpp"
#include "actors/connectors/saved_bytes.hpp"

namespace meander {
namespace {

struct glob_position {
  static constexpr std::uint64_t version = 1;

  /// The files from `first` to `last` are not finished.
  std::string first;
  std::string last;
  std::uint64_t files_left = 0;
  /// Empty until the first of them has been opened.
  std::string within_first;
  std::uint64_t counted = 0;
  settled_types types;

  void serialize(auto& archive) { archive(first, last, files_left, within_first, counted, types); }
};

class glob_reading final : public source_operation {
 public:
  glob_reading(source_settings settings, task_context context)
      : settings_(std::move(settings)), context_(std::move(context)) {}

  void restore(std::string_view position) override {
    auto saved = from_saved_bytes<glob_position>(position);
    counted_ = saved.counted;
    types_ = std::move(saved.types);
    for (found_file& each : settings_.pattern.find(*context_.files)) {
      if (!in_name_order(each.path, saved.first) && !in_name_order(saved.last, each.path))
        left_.push_back(std::move(each.path));
    }
    if (!saved.within_first.empty()) {
      if (left_.empty() || left_.front() != saved.first) left_.push_front(saved.first);
      open_first().restore(saved.within_first);
    } else if (context_.edited) {
      require_same_spelling(settings_, types_.columns());
    }
    if (left_.size() != saved.files_left && !context_.edited) {
      throw fatal_error(
          fmt::format("the job had {} files left to read, from {} to {}, and there are now {}. Put them back "
                      "as they were, go on with these with --resume, or start over with --fresh",
                      saved.files_left, saved.first, saved.last, left_.size()));
    }
    restored_ = true;
  }

  void start() override {
    if (restored_) return;
    for (found_file& each : find_inputs(*context_.files, settings_.pattern))
      left_.push_back(std::move(each.path));
  }

  void read(std::size_t limit, source_output& out) override {
    if (!left_.empty()) read_first(limit, out);
    out.finished = left_.empty();
  }

  std::string position() const override {
    if (left_.empty()) return to_saved_bytes(glob_position{.counted = counted_});
    return to_saved_bytes(glob_position{left_.front(), left_.back(), left_.size(),
                                        reading_ ? reading_->position() : "", counted_, types_});
  }

 private:
  file_reading& open_first() {
    return reading_.emplace(left_.front(), settings_.for_file(left_.front()), context_, types_);
  }

  void read_first(std::size_t limit, source_output& out) {
    file_reading& reading = reading_ ? *reading_ : open_first();
    reading.start();
    reading.read(limit, out);
    count_places(out, settings_.pattern.short_name(left_.front()), counted_);
    if (!out.finished) return;
    types_.learn(reading.layout());
    reading_.reset();
    left_.pop_front();
  }

  source_settings settings_;
  task_context context_;
  bool restored_ = false;
  std::deque<std::string> left_;
  std::optional<file_reading> reading_;
  std::uint64_t counted_ = 0;
  settled_types types_;
};

}  // namespace

std::unique_ptr<source_operation> read_matching_files(source_settings settings, const task_context& context) {
  return std::make_unique<glob_reading>(std::move(settings), context);
}

}  // namespace meander
