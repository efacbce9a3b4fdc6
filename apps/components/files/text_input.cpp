#include "text_input.hpp"

#include <algorithm>
#include <utility>

#include <meander/error.hpp>
#include <meander/operation.hpp>

namespace meander {

text_input::text_input(files& node_files, std::string path, std::uint64_t size)
    : files_(node_files),
      path_(std::move(path)),
      file_(node_files.open_to_read(path_)),
      file_size_(size),
      encoding_known_(true) {
  std::string start(2, '\0');
  start.resize(file_->read(0, start));
  utf16_ = detect_utf16(start);
}

void text_input::hash_block() {
  whole_blocks_checksum_ = stable_hash({buffer_.data() + hashed_, block_size}, whole_blocks_checksum_);
  hashed_ += block_size;
}

text_input::mark text_input::position() const {
  return {offset(), whole_blocks_checksum_,
          stable_hash({buffer_.data() + hashed_, cursor_ - hashed_}, whole_blocks_checksum_)};
}

bool text_input::append_raw(std::string& out, std::chrono::milliseconds patience) {
  const std::size_t before = out.size();
  if (!file_) {
    constexpr std::size_t pipe_capacity = 64 << 10;
    out.resize(before + pipe_capacity);
    const auto count = files_.read_standard_input(std::span(out).subspan(before), patience);
    out.resize(before + count.value_or(0));
    complete_ = !count;
    return count != 0U;
  }
  // Reading more at a time for a long record keeps down how often its start is scanned again.
  const std::uint64_t wanted = std::clamp<std::size_t>(ahead().size(), 128 << 10, 2 << 20);
  const std::size_t size = std::min(wanted, file_size_ - file_offset_);
  out.resize(before + size);
  if (file_->read(file_offset_, std::span(out).subspan(before)) < size) {
    throw fatal_error(path_ +
                      " became shorter while it was being read; put it back, or start over with --fresh");
  }
  file_offset_ += size;
  complete_ = file_offset_ == file_size_;
  return true;
}

bool text_input::more(std::chrono::milliseconds patience) {
  if (complete_) return false;
  buffer_.erase(0, hashed_);
  buffer_offset_ += hashed_;
  cursor_ -= std::exchange(hashed_, 0);
  if (encoding_known_ && !utf16_) return append_raw(buffer_, patience);

  if (!append_raw(undecoded_, patience)) return false;
  if (!encoding_known_) {
    if (undecoded_.size() < 2 && !complete_) return true;
    encoding_known_ = true;
    utf16_ = detect_utf16(undecoded_);
    if (!utf16_) {
      buffer_ = std::exchange(undecoded_, {});
      return true;
    }
  }
  undecoded_.erase(0, append_from_utf16(buffer_, undecoded_, *utf16_));
  if (complete_ && !undecoded_.empty()) buffer_ += '\xFF';  // Half a character.
  return true;
}

bool text_input::skip_to(const mark& target, bool verify_all) {
  if (!verify_all && !utf16_ && target.offset <= file_size_) {
    file_offset_ = buffer_offset_ = target.offset - target.offset % block_size;
    whole_blocks_checksum_ = target.whole_blocks_checksum;
  }
  while (offset() < target.offset && (!ahead().empty() || more())) {
    consume(std::min<std::uint64_t>(ahead().size(), target.offset - offset()));
  }
  return position() == target;
}

}  // namespace meander
