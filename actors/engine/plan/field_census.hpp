#pragma once

#include <string>
#include <unordered_set>
#include <vector>

#include <meander/table.hpp>

namespace meander {

/// The fields that records have been seen to have, with detail::member_entry()s for what those hold.
class field_census {
 public:
  void note_fields(const table& rows);
  /// Far slower, since it visits every value.
  void note_members(const table& rows);

  const std::vector<std::string>& fields() const { return fields_; }
  /// Objects whose keys are data have no end of fields.
  bool has_too_many() const;

 private:
  /// Returns whether it is new.
  bool note(const std::string& name);
  void note_entry(const std::string& entry);
  void note_members(const std::string& path, value content);

  std::vector<std::string> fields_;
  std::unordered_set<std::string> distinct_;
  /// How many of `fields_` are entries. Once they are too many, none are listed.
  std::size_t member_count_ = 0;
  bool lists_members_ = true;
};

}  // namespace meander
