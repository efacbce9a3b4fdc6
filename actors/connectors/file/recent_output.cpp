#include "actors/connectors/file/recent_output.hpp"

#include <algorithm>

namespace meander {

void recent_output::add(std::string_view bytes) {
  constexpr std::size_t kept = 2 << 20;
  if (bytes_.size() >= 2 * kept) {
    const std::size_t dropped = std::min(bytes_.find('\n', bytes_.size() - kept), bytes_.size() - 1) + 1;
    bytes_.erase(0, dropped);
    start_ += dropped;
  }
  bytes_ += bytes;
}

std::optional<std::uint64_t> recent_output::whole_lines_in(file& copy) const {
  constexpr std::size_t most_compared = 1024;
  const std::uint64_t size = copy.size();
  if (size < start_ || size - start_ > bytes_.size()) return std::nullopt;
  const std::string_view copied = std::string_view(bytes_).substr(0, size - start_);
  std::string end(std::min(copied.size(), most_compared), '\0');
  copy.read(size - end.size(), end);
  if (!copied.ends_with(end)) return std::nullopt;
  return start_ + (copied.rfind('\n') + 1);
}

}  // namespace meander
