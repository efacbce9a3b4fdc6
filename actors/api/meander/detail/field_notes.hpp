#pragma once

// What passes between a job's graph and its components about the names of fields.

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <meander/data_type.hpp>
#include <meander/error.hpp>
#include <meander/options.hpp>

namespace meander {
class expression;
}

namespace meander::detail {

/// A component uses a field that its input is known to lack.
class unknown_field : public job_error {
 public:
  /// Throws one, with the message of `option.fail(cause)`.
  [[noreturn]] static void raise(const options& option, const std::string& cause, std::string name,
                                 std::vector<std::string> known);

  /// As the job has it: a field's name, or a path. For a member of a known field, its member_entry().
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
/// The entry which says that `path` was seen to hold something without members, such as a number.
std::string scalar_entry(std::string_view path);
/// The path of such an entry. Nothing for any other name.
std::optional<std::string> path_of_entry(std::string_view name);
/// The paths that lie directly below `path`. Nothing unless an entry tells what it holds.
std::optional<std::vector<std::string>> members_of(std::string_view path,
                                                   const std::vector<std::string>& fields);
/// The entries below `path` among `fields`, as they are for a field `name` that is given its value.
std::vector<std::string> members_under(std::string_view name, std::string_view path,
                                       const std::vector<std::string>& fields);
/// What an expression reads, as a path of those entries, if it does nothing else.
std::optional<std::string> path_read_by(const expression& formula);
/// For a field that is given a new value.
void forget_members(std::string_view field, std::vector<std::string>& fields);

/// A second base of an operation that adds the fields of a table which it has loaded.
class table_holder {
 public:
  virtual ~table_holder() = default;
  /// With those of a table that operation::prepare() has read.
  virtual std::vector<std::string> loaded_fields() const = 0;
};

/// What the graph tells a `file_source`, `lookup` or `join`. It travels among the component's options, under
/// a name that no job can give.
struct field_notes {
  /// Names that later components take from its output. A column that differs only in letter case from one of
  /// them is given that spelling.
  std::vector<std::string> used;
  /// The plain names and paths, such as "a.b", that the job reads and that nothing else can supply.
  std::vector<std::string> needed;
  /// The fields that the records of its file were seen to have.
  std::vector<std::string> seen;
  /// If not empty, a file that may have a header gives this as its only field.
  std::string stand_in;
  /// The types that the columns of its file were seen to have.
  field_types types = {};

  static field_notes from(const options& component);
  options added_to(options component) const;
};

}  // namespace meander::detail
