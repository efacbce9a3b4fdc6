#include "actors/stream/steps.hpp"

#include <vector>

#include "storage/base/codec.hpp"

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

std::string encode_step(const sealed_step& entry) {
  return entry.limit == 0 ? encode(entry) : encode(entry) + encode(entry.limit);
}

result<sealed_step> decode_step(std::string_view bytes) {
  sealed_step entry;
  decoder read(bytes);
  read(entry);
  if (read.ok() && !read.rest().empty()) read(entry.limit);
  if (!read.ok() || !read.rest().empty()) return failure{failure::kind::damaged, "malformed data"};
  return entry;
}

}  // namespace meander
