#include "text_input.hpp"

#include <algorithm>
#include <utility>

#include <meander/operation.hpp>

namespace meander {

text_input::text_input(byte_input bytes)
    : bytes_(std::move(bytes)),
      encoding_known_(!bytes_.plain_start().empty()),
      utf16_(detect_utf16(bytes_.plain_start())) {}

void text_input::hash_block() {
  whole_blocks_checksum_ = stable_hash({buffer_.data() + hashed_, block_size}, whole_blocks_checksum_);
  hashed_ += block_size;
}

text_input::mark text_input::position() const {
  return {offset(), whole_blocks_checksum_,
          stable_hash({buffer_.data() + hashed_, cursor_ - hashed_}, whole_blocks_checksum_)};
}

bool text_input::more(std::chrono::milliseconds patience) {
  if (complete()) return false;
  buffer_.erase(0, hashed_);
  buffer_offset_ += hashed_;
  cursor_ -= std::exchange(hashed_, 0);
  if (buffer_.capacity() > 8 * most_read && buffer_.size() < most_read / 4) buffer_.shrink_to_fit();
  // Reading more at a time for a long record keeps down how often its start is scanned again.
  const std::size_t wanted = std::clamp<std::size_t>(ahead().size(), 128 << 10, most_read);
  if (encoding_known_ && !utf16_) return bytes_.append(buffer_, wanted, patience);

  if (!bytes_.append(undecoded_, wanted, patience)) return false;
  if (!encoding_known_) {
    if (undecoded_.size() < 2 && !complete()) return true;
    encoding_known_ = true;
    utf16_ = detect_utf16(undecoded_);
    if (!utf16_) {
      buffer_ = std::exchange(undecoded_, {});
      return true;
    }
  }
  undecoded_.erase(0, append_from_utf16(buffer_, undecoded_, *utf16_));
  if (complete() && !undecoded_.empty()) buffer_ += '\xFF';  // Half a character.
  return true;
}

bool text_input::skip_to(const mark& target, bool verify_all) {
  const std::uint64_t block_start = target.offset - target.offset % block_size;
  if (!verify_all && encoding_known_ && !utf16_ && bytes_.seek(block_start)) {
    buffer_offset_ = block_start;
    whole_blocks_checksum_ = target.whole_blocks_checksum;
  }
  while (offset() < target.offset && (!ahead().empty() || more())) {
    consume(std::min<std::uint64_t>(ahead().size(), target.offset - offset()));
  }
  return position() == target;
}

}  // namespace meander
