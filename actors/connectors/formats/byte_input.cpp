#include "actors/connectors/formats/byte_input.hpp"

#include <algorithm>
#include <utility>

#include <meander/error.hpp>

namespace meander {
namespace {

class text_in_memory final : public file {
 public:
  explicit text_in_memory(std::string_view text) : text_(text) {}

  std::size_t read(std::uint64_t offset, std::span<char> into) override {
    return text_.copy(into.data(), into.size(), offset);
  }
  void write(std::uint64_t offset, std::string_view bytes) override {
    text_.replace(offset, bytes.size(), bytes);
  }
  std::uint64_t size() override { return text_.size(); }
  void truncate(std::uint64_t size) override { text_.resize(size); }
  void sync() override {}

 private:
  std::string text_;
};

}  // namespace

byte_input::byte_input(std::string_view text, bool whole)
    : byte_input({.opened = std::make_shared<text_in_memory>(text), .end = text.size(), .grows = !whole}) {}

byte_input::byte_input(file_extent extent) : extent_(std::move(extent)), file_offset_(extent_.start) {
  std::string start(std::min<std::uint64_t>(4, extent_.end - extent_.start), '\0');
  start.resize(extent_.opened->read(extent_.start, start));
  packing_known_ = start.size() >= gzip_signature.size() && !start.starts_with(gzip_signature);
  if (packing_known_) plain_start_ = start;
}

bool byte_input::seek(std::uint64_t offset) {
  if (offset > extent_.end - extent_.start) return false;
  file_offset_ = extent_.start + offset;
  return true;
}

bool byte_input::append(std::string& out, std::size_t wanted, std::chrono::milliseconds patience) {
  if (gzip_) return append_unpacked(out, wanted, patience);
  if (packing_known_) return append_stored(out, wanted, patience);

  if (!append_stored(undecided_, wanted, patience)) return false;
  packing_known_ = undecided_.size() >= gzip_signature.size() || stored_complete_;
  if (undecided_.starts_with(gzip_signature)) {
    gzip_ = std::make_unique<gzip_decoder>(extent_.path);
    gzip_->feed(std::exchange(undecided_, {}));
  } else if (packing_known_) {
    out += std::exchange(undecided_, {});
  }
  return true;
}

bool byte_input::append_unpacked(std::string& out, std::size_t wanted, std::chrono::milliseconds patience) {
  while (!gzip_->unpack(out, wanted)) {
    if (stored_complete_) {
      gzip_->finish();
      unpacked_all_ = true;
      break;
    }
    std::string packed;
    if (!append_stored(packed, wanted, patience)) return false;
    gzip_->feed(std::move(packed));
  }
  return true;
}

bool byte_input::append_stored(std::string& out, std::size_t wanted, std::chrono::milliseconds patience) {
  const std::size_t before = out.size();
  if (files_ != nullptr) {
    constexpr std::size_t pipe_capacity = 64 << 10;
    out.resize(before + pipe_capacity);
    const auto count = files_->read_standard_input(std::span(out).subspan(before), patience);
    out.resize(before + count.value_or(0));
    stored_complete_ = !count;
    return count != 0U;
  }
  const std::size_t size = std::min<std::uint64_t>(wanted, extent_.end - file_offset_);
  out.resize(before + size);
  if (extent_.opened->read(file_offset_, std::span(out).subspan(before)) < size) {
    throw fatal_error(extent_.path +
                      " became shorter while it was being read; put it back, or start over with --fresh");
  }
  file_offset_ += size;
  stored_complete_ = file_offset_ == extent_.end && !extent_.grows;
  return size > 0 || stored_complete_;
}

}  // namespace meander
