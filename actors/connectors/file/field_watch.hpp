#pragma once

// Standard input, and a followed file that starts empty, have no records that a job could be held against
// before it starts. So their sources look for the job's fields among the records as those pass.

#include <string>
#include <string_view>

#include <meander/step.hpp>
#include <meander/table.hpp>

namespace meander {

class field_watch {
 public:
  /// Removes from `unseen` each name or path, as in field_notes::needed, that a record of the chunk has.
  void look(const source_output& chunk, shape& unseen);

  /// Some of the names and paths that have passed, for suggestions.
  const shape& seen() const { return seen_; }
  /// Whether records had a name much like this one in its place, other than those that the job has `used`.
  bool has_seen_near_miss(const std::string& name, const shape& used) const;

 private:
  bool is_in(const table& rows, const std::string& path);
  /// `content` lies at the part of `path` before `start`.
  bool is_in(value content, std::string_view path, std::size_t start, bool notes_members);
  void note(std::string name);

  shape seen_;
};

}  // namespace meander
