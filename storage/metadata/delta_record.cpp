#include "storage/metadata/delta_record.hpp"

#include <zstd.h>

#include <memory>

#include "storage/base/checksum.hpp"
#include "storage/base/codec.hpp"
#include "storage/kv/stored_form.hpp"

namespace meander {
namespace {

/// The whole value is written anew once its differences have cost this many times as much.
constexpr std::size_t deltas_per_whole = 8;

struct stored_delta {
  /// Of the whole value that it applies to. It is void once that has been replaced.
  std::uint64_t base_checksum = 0;
  /// A Zstandard frame, with the whole value as its prefix.
  std::string frame;

  void serialize(auto& archive) { archive(base_checksum, frame); }
};

std::string difference(const std::string& base, const std::string& value) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_refPrefix(context.get(), base.data(), base.size());
  std::string frame(ZSTD_compressBound(value.size()), '\0');
  const std::size_t size =
      ZSTD_compress2(context.get(), frame.data(), frame.size(), value.data(), value.size());
  invariant(ZSTD_isError(size) == 0, "a value can be compressed");
  frame.resize(size);
  return frame;
}

std::optional<std::string> patched(const std::string& base, const std::string& frame) {
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > store::max_value_bytes) return std::nullopt;
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  ZSTD_DCtx_refPrefix(context.get(), base.data(), base.size());
  std::string value(size, '\0');
  if (ZSTD_decompressDCtx(context.get(), value.data(), value.size(), frame.data(), frame.size()) != size)
    return std::nullopt;
  return value;
}

result<store_entry> entry_or_empty(store& shared, const std::string& key) {
  auto entry = shared.get(key);
  return entry.failed_as(failure::kind::missing) ? store_entry{} : entry;
}

}  // namespace

result<std::optional<std::string>> delta_record::read() {
  auto whole = entry_or_empty(*store_, key_);
  auto delta = whole ? entry_or_empty(*store_, delta_key()) : whole;
  if (!delta) return delta.error();
  whole_ = std::move(*whole);
  delta_ = std::move(*delta);
  if (whole_.modified == 0) return std::optional<std::string>();
  if (delta_.value.empty()) return std::optional(whole_.value);

  const auto stored = decode<stored_delta>(delta_.value);
  if (stored && stored->base_checksum != checksum(whole_.value)) return std::optional(whole_.value);
  auto value = stored ? patched(whole_.value, stored->frame) : std::nullopt;
  if (!value)
    return failure{failure::kind::damaged, printable_key(delta_key()) + " in the store is malformed"};
  return value;
}

result<> delta_record::claim(std::string value) {
  const auto fenced = write_delta(delta_.value);
  return fenced ? write_whole(std::move(value)) : fenced;
}

result<> delta_record::write(std::string value) {
  // The store then refuses it, as it should.
  if (value.size() > store::max_value_bytes) return write_whole(std::move(value));
  std::string stored = encode(stored_delta{checksum(whole_.value), difference(whole_.value, value)});
  delta_bytes_ += stored.size();
  const bool pays = 2 * stored.size() < value.size() && delta_bytes_ < deltas_per_whole * value.size();
  return pays ? write_delta(std::move(stored)) : write_whole(std::move(value));
}

result<> delta_record::erase() {
  // In this order, or a crash would leave an earlier value.
  auto erased = store_->test_and_set(key_, whole_.modified, std::nullopt);
  if (erased) erased = store_->test_and_set(delta_key(), delta_.modified, std::nullopt);
  return erased ? result<>() : erased.error();
}

result<> delta_record::write_whole(std::string value) {
  const auto written = store_->test_and_set(key_, whole_.modified, value);
  if (!written) return written.error();
  whole_ = {.value = std::move(value), .modified = *written};
  delta_bytes_ = 0;
  return {};
}

result<> delta_record::write_delta(std::string stored) {
  const auto written = store_->test_and_set(delta_key(), delta_.modified, stored);
  if (!written) return written.error();
  delta_ = {.value = std::move(stored), .modified = *written};
  return {};
}

}  // namespace meander
