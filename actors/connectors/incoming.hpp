#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <meander/time.hpp>

namespace meander::endpoints {

/// Of a request's body, and of a message.
inline constexpr std::size_t max_payload_bytes = std::size_t{16} << 20;
/// A source's read() stops taking more at this size.
inline constexpr std::size_t chunk_bytes = std::size_t{1} << 20;

/// Gathers JSON objects into what a source has read, numbering records and rejections alike.
class incoming_records {
 public:
  /// `time` is null if there is no event time. The first record gets the place after `last_place`.
  incoming_records(source_output& out, std::uint64_t last_place, time_reader* time)
      : out_(out), last_place_(last_place), time_(time) {}

  /// Copies the object. Throws `record_error` for anything else, or without a time, and then adds nothing.
  void add(value object);
  void reject(std::string_view reason, std::string_view original);

  std::uint64_t last_place() const { return last_place_; }
  std::size_t size() const { return rows_->size() + out_.rejected.size(); }
  bool is_full(std::size_t limit) const {
    return size() >= limit || rows_->bytes() + rejected_bytes_ >= chunk_bytes;
  }

 private:
  void learn_shape(std::span<const member> members);

  source_output& out_;
  std::uint64_t last_place_;
  time_reader* time_;
  std::shared_ptr<table> rows_ = std::make_shared<table>();
  std::size_t rejected_bytes_ = 0;

  /// The keys of the latest object, its shape, and each key's column. Of equal keys the last counts.
  std::optional<shape> keys_;
  std::uint32_t shape_index_ = 0;
  std::vector<std::size_t> columns_;
};

}  // namespace meander::endpoints
