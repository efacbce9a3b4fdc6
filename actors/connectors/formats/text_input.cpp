#include "actors/connectors/formats/text_input.hpp"

#include <algorithm>
#include <utility>

#include <meander/error.hpp>
#include <meander/operation.hpp>

namespace meander {

void require_no_zeros(std::string_view start, const std::string& name) {
  if (start.substr(0, 16).find('\0') == std::string_view::npos) return;
  throw fatal_error(name + " has zero bytes; if it is text, name its encoding, as in `encoding: utf-16le`");
}

text_input::text_input(byte_input bytes, std::string encoding)
    : bytes_(std::move(bytes)), encoding_(std::move(encoding)) {
  if (!bytes_.plain_start().empty()) choose_decoder(bytes_.plain_start());
}

void text_input::choose_decoder(std::string_view start) {
  encoding_known_ = true;
  if (std::string marked = marked_encoding(start); !marked.empty()) encoding_ = std::move(marked);
  if (encoding_.empty() || encoding_ == "UTF-8") return;
  text_decoder decoder(encoding_);
  (decoder.is_extended_ascii() ? record_decoder_ : stream_decoder_).emplace(std::move(decoder));
}

void text_input::hash_block() {
  if (has_checksums_)
    whole_blocks_checksum_ = stable_hash({buffer_.data() + hashed_, block_size}, whole_blocks_checksum_);
  hashed_ += block_size;
}

text_input::mark text_input::position() const {
  return {offset(), whole_blocks_checksum_,
          stable_hash({buffer_.data() + hashed_, cursor_ - hashed_}, whole_blocks_checksum_)};
}

bool text_input::more(std::chrono::milliseconds patience) {
  if (prefetch_error_) std::rethrow_exception(prefetch_error_);
  // Reading more at a time for a long record keeps down how often its start is scanned again.
  return extend(std::clamp<std::size_t>(ahead().size(), 128 << 10, most_read), patience);
}

bool text_input::extend(std::size_t wanted, std::chrono::milliseconds patience) {
  if (complete() || is_piece_) return false;
  buffer_.erase(0, hashed_);
  buffer_offset_ += hashed_;
  cursor_ -= std::exchange(hashed_, 0);
  if (buffer_.capacity() > 8 * most_read && buffer_.size() < most_read / 4) buffer_.shrink_to_fit();
  if (encoding_known_ && !stream_decoder_) return bytes_.append(buffer_, wanted, patience);

  if (!bytes_.append(undecoded_, wanted, patience)) return false;
  if (!encoding_known_) {
    if (is_part_of_mark(undecoded_) && !complete()) return true;
    choose_decoder(undecoded_);
  }
  if (stream_decoder_)
    undecoded_.erase(0, stream_decoder_->append(buffer_, undecoded_, complete()));
  else
    buffer_ = std::exchange(undecoded_, {});
  return true;
}

bool text_input::skip_to(const mark& target, bool verify_all) {
  const std::uint64_t block_start = target.offset - target.offset % block_size;
  if (!(verify_all && has_checksums_) && encoding_known_ && !stream_decoder_ && bytes_.seek(block_start)) {
    buffer_offset_ = block_start;
    whole_blocks_checksum_ = target.whole_blocks_checksum;
  }
  std::string start = stream_decoder_ ? "" : bytes_.plain_start();
  while (offset() < target.offset && (!ahead().empty() || more())) {
    if (offset() == 0) start = ahead().substr(0, 2);
    consume(std::min<std::uint64_t>(ahead().size(), target.offset - offset()));
  }
  if (has_checksums_ ? position() == target : offset() == target.offset) return true;
  // Version 0.1.0 read UTF-16 without a byte-order mark. Such a file must not pass for a changed one.
  if (std::ranges::count(start.substr(0, 2), '\0') == 1) require_no_zeros(start, bytes_.path());
  return false;
}

bool text_input::prefetch() {
  // So little, since split_off() copies what lies beyond the piece.
  constexpr std::size_t wanted = 64 << 10;
  const std::size_t held = ahead().size();
  try {
    return !prefetch_error_ && extend(wanted, {});
  } catch (...) {
    prefetch_error_ = std::current_exception();
    buffer_.resize(cursor_ + held);
    return false;
  }
}

text_input text_input::split_off(const mark& from) {
  // A few sizes of buffer, so that the allocator can use each again.
  constexpr std::size_t granule = 256 << 10;
  std::string text;
  text.reserve(((offset() - from.offset) / granule + 2) * granule - 1);
  if (ahead().size() > granule) {
    // As after a sample, whose large buffer each piece would otherwise keep or copy.
    text.assign(buffer_, 0, cursor_);
    buffer_.erase(0, hashed_);
  } else {
    text.assign(buffer_, hashed_);
    buffer_.resize(cursor_);
    buffer_.swap(text);
  }
  text_input piece = piece_of(std::move(text));
  piece.buffer_offset_ = buffer_offset_;
  piece.cursor_ = from.offset - buffer_offset_;
  buffer_offset_ += hashed_;
  cursor_ -= std::exchange(hashed_, 0);
  return piece;
}

void text_input::take_back(const text_input& piece, const mark& to) {
  buffer_.insert(0, piece.buffer_, 0, buffer_offset_ - piece.buffer_offset_);
  buffer_offset_ = piece.buffer_offset_;
  cursor_ = to.offset - buffer_offset_;
  hashed_ = cursor_ - cursor_ % block_size;
  whole_blocks_checksum_ = to.whole_blocks_checksum;
}

text_input text_input::piece_of(std::string text) const {
  text_input piece(byte_input("", /*whole=*/false), encoding_);
  if (record_decoder_) piece.record_decoder_.emplace(encoding_);
  piece.is_piece_ = true;
  piece.has_checksums_ = false;
  piece.buffer_ = std::move(text);
  piece.buffer_offset_ = block_size;
  return piece;
}

}  // namespace meander
