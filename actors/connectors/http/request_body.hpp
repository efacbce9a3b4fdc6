#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "actors/connectors/declared_types.hpp"
#include "actors/connectors/incoming.hpp"

namespace meander::endpoints {

/// Walks through the records of a request: JSON Lines, one JSON object, or an array of them.
class request_body {
 public:
  /// Both must outlive it.
  request_body(std::string_view text, const declared_types& types);

  bool at_end() const { return elements_.empty() && lines_.empty(); }
  /// Adds the next record, or its rejection. Requires that there is one.
  void take(incoming_records& into);
  void skip();
  /// The cause of the first rejection that the remaining records would give.
  std::optional<std::string> find_mistake(const time_reader* time);

 private:
  void skip_blank_lines();

  const declared_types& types_;
  /// A body that is one JSON value is parsed at once, and any other line by line.
  arena document_;
  std::span<const value> elements_;
  std::string_view lines_;
  /// Of the next element or line.
  std::size_t number_ = 1;
  arena line_memory_;
};

}  // namespace meander::endpoints
