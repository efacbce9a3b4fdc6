#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <meander/blueprint.hpp>
#include <meander/step.hpp>
#include <meander/table.hpp>

namespace meander {

/// Appends "2017-01-05T00:00:00Z", with milliseconds only if there are any.
void append_time(std::string& out, timestamp time);
std::string format_time(timestamp time);

/// Reads times in the years 0 to 9999. Cheap to copy, and safe to use from several threads.
class time_parser {
 public:
  /// Without a `format`, reads ISO 8601 and the everyday spellings that have only one meaning. A format has
  /// strftime's %Y %y %m %d %e %j %b %B %a %A %H %I %M %S %p %z %Z %F %T %R %D %s, %f for a fraction of a
  /// second and %Q for milliseconds since 1970. `zone`, such as "Europe/Rome" or "+01:00", is for times that
  /// name none; empty means UTC. Throws `record_error` if either is wrong.
  explicit time_parser(std::string_view format = {}, std::string_view zone = {});

  /// Throws `record_error`, with the text and what would settle it.
  timestamp parse(std::string_view text) const;
  /// Also takes a number, which without a format counts milliseconds since 1970.
  timestamp parse(value content) const;

 private:
  class time_zone;

  std::string format_;
  std::shared_ptr<const time_zone> zone_;  ///< Null for UTC.
};

/// For a single time. Keep a `time_parser` to read many.
timestamp parse_time(std::string_view text, std::string_view format = {}, std::string_view zone = {});

/// Reads the event time of rows, as a component's options describe it. Each task needs its own copy.
class time_reader {
 public:
  /// `time`, `time_format`, `timezone`, `max_delay` and `idle_after`.
  static std::vector<option_help> help();
  /// Nothing if there is no `time` option. Throws `job_error` if the options are wrong.
  static std::optional<time_reader> from(const options& component);

  const event_time_rule& rule() const { return rule_; }
  /// The `time` option: a field's name, or a path such as "properties.time".
  const std::string& field() const { return option_.text(); }
  /// Throws `job_error`, with the nearest name, if rows with these fields cannot have the time.
  void check_against(const std::vector<std::string>& fields) const;

  /// Throws `record_error` if the field is missing or is not a time.
  timestamp read(const table& rows, std::size_t row);

 private:
  /// Where rows of one shape have the time.
  struct location {
    shape_ptr fields;
    std::size_t column = 0;
    std::size_t path_start = 0;  ///< Where, in field(), the steps into the cell begin.
  };

  time_reader() = default;
  std::optional<location> locate(const shape& fields) const;

  options option_;
  time_parser parser_;
  event_time_rule rule_;
  std::vector<location> by_shape_index_;
};

}  // namespace meander
