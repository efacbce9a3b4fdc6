#pragma once

// The memory of what a search reads. In a large index each read is on another page, and finding that page
// takes longer than the read. So these parts are kept together, and once there are many, on huge pages. What
// is freed is kept for other indexes, until the last one is gone.

#include <cstddef>
#include <vector>

namespace meander::matching {

/// Both are safe on any thread.
void* allocate_in_index(std::size_t bytes);
void free_in_index(void* place, std::size_t bytes);

template <class T>
struct index_allocator {
  using value_type = T;

  index_allocator() = default;
  template <class Other>
  index_allocator(const index_allocator<Other>& /*other*/) {}  // NOLINT(google-explicit-constructor)

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_in_index(count * sizeof(T))); }
  void deallocate(T* place, std::size_t count) { free_in_index(place, count * sizeof(T)); }
  bool operator==(const index_allocator&) const = default;
};

template <class T>
using index_vector = std::vector<T, index_allocator<T>>;

}  // namespace meander::matching
