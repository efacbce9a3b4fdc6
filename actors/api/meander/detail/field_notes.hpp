#pragma once

// What passes between a job's graph and its components about the names of fields.

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <meander/error.hpp>
#include <meander/options.hpp>

namespace meander::detail {

/// A component uses a field that its input is known to lack.
class unknown_field : public job_error {
 public:
  /// Throws one, with the message of `option.fail(cause)`.
  [[noreturn]] static void raise(const options& option, const std::string& cause, std::string name,
                                 std::vector<std::string> known);

  /// As the job has it: a field's name, or a path.
  std::string name;
  std::vector<std::string> known;

 private:
  unknown_field(const job_error& told, std::string missing, std::vector<std::string> present)
      : job_error(told), name(std::move(missing)), known(std::move(present)) {}
};

/// While a job is held against its files, the known fields also have an entry for each path, such as "a.b",
/// that a record was seen to have. Arrays on the way do not count. Like every name that is no real field's,
/// it has a NUL.
std::string member_entry(std::string_view path);
/// The paths of those entries that lie directly below `path`.
std::vector<std::string> members_of(std::string_view path, const std::vector<std::string>& fields);
/// For a field that is given a new value.
void forget_members(std::string_view field, std::vector<std::string>& fields);

/// What the graph tells a `file_source`, `lookup` or `join`. It travels among the component's options, under
/// a name that no job can give.
struct field_notes {
  /// Names that later components take from its output. A column that differs only in letter case from one of
  /// them is given that spelling.
  std::vector<std::string> used;
  /// Those of them that are plain names, and that nothing else can supply.
  std::vector<std::string> needed;
  /// The fields that the records of its file were seen to have.
  std::vector<std::string> seen;
  /// If not empty, a file that may have a header gives this as its only field.
  std::string stand_in;

  static field_notes from(const options& component);
  options added_to(options component) const;
};

}  // namespace meander::detail
