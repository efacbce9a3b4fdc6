#include "actors/broker/matching/key_set.hpp"

#include <algorithm>

#include <meander/detail/sortable_number.hpp>

namespace meander::matching {

void write_key(value content, std::string& key) {
  key.clear();
  switch (content.type()) {
    case value::kind::null:
      key += static_cast<char>(family::null);
      break;
    case value::kind::boolean:
      key += static_cast<char>(family::boolean);
      key += content.as_boolean() ? 't' : 'f';
      break;
    case value::kind::integer:
    case value::kind::real: {
      if (content.is_decimal())
        return detail::append_sortable_decimal(key += static_cast<char>(family::number), content);
      char bytes[1 + detail::sortable_number_bytes] = {static_cast<char>(family::number)};
      detail::put_sortable_number({bytes + 1}, content);
      key.append(bytes, sizeof bytes);
      break;
    }
    case value::kind::text:
      key += static_cast<char>(family::text);
      key += content.as_text();
      break;
    case value::kind::array:
    case value::kind::object:
      key += static_cast<char>(family::compound);
      break;
  }
}

std::string key_of(value content) {
  std::string key;
  write_key(content, key);
  return key;
}

std::uint64_t rank_of(std::string_view key) {
  std::uint64_t rank = 0;
  for (std::size_t index = 0; index < sizeof rank; ++index) {
    rank = rank << 8 | (index < key.size() ? static_cast<unsigned char>(key[index]) : 0U);
  }
  return rank;
}

key_set::key_set(std::string low, std::string high) {
  if (low < high) edges_ = {std::move(low), std::move(high)};
}

key_set key_set::of(std::vector<std::string> keys) {
  std::sort(keys.begin(), keys.end());
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  key_set made;
  made.edges_.reserve(2 * keys.size());
  for (const std::string& key : keys) {
    if (!made.empty() && made.edges_.back() == key) {
      made.edges_.pop_back();
    } else {
      made.edges_.push_back(key);
    }
    made.edges_.push_back(after(key));
  }
  return made;
}

key_set key_set::family_of(std::string_view key) {
  return {std::string(1, key.front()), std::string(1, static_cast<char>(key.front() + 1))};
}

std::size_t key_set::edges_up_to(std::string_view key) const {
  return static_cast<std::size_t>(std::upper_bound(edges_.begin(), edges_.end(), key) - edges_.begin());
}

bool key_set::contains(std::string_view key) const {
  return edges_up_to(key) % 2 == 1;
}

bool key_set::contains(const key_set& other) const {
  for (std::size_t index = 0; index < other.size(); ++index) {
    const std::size_t end = edges_up_to(other[index].low);
    if (end % 2 == 0 || edges_[end] < other[index].high) return false;
  }
  return true;
}

key_set key_set::combine(const key_set& left, const key_set& right, bool (*keeps)(bool, bool)) {
  const std::vector<std::string>& lefts = left.edges_;
  const std::vector<std::string>& rights = right.edges_;
  key_set made;
  for (std::size_t l = 0, r = 0; l < lefts.size() || r < rights.size();) {
    const bool left_first = r == rights.size() || (l < lefts.size() && lefts[l] < rights[r]);
    const std::string& edge = left_first ? lefts[l] : rights[r];
    if (l < lefts.size() && lefts[l] == edge) ++l;
    if (r < rights.size() && rights[r] == edge) ++r;
    if (keeps(l % 2 == 1, r % 2 == 1) != (made.edges_.size() % 2 == 1)) made.edges_.push_back(edge);
  }
  return made;
}

key_set operator&(const key_set& left, const key_set& right) {
  return key_set::combine(left, right, [](bool in_left, bool in_right) { return in_left && in_right; });
}

key_set operator|(const key_set& left, const key_set& right) {
  return key_set::combine(left, right, [](bool in_left, bool in_right) { return in_left || in_right; });
}

key_set operator-(const key_set& left, const key_set& right) {
  return key_set::combine(left, right, [](bool in_left, bool in_right) { return in_left && !in_right; });
}

}  // namespace meander::matching
