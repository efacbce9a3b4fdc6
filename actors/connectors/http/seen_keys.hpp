#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <unordered_set>
#include <utility>

#include <meander/detail/bytes.hpp>

namespace meander::endpoints {

/// The hashes of the latest idempotency keys. They are part of the source's position, so a key becomes
/// durable in the same write as its records.
class seen_keys {
 public:
  explicit seen_keys(std::size_t capacity) : capacity_(capacity) {}

  /// What stands for a key in the other calls.
  std::uint64_t hash_of(const std::string& key) const;
  bool is_complete(std::uint64_t key) const { return index_.contains(key); }
  /// How many records of an incomplete request were taken. A large request spans steps, so a crash can part
  /// it.
  std::uint64_t taken(std::uint64_t key) const;
  void note(std::uint64_t key, std::uint64_t taken, bool complete);

  void save(std::string& out) const;
  void restore(detail::byte_reader& in);

 private:
  std::size_t capacity_;
  /// Oldest first.
  std::deque<std::uint64_t> complete_;
  std::unordered_set<std::uint64_t> index_;
  std::deque<std::pair<std::uint64_t, std::uint64_t>> incomplete_;
};

}  // namespace meander::endpoints
