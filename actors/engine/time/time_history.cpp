#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include <meander/detail/bytes.hpp>
#include <meander/error.hpp>
#include <meander/time.hpp>

namespace meander {
namespace {

constexpr std::uint8_t history_format = 1;
/// Times of several senders are seldom in perfect order.
constexpr timestamp least_disorder_ms = 60'000;
/// A time that lies further beyond the repeated hour belongs to another series.
constexpr timestamp farthest_neighbour_ms = timestamp{12} * 3'600'000;
/// So many small numbers in a row are no chance.
constexpr std::int64_t most_in_doubt = 32;

bool is_named_like(std::string_view field, std::initializer_list<std::string_view> words) {
  std::string name(field);
  for (char& letter : name) letter = letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  return std::ranges::any_of(words, [&](std::string_view word) { return name.find(word) != name.npos; });
}

/// Stands in for a time format.
constexpr std::string_view day_counts = "days";

/// Empty if milliseconds are the best reading of a number with seven digits or more.
std::string_view format_of_large(std::int64_t number) {
  constexpr std::int64_t seconds_to_1980 = 315'532'800;
  constexpr std::int64_t seconds_to_2100 = 4'102'444'800;
  if (detail::looks_like_date(number)) return "%Y%m%d";
  if (detail::looks_like_date(number / 100) && number % 100 < 24) return "%Y%m%d%H";
  if (detail::looks_like_date(number / 100'00) && number % 100'00 < 24'00) return "%Y%m%d%H%M";
  if (detail::looks_like_date(number / 100'00'00)) return "%Y%m%d%H%M%S";
  return std::abs(number) >= seconds_to_1980 && std::abs(number) < seconds_to_2100 ? "%s" : "";
}

/// What a small number may be instead. One alone proves nothing, since it may as well count milliseconds.
std::string_view format_of_small(std::int64_t number) {
  if (number >= 1700 && number <= 2200) return "%Y";
  // A spreadsheet's 1927 to 2050.
  if (number >= 10'000 && number < 55'000) return day_counts;
  return detail::looks_like_date(number * 100 + 1) ? "%Y%m" : "";
}

[[noreturn]] void doubt(double number, std::string_view format) {
  if (format == day_counts) {
    throw record_error(fmt::format(
        "the time {} seems to be one of a spreadsheet's day counts; save the column as dates, or say "
        R"(`time_format: "%Q"` if it counts milliseconds since 1970)",
        number));
  }
  throw record_error(fmt::format(
      R"(the time {} does not seem to count milliseconds since 1970; say `time_format: "{}"`, or "%Q" if it does)",
      number, format));
}

}  // namespace

bool detail::looks_like_date(std::int64_t number) {
  const std::int64_t month = number / 100 % 100;
  const std::int64_t day = number % 100;
  return number > 1800'00'00 && number < 2200'00'00 && month >= 1 && month <= 12 && day >= 1 && day <= 31;
}

void time_history::accept_number(double number) {
  const auto whole = static_cast<std::int64_t>(std::clamp(number, -1e16, 1e16));
  if (is_settled()) {
    // Milliseconds may count up to any number, but seconds among them fall back a thousandfold.
    if (last_ / 100 > std::abs(whole) && !format_of_large(whole).empty())
      doubt(number, format_of_large(whole));
    last_ = whole;
    return;
  }
  if (!format_of_large(whole).empty()) doubt(number, format_of_large(whole));
  const std::string_view format = format_of_small(whole);
  if (number != std::trunc(number) && std::abs(whole) < INT32_MAX)
    doubt(number, format == day_counts ? format : "%s");
  // These two also stand for a missing time, in any unit.
  if (whole == 0 || whole == -1) {
    ++records_before_;
  } else if (!format.empty() && is_named_like(field_, {"year", "month", "date", "day"})) {
    doubt(number, format);
  } else if (format.empty() || records_before_ > 0) {
    last_ = whole;
  } else if (whole % 100 != 0) {  // Milliseconds that someone has made up are mostly round.
    step_ = whole;
    if (++records_ >= most_in_doubt) accept_end();
  }
}

void time_history::accept_end() const {
  if (!is_settled() && records_ > 0) doubt(static_cast<double>(step_), format_of_small(step_));
}

timestamp time_history::choose(timestamp earlier, timestamp later, std::chrono::milliseconds max_delay) {
  const timestamp chosen =
      earlier == later || last_ == no_time ? earlier : pass_of(earlier, later, max_delay);
  last_was_repeated_ = earlier != later;
  if (!last_was_repeated_) falling_ = false;
  if (chosen != last_) {
    step_ = last_ == no_time ? 0 : chosen - last_;
    records_before_ = records_;
    records_ = 0;
    last_ = chosen;
  }
  ++records_;
  return chosen;
}

timestamp time_history::pass_of(timestamp earlier, timestamp later, std::chrono::milliseconds max_delay) {
  const timestamp shift = later - earlier;
  const timestamp disorder =
      std::min(std::max<timestamp>(max_delay.count(), least_disorder_ms), shift / 2 - 1);
  if (last_ > later + farthest_neighbour_ms) return earlier;
  // Only a time from after the whole repeated hour shows that the newest comes first.
  if (!last_was_repeated_ && last_ > later) falling_ = true;
  const timestamp first = falling_ ? later : earlier;
  const timestamp second = falling_ ? earlier : later;
  // Hourly times never step back. The hour is over once it has had as many records as the one before.
  if (first == last_ && step_ == second - first && records_ >= records_before_) return second;
  const timestamp back = falling_ ? first - last_ : last_ - first;
  return back > disorder ? second : first;
}

std::string time_history::save() const {
  std::string bytes;
  detail::put_number(bytes, history_format);
  detail::put_number(bytes, stable_hash(field_));
  detail::put_number(bytes, static_cast<std::uint8_t>(order));
  for (const std::int64_t number : {last_, step_, records_, records_before_})
    detail::put_number(bytes, number);
  detail::put_number(bytes, last_was_repeated_);
  detail::put_number(bytes, falling_);
  return bytes;
}

void time_history::restore(std::string_view bytes) {
  detail::byte_reader in(bytes);
  if (in.number<std::uint8_t>() != history_format)
    throw fatal_error("what it saved about its times has a form that this release cannot read");
  if (in.number<std::uint64_t>() != stable_hash(field_)) return;
  order = static_cast<date_order>(in.number<std::uint8_t>());
  for (std::int64_t* number : {&last_, &step_, &records_, &records_before_})
    *number = in.number<std::int64_t>();
  last_was_repeated_ = in.flag();
  falling_ = in.flag();
  in.expect_end();
}

}  // namespace meander
