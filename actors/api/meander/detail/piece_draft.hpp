#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <string>
#include <vector>

#include <meander/detail/archives.hpp>

namespace meander::detail {

/// A key group's segment while it is written, one entry at a time and in any order.
class piece_draft {
 public:
  /// `head` is all that comes before the count of the keys at `owed`.
  piece_draft(bool is_whole, std::string head, std::vector<std::uint32_t> owed);

  /// For the next entry: its key is appended to the one, and its state to the other.
  std::string& next_key();
  boost::archive::binary_oarchive& states() { return writer_.archive(); }
  std::size_t bytes() const { return head_.size() + states_.size(); }

  /// An entry may be written on behalf of a record, which must not be blamed if that fails. So the cause
  /// waits here, and finish() throws it.
  void fail(std::exception_ptr cause);
  std::string finish();

  const bool whole;
  const std::vector<std::uint32_t> positions;
  /// So many of `positions` are known to be written.
  std::size_t passed = 0;

 private:
  std::string head_;
  std::string states_;
  archive_writer writer_{states_};
  /// What it had before its first entry.
  std::size_t fixed_bytes_ = 0;
  std::size_t written_ = 0;
  std::exception_ptr failed_;
};

}  // namespace meander::detail
