#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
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
/// A value of the type `timestamp`. Throws `record_error` outside the years 0 to 9999.
value make_timestamp(std::int64_t microseconds_since_1970, arena& memory);

/// What the times of a column so far say about the next one. Whoever keeps a history saves it with its
/// position or state, or a replay may read other times. See time_reader::start_history().
class time_history {
 public:
  explicit time_history(std::string_view field) : field_(field) {}

  /// Settled by the first date that can be read in only one way.
  date_order order = date_order::unknown;
  /// Optional, and not saved. Asked for the order of later dates when one is in doubt.
  std::function<date_order()> find_order;

  /// Notes a local time, and says which of its two instants keeps the times in order. They are the same
  /// outside an hour that a change of clocks repeats.
  timestamp choose(timestamp earlier, timestamp later, std::chrono::milliseconds max_delay);

  /// Notes a number that is to count milliseconds. Throws `record_error`, with what would settle it, if the
  /// numbers seem to mean something else. A series may count up from zero to any number.
  void accept_number(double number);
  /// The same for a number that leaves no room for doubt. For any other it notes nothing, and returns false.
  bool accept_usual(std::int64_t number) {
    if (last_ == no_time || number < last_ / 100 || number < 0) return false;
    last_ = number;
    return true;
  }
  /// Such a message, if the numbers have left a doubt that only more of them could lift.
  std::optional<std::string> doubt() const;

  std::string save() const;
  /// Does nothing if the bytes are those of another field.
  void restore(std::string_view bytes);

 private:
  timestamp pass_of(timestamp earlier, timestamp later, std::chrono::milliseconds max_delay);

  std::string field_;
  /// The latest local time's instant, how far that is from the one before, and how many records each had.
  /// For numbers: the latest that was beyond doubt, the latest in doubt, and how many were in doubt or zero.
  timestamp last_ = no_time;
  std::int64_t step_ = 0;
  std::int64_t records_ = 0;
  std::int64_t records_before_ = 0;
  bool last_was_repeated_ = false;
  /// The repeated hour was entered from its end.
  bool falling_ = false;
};

namespace detail {
/// Such as 20170105.
bool looks_like_date(std::int64_t number);
}  // namespace detail

class zone_rules;

/// Reads times in the years 0 to 9999. Cheap to copy, and safe to use from several threads.
class time_parser {
 public:
  /// Without a `format`, reads ISO 8601 and the everyday spellings that have only one meaning. A format has
  /// strftime's %Y %y %m %d %e %j %b %B %a %A %H %I %M %S %p %z %Z %F %T %R %D %s, %f for a fraction of a
  /// second and %Q for milliseconds since 1970. `zone`, such as "Europe/Rome" or "+01:00", is for times that
  /// name none; empty means UTC. Throws `record_error` if either is wrong, or the format lacks a part such as
  /// the year.
  explicit time_parser(std::string_view format = {}, std::string_view zone = {});
  /// By the options `time_format` and `timezone`. Throws `job_error` if either is wrong.
  static time_parser from(const options& component);

  /// Throws `record_error`, with the text and what would settle it.
  timestamp parse(std::string_view text) const;
  /// Also takes a number, which without a format counts milliseconds since 1970.
  timestamp parse(value content) const;
  /// The same in microseconds. Finer digits are dropped.
  std::int64_t parse_microseconds(value content) const;
  /// Turns each text that is plain ISO 8601 in UTC into a `timestamp`, which may be a view of it. Leaves the
  /// other cells as they are.
  void make_plain_timestamps(std::span<value> cells, arena& memory) const;

 private:
  friend class time_reader;

  /// `history` may be null.
  timestamp parse(std::string_view text, time_history* history, std::chrono::milliseconds max_delay) const;
  timestamp parse(value content, time_history* history, std::chrono::milliseconds max_delay) const;
  std::size_t parse_plain(std::span<const value> cells, timestamp* times, time_history* history) const;
  /// Whether the text is in UTC, if it is ISO 8601 without an offset.
  bool is_utc(std::string_view text) const { return format_.empty() && (!zone_ || text.ends_with('Z')); }

  std::string format_;
  std::shared_ptr<const zone_rules> zone_;  ///< Null for UTC.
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

  /// From now on this reader, and copies that are made of it, read each time in the light of the earlier
  /// ones. Otherwise each stands alone: 03/04/2017 is rejected, and a repeated hour is taken for the first.
  std::shared_ptr<time_history> start_history();
  const std::shared_ptr<time_history>& history() const { return history_; }
  /// A reader with a copy of the history, for records that may not be taken after all.
  time_reader for_trial() const;

  /// Throws `record_error` if the field is missing or is not a time.
  timestamp read(const table& rows, std::size_t row);
  /// The same for many values of the field, as far as they are plain ISO 8601 in UTC, or milliseconds beyond
  /// doubt. Returns how many `times` it gave.
  std::size_t read_plain(std::span<const value> cells, timestamp* times) {
    return parser_.parse_plain(cells, times, history_.get());
  }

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
  std::shared_ptr<time_history> history_;
  std::vector<location> by_shape_index_;
};

}  // namespace meander
