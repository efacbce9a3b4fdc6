#include <meander/detail/piece_draft.hpp>

#include <algorithm>
#include <utility>

namespace meander::detail {

piece_draft::piece_draft(bool is_whole, std::string head, std::vector<std::uint32_t> owed)
    : whole(is_whole), positions(std::move(owed)), head_(std::move(head)) {
  put_count(head_, positions.size());
  fixed_bytes_ = bytes();
}

std::string& piece_draft::next_key() {
  // A guess at the segment's size spares it the copies of growing.
  constexpr std::size_t sample = 256;
  constexpr std::size_t most_guessed_bytes = std::size_t{256} << 20;
  if (written_++ == sample) {
    const std::size_t entries = (bytes() - fixed_bytes_) * (positions.size() / sample + 1);
    states_.reserve(fixed_bytes_ + std::min(entries, most_guessed_bytes));
  }
  return head_;
}

void piece_draft::fail(std::exception_ptr cause) {
  if (!failed_) failed_ = std::move(cause);
}

std::string piece_draft::finish() {
  if (failed_) std::rethrow_exception(failed_);
  return std::move(states_.insert(0, head_));
}

}  // namespace meander::detail
