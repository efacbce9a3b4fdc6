#include "actors/stream/steps.hpp"

#include <vector>

namespace meander {

chunk concatenate(const std::deque<chunk>& chunks) {
  chunk all{.after = chunks.back().after};
  for (std::size_t index = 0; index < port_count; ++index) {
    std::vector<batch> parts;
    for (const chunk& each : chunks) {
      if (!each.outputs.at(index).empty()) parts.push_back(each.outputs.at(index));
    }
    all.outputs.at(index) = merge(parts);
  }
  return all;
}

}  // namespace meander
