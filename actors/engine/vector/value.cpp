#include <meander/value.hpp>

#include <algorithm>
#include <functional>
#include <utility>

namespace meander {
namespace {

// Blocks double between these sizes, so that a batch of one record stays small.
constexpr std::size_t first_block_bytes = 256;
constexpr std::size_t last_block_bytes = std::size_t{64} << 10;

template <class T>
std::span<T> construct(void* place, std::size_t count) {
  auto* first = static_cast<T*>(place);
  std::uninitialized_default_construct_n(first, count);
  return {first, count};
}

}  // namespace

std::string_view describe(value::kind type) {
  switch (type) {
    case value::kind::null:
      return "null";
    case value::kind::boolean:
      return "a boolean";
    case value::kind::integer:
      return "an integer";
    case value::kind::real:
      return "a floating-point number";
    case value::kind::text:
      return "text";
    case value::kind::array:
      return "an array";
    case value::kind::object:
      break;
  }
  return "an object";
}

std::string_view arena::copy(std::string_view text) {
  const auto place = new_text(text.size());
  std::copy(text.begin(), text.end(), place.begin());
  return {place.data(), place.size()};
}

value arena::copy(value original) {
  switch (original.type()) {
    case value::kind::array: {
      const auto elements = new_values(original.as_array().size());
      std::ranges::transform(original.as_array(), elements.begin(),
                             [this](value each) { return copy(each); });
      return value::array(elements);
    }
    case value::kind::object: {
      const auto members = new_members(original.as_object().size());
      std::ranges::transform(original.as_object(), members.begin(), [this](const member& each) {
        return member{copy(each.name), copy(each.content)};
      });
      return value::object(members);
    }
    default:
      return original.is_view() ? original.moved_to(copy(original.as_text()).data()) : original;
  }
}

std::span<char> arena::new_text(std::size_t size) {
  if (size == 0 || size > free_.size()) return {static_cast<char*>(allocate(size, 1)), size};
  return std::exchange(free_, free_.subspan(size)).first(size);
}

std::span<value> arena::new_values(std::size_t count) {
  return construct<value>(allocate(count * sizeof(value), alignof(value)), count);
}

std::span<member> arena::new_members(std::size_t count) {
  return construct<member>(allocate(count * sizeof(member), alignof(member)), count);
}

void arena::rewind() {
  if (blocks_.empty()) return;
  blocks_.resize(blocks_.front().size <= last_block_bytes ? 1 : 0);
  free_ = blocks_.empty() ? std::span<char>{} : std::span{blocks_[0].start.get(), blocks_[0].size};
  bytes_ = free_.size();
}

bool arena::owns(const void* address) const {
  const std::less<const void*> before;
  return std::ranges::any_of(blocks_, [&](const block& each) {
    return !before(address, each.start.get()) && before(address, each.start.get() + each.size);
  });
}

void* arena::allocate(std::size_t size, std::size_t alignment) {
  // Empty values point somewhere too, so that they can be passed to memcpy and the like.
  alignas(std::max_align_t) static char nowhere = 0;
  if (size == 0) return &nowhere;

  void* place = free_.data();
  std::size_t room = free_.size();
  if (std::align(alignment, size, place, room) != nullptr) {
    free_ = {static_cast<char*>(place) + size, room - size};
    return place;
  }
  const std::size_t block_bytes = std::max(size, std::clamp(bytes_, first_block_bytes, last_block_bytes));
  blocks_.push_back({std::make_unique_for_overwrite<char[]>(block_bytes), block_bytes});
  bytes_ += block_bytes;
  char* start = blocks_.back().start.get();
  if (block_bytes - size > free_.size()) free_ = {start + size, block_bytes - size};
  return start;
}

}  // namespace meander
