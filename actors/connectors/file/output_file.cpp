#include "actors/connectors/file/output_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include <meander/error.hpp>

#include "actors/engine/text/text_encoding.hpp"

namespace meander {
namespace {

bool looks_like_output(std::string_view bytes) {
  // The window may start and end inside a character.
  constexpr std::size_t most_continuation_bytes = 3;
  const auto is_control = [](unsigned char c) { return c < ' ' && c != '\n' && c != '\r' && c != '\t'; };
  if (std::ranges::any_of(bytes, is_control)) return false;
  for (std::size_t i = 0; i < most_continuation_bytes && !bytes.empty() && (bytes[0] & 0xC0) == 0x80; ++i)
    bytes.remove_prefix(1);
  return valid_utf8_size(bytes) + most_continuation_bytes >= bytes.size();
}

}  // namespace

output_file::output_file(files& node_files, std::string path, progress start, rules given)
    : files_(node_files),
      path_(std::move(path)),
      file_(files_.open_to_write(path_)),
      identity_(files_.inspect(path_).value_or(file_details{}).identity),
      now_(start),
      rules_(given),
      earlier_end_(file_->size()) {
  now_.unproven_end = std::min(now_.unproven_end, earlier_end_);
  const std::uint64_t stale_end = std::exchange(now_.stale_end, 0);
  if (stale_end > now_.offset && earlier_end_ > now_.offset) cut();
}

void output_file::append(std::string_view bytes) {
  if (bytes.empty()) return;
  synced_ = false;
  const std::uint64_t start = now_.offset;
  // As in earlier_file::if_unchanged(): a successor may have mended the difference meanwhile.
  std::shared_ptr<void> lock;
  if (rules_.shared && !has_caught_up() &&
      matching_size(bytes) < std::min<std::uint64_t>(bytes.size(), earlier_end_ - now_.offset)) {
    lock = files_.lock(path_);
    earlier_end_ = file_->size();
  }
  if (!has_caught_up()) {
    const std::size_t same = matching_size(bytes);
    now_.offset += same;
    bytes.remove_prefix(same);
    if (bytes.empty()) return;
    if (!has_caught_up()) give_up_rest();
  }
  file_->write(now_.offset, bytes);
  // No record's text ends with a zero.
  if (char last = 0; start > 0 && file_->read(start - 1, {&last, 1}) == 1 && last == 0) has_hole_ = true;
  now_.offset += bytes.size();
}

void output_file::finish() {
  if (file_->size() > now_.offset) give_up_rest();
}

output_file::progress output_file::sync() {
  // An edited job may never write that much again.
  if (rules_.may_differ && !rules_.shared && !has_caught_up() && now_.offset >= now_.unproven_end) cut();
  if (!synced_) file_->sync();
  synced_ = true;
  return now_;
}

output_file::fate output_file::check() {
  const std::uint64_t size = file_->size();
  if (has_hole_ || (size == 0 && now_.offset > 0)) return fate::emptied;
  if (size < now_.offset) return fate::shortened;
  if (const auto named = files_.inspect(path_); !named || named->identity != identity_) return fate::moved;
  if (rules_.shared) return fate::intact;
  if (size > std::max(earlier_end_, now_.offset)) rules_.may_differ = false;
  earlier_end_ = size;
  now_.unproven_end = std::min(now_.unproven_end, size);
  return fate::intact;
}

void output_file::require_intact(std::string_view advice) {
  const fate found = check();
  if (found == fate::intact) return;
  throw fatal_error(fmt::format("{} was {} while the job was writing it; {}", path_,
                                found == fate::moved ? "renamed, replaced or removed" : "truncated", advice));
}

std::size_t output_file::matching_size(std::string_view bytes) {
  std::string earlier(std::min<std::uint64_t>(bytes.size(), earlier_end_ - now_.offset), '\0');
  earlier.resize(file_->read(now_.offset, earlier));
  return static_cast<std::size_t>(std::ranges::mismatch(earlier, bytes).in1 - earlier.begin());
}

void output_file::give_up_rest() {
  if (now_.offset < now_.unproven_end) {
    throw fatal_error(path_ +
                      " already exists, and is not what this job writes; move it away, or set `if_exists` to "
                      "`replace` or `append` and start over with --fresh");
  }
  if (!rules_.may_differ && !rest_is_torn()) {
    throw fatal_error(fmt::format(
        "{}: the replay differs from what was written before, at byte {}. Either the file was changed, or a "
        "component is not repeatable. Replace the rest of the file with --resume, or start over with --fresh",
        path_, now_.offset));
  }
  cut();
}

void output_file::cut() {
  file_->truncate(now_.offset);
  earlier_end_ = now_.offset;
  synced_ = false;
  was_cut_ = true;
}

/// A crash leaves half a line; a power cut may also leave zeros or whatever the disk held before. Only
/// clean text that goes on to the end of its line can be something that a reader has already used.
bool output_file::rest_is_torn() {
  std::string window;
  for (std::uint64_t at = now_.offset;; at += window.size()) {
    window.resize(4096);
    window.resize(file_->read(at, window));
    if (window.empty() || !looks_like_output(window)) return true;
    if (window.find('\n') != std::string::npos) return false;
  }
}

}  // namespace meander
