#include <fmt/core.h>

#include <algorithm>
#include <cctype>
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

/// As "start_date" and "startDate" are like "date", and "updated" is not.
bool is_named_like(std::string_view field, std::initializer_list<std::string_view> words) {
  std::string name = " ";
  for (std::size_t at = 0; at < field.size(); ++at) {
    const auto letter = static_cast<unsigned char>(field[at]);
    if (at > 0 && std::isupper(letter) != 0 && std::islower(static_cast<unsigned char>(field[at - 1])) != 0)
      name += ' ';
    name += std::isalpha(letter) != 0 ? static_cast<char>(std::tolower(letter)) : ' ';
  }
  return std::ranges::any_of(
      words, [&](std::string_view word) { return name.find(" " + std::string(word)) != name.npos; });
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
/// A field that is named like a date makes earlier and later years plausible.
std::string_view format_of_small(std::int64_t number, bool is_named = true) {
  const auto is_year = [&](std::int64_t year) { return year >= (is_named ? 1000 : 1700) && year <= 2200; };
  if (is_year(number)) return "%Y";
  // A spreadsheet's 1927 to 2050, or to 2064.
  if (number >= 10'000 && number < (is_named ? 60'000 : 55'000)) return day_counts;
  const bool is_month = is_named ? is_year(number / 100) && number % 100 >= 1 && number % 100 <= 12
                                 : detail::looks_like_date(number * 100 + 1);
  return is_month ? "%Y%m" : "";
}

/// For a number that is in doubt. A small one that is nothing else had a fraction, as seconds have.
std::string doubt_about(std::int64_t whole, std::string_view subject) {
  const std::string_view format =
      format_of_large(whole).empty() ? format_of_small(whole) : format_of_large(whole);
  if (format == day_counts) {
    return fmt::format(
        "{} looks like a spreadsheet's day counts; save the column as dates, or say "
        R"(`time_format: "%Q"` if it counts milliseconds since 1970)",
        subject);
  }
  return fmt::format(
      R"({} does not seem to count milliseconds since 1970; say `time_format: "{}"`, or "%Q" if it does)",
      subject, format.empty() ? "%s" : format);
}

}  // namespace

bool detail::looks_like_date(std::int64_t number) {
  const std::int64_t month = number / 100 % 100;
  const std::int64_t day = number % 100;
  return number > 1800'00'00 && number < 2200'00'00 && month >= 1 && month <= 12 && day >= 1 && day <= 31;
}

void time_history::accept_number(double number) {
  const auto whole = static_cast<std::int64_t>(std::clamp(number, -1e16, 1e16));
  const auto reject = [&] { throw record_error(doubt_about(whole, fmt::format("the time {}", number))); };
  if (last_ != no_time) {
    // Milliseconds may count up to any number, but seconds among them fall back a thousandfold.
    if (last_ / 100 > std::abs(whole) && !format_of_large(whole).empty()) reject();
    last_ = whole;
    return;
  }
  const bool is_named = is_named_like(field_, {"year", "month", "date", "day"});
  const bool is_small = !format_of_small(whole, is_named).empty();
  const bool is_clear = !format_of_large(whole).empty() ||
                        (number != std::trunc(number) && std::abs(whole) < INT32_MAX) ||
                        (is_small && is_named);
  // Milliseconds that someone has made up are mostly round, or begin at zero.
  if (is_clear || (is_small && whole % 100 != 0 && records_before_ == 0)) {
    step_ = whole;
    if (++records_ >= most_in_doubt || is_clear) reject();
  } else if (whole == 0 || whole == -1) {  // These also stand for a missing time, in any unit.
    ++records_before_;
  } else if (!is_small || records_before_ > 0) {
    last_ = whole;
  }
}

std::optional<std::string> time_history::doubt() const {
  if (last_ != no_time || records_ == 0) return std::nullopt;
  return doubt_about(step_, "the field '" + field_ + "'");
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
