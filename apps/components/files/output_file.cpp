#include "output_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include <meander/error.hpp>

#include "text_encoding.hpp"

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

output_file::output_file(std::unique_ptr<file> opened, std::string path, progress start, bool may_differ)
    : file_(std::move(opened)),
      path_(std::move(path)),
      now_(start),
      may_differ_(may_differ),
      earlier_end_(file_->size()) {
  if (earlier_end_ >= now_.offset) return;
  throw fatal_error(
      fmt::format("{} has {} bytes, but the job had written {}; put the file back, or remove it and start "
                  "over with --fresh",
                  path_, earlier_end_, now_.offset));
}

void output_file::append(std::string_view bytes) {
  if (bytes.empty()) return;
  synced_ = false;
  if (now_.offset < earlier_end_ && now_.offset >= now_.stale_end) {
    const std::size_t same = matching_size(bytes);
    now_.offset += same;
    bytes.remove_prefix(same);
    if (bytes.empty()) return;
    if (now_.offset < earlier_end_) give_up_rest();
  }
  file_->write(now_.offset, bytes);
  now_.offset += bytes.size();
}

void output_file::finish() {
  if (file_->size() <= now_.offset) return;
  if (now_.offset >= now_.stale_end) give_up_rest();
  file_->truncate(now_.offset);
  synced_ = false;
}

output_file::progress output_file::sync() {
  if (!synced_) file_->sync();
  synced_ = true;
  return now_;
}

std::size_t output_file::matching_size(std::string_view bytes) {
  std::string earlier(std::min<std::uint64_t>(bytes.size(), earlier_end_ - now_.offset), '\0');
  earlier.resize(file_->read(now_.offset, earlier));
  return static_cast<std::size_t>(std::ranges::mismatch(earlier, bytes).in1 - earlier.begin());
}

void output_file::give_up_rest() {
  if (!may_differ_ && !rest_is_torn()) {
    throw fatal_error(fmt::format(
        "{}: the replay differs from what was written before, at byte {}. Either the file was changed, or a "
        "component is not repeatable. Replace the rest of the file with --resume, or start over with --fresh",
        path_, now_.offset));
  }
  now_.stale_end = earlier_end_;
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
