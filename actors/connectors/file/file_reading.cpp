#include "actors/connectors/file/file_reading.hpp"

#include <fmt/core.h>

#include <utility>

#include <meander/error.hpp>

#include "actors/connectors/saved_bytes.hpp"

namespace meander {
namespace {

struct source_position {
  static constexpr std::uint64_t version = 1;

  /// As of the very first start, so that a replay arrives at the same bytes even if the file was touched.
  std::uint64_t file_size = 0;
  std::int64_t modified_ns = 0;
  text_input::mark consumed;
  reading_state reading;

  void serialize(auto& archive) { archive(file_size, modified_ns, consumed, reading); }
};

}  // namespace

void file_reading::restore(std::string_view position) {
  auto saved = from_saved_bytes<source_position>(position);
  const auto now = files_.inspect(path_);
  if (!now || !now->regular) {
    throw fatal_error(
        path_ +
        " is missing, and the job has not finished reading it; put it back, or start over with --fresh");
  }
  if (now->size != saved.file_size && !edited_) {
    throw fatal_error(fmt::format(
        "{} has changed since the job began reading it: it had {} bytes and now has {}. Put it back, go on "
        "with --resume if only unread lines were changed, or start over with --fresh",
        path_, saved.file_size, now->size));
  }
  file_size_ = now->size;
  modified_ns_ = saved.modified_ns;
  // With nothing consumed no checksum vouches for the header, so it is read again.
  if (saved.consumed.offset == 0) return begin();

  text_input input = open();
  const bool touched = now->size != saved.file_size || now->modified_ns != saved.modified_ns;
  if (!input.skip_to(saved.consumed, touched || edited_)) {
    throw fatal_error(path_ +
                      " has changed in the part that the job has already read, so not even --resume can go "
                      "on; put it back, or start over with --fresh");
  }
  if (edited_) require_same_spelling(settings_, saved.reading.layout.columns);
  respell_header(settings_, {}, saved.reading.layout.columns);
  check_header(settings_, saved.reading.layout.columns);
  apply_declared_types(settings_.hints, saved.reading.layout);
  reader_.emplace(record_reader(std::move(input), std::move(saved.reading), settings_.hints, settings_.time));
}

void file_reading::start() {
  if (reader_) return;
  const file_details details = inspect_input(files_, path_);
  file_size_ = details.size;
  modified_ns_ = details.modified_ns;
  begin();
}

std::string file_reading::position() const {
  return to_saved_bytes(
      source_position{file_size_, modified_ns_, reader_.value().position(), reader_.value().state()});
}

text_input file_reading::open() const {
  text_input input(files_, path_, file_size_, settings_.hints.encoding);
  if (settings_.hints.is_scan) input.drop_checksums();
  return input;
}

void file_reading::begin() {
  text_input input = open();
  reading_state state{.layout = study(take_sample(input), settings_, earlier_)};
  reader_.emplace(record_reader(std::move(input), std::move(state), settings_.hints, settings_.time));
}

std::unique_ptr<source_operation> read_one_file(source_settings settings, const task_context& context) {
  std::string path = settings.pattern.path();
  return std::make_unique<file_reading>(std::move(path), std::move(settings), context);
}

}  // namespace meander
