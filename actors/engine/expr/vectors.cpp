#include "actors/engine/expr/vectors.hpp"

#include <array>

namespace meander::kernels {
namespace {

struct spare_buffers {
  std::array<std::unique_ptr<buffer>, 16> stack;
  std::size_t count = 0;
};

spare_buffers& spares_of_thread() {
  thread_local spare_buffers spares;
  return spares;
}

}  // namespace

buffer* take_buffer() {
  spare_buffers& spares = spares_of_thread();
  return (spares.count > 0 ? std::move(spares.stack[--spares.count]) : std::make_unique<buffer>()).release();
}

void return_buffer::operator()(buffer* used) const {
  std::unique_ptr<buffer> owned(used);
  spare_buffers& spares = spares_of_thread();
  if (spares.count < spares.stack.size()) spares.stack[spares.count++] = std::move(owned);
}

}  // namespace meander::kernels
