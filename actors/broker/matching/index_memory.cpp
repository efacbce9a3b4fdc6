#include "actors/broker/matching/index_memory.hpp"

#include <sys/mman.h>

#include <memory_resource>
#include <mutex>

namespace meander::matching {
namespace {

constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;

class huge_page_source final : public std::pmr::memory_resource {
  static std::size_t aligned(std::size_t bytes, std::size_t alignment) {
    return bytes >= huge_page_bytes ? huge_page_bytes : alignment;
  }

  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    void* place = std::pmr::new_delete_resource()->allocate(bytes, aligned(bytes, alignment));
    // A refusal costs only speed.
    if (bytes >= huge_page_bytes) ::madvise(place, bytes - bytes % huge_page_bytes, MADV_HUGEPAGE);
    return place;
  }
  void do_deallocate(void* place, std::size_t bytes, std::size_t alignment) override {
    std::pmr::new_delete_resource()->deallocate(place, bytes, aligned(bytes, alignment));
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

struct index_pool {
  std::mutex mutex;
  huge_page_source source;
  /// Its chunks double in size, so a small index never reaches a huge page.
  std::pmr::unsynchronized_pool_resource blocks{{.max_blocks_per_chunk = 1 << 17}, &source};
  std::size_t blocks_in_use = 0;
};

/// Never destroyed, since an index may outlive any static object.
index_pool& shared_pool() {
  static auto* const pool = new index_pool;
  return *pool;
}

}  // namespace

void* allocate_in_index(std::size_t bytes) {
  index_pool& pool = shared_pool();
  const std::scoped_lock guard(pool.mutex);
  void* place = pool.blocks.allocate(bytes);
  ++pool.blocks_in_use;
  return place;
}

void free_in_index(void* place, std::size_t bytes) {
  index_pool& pool = shared_pool();
  const std::scoped_lock guard(pool.mutex);
  pool.blocks.deallocate(place, bytes);
  if (--pool.blocks_in_use == 0) pool.blocks.release();
}

}  // namespace meander::matching
