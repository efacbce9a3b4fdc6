#pragma once

// Finds, among many selectors, those that match an event, without looking at the others. Adding or removing a
// selector touches only its own places in the index.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "actors/broker/matching/selector.hpp"

namespace meander {

/// For one thread at a time: searches keep notes in it too. Results depend only on the calls made so far.
class matcher {
 public:
  /// The caller's name for a selector.
  using id = std::uint64_t;

  matcher();
  matcher(matcher&&) noexcept;
  matcher& operator=(matcher&&) noexcept;
  ~matcher();

  /// Replaces the selector of that id, if there is one.
  void add(id name, selector wanted);
  /// False if there was none.
  bool remove(id name);

  std::size_t size() const;
  bool empty() const { return size() == 0; }

  /// Sets `found` to the selectors that match the event, each once, in no particular order.
  void match(value event, std::vector<id>& found);
  /// Stops at the first.
  bool matches_any(value event);

  /// A selector here that covers `wanted`. It costs about as much as matching one event, and like
  /// selector::covers() it may miss one.
  std::optional<id> find_cover(const selector& wanted);

  /// How many clauses of selectors the searches have tried, in all: the matches, and the index's false leads.
  std::uint64_t evaluations() const;

 private:
  class index;
  std::unique_ptr<index> index_;
};

}  // namespace meander
