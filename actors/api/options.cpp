#include <meander/options.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <utility>

#include <meander/error.hpp>

namespace meander {
namespace {

/// Above this a double no longer holds every whole number.
constexpr double largest_exact = 9007199254740992.0;
constexpr double day_ms = 86'400'000;
constexpr double longest_duration_ms = 100'000 * day_ms;

/// Takes a leading plus, and underscores between digits as in 1_000_000.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  const auto digit_at = [text](std::size_t i) { return i < text.size() && text[i] >= '0' && text[i] <= '9'; };
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool ornament = i == 0 ? text[i] == '+' : text[i] == '_' && digit_at(i - 1);
    if (!ornament || !digit_at(i + 1)) plain += text[i];
  }
  Number parsed{};
  const char* const end = plain.data() + plain.size();
  const auto [stop, error] = std::from_chars(plain.data(), end, parsed);
  if (error != std::errc{} || stop != end || !std::isfinite(parsed)) return std::nullopt;
  return parsed;
}

std::optional<double> parse_milliseconds(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, double>, 6> units{
      {{"ms", 1}, {"s", 1000}, {"m", 60'000}, {"h", 3'600'000}, {"d", day_ms}, {"w", 7 * day_ms}}};
  if (text == "0") return 0;
  for (const auto& [unit, scale] : units) {
    if (!text.ends_with(unit)) continue;
    text.remove_suffix(unit.size());
    if (text.ends_with(' ')) text.remove_suffix(1);
    const auto amount = parse_number<double>(text);
    if (!amount || *amount < 0) return std::nullopt;
    return *amount * scale;
  }
  return std::nullopt;
}

}  // namespace

options options::scalar(std::string text) {
  options made;
  made.kind_ = kind::scalar;
  made.text_ = std::move(text);
  return made;
}

options options::list(std::vector<options> items) {
  options made;
  made.kind_ = kind::list;
  made.children_ = std::move(items);
  return made;
}

options options::map() {
  options made;
  made.kind_ = kind::map;
  return made;
}

options& options::set(std::string name, options content) {
  if (kind_ == kind::absent) kind_ = kind::map;
  if (kind_ != kind::map) expected("a map");
  content.label(owner_, path_of(name));
  content.name_ = std::move(name);
  const auto old = std::ranges::find(children_, content.name_, &options::name_);
  if (old == children_.end()) {
    children_.push_back(std::move(content));
  } else {
    *old = std::move(content);
  }
  return *this;
}

options& options::placed_at(std::string where) {
  place_ = std::move(where);
  return *this;
}

options& options::belonging_to(const std::string& owner) {
  label(owner, "");
  return *this;
}

options options::operator[](std::string_view name) const {
  for (const options& entry : entries()) {
    if (entry.name_ == name) return entry;
  }
  options missing;
  missing.name_ = name;
  missing.place_ = place_;
  missing.label(owner_, path_of(name));
  return missing;
}

const std::vector<options>& options::entries() const& {
  if (kind_ != kind::map && kind_ != kind::absent) expected("a map, as in {name: value}");
  return children_;
}

std::vector<options> options::items() const {
  if (kind_ == kind::list || kind_ == kind::absent) return children_;
  return {*this};
}

const std::string& options::text() const& {
  if (kind_ != kind::scalar) expected("a single value");
  return text_;
}

bool options::boolean() const {
  for (const char* yes : {"true", "True", "TRUE", "yes", "on"}) {
    if (text_ == yes) return true;
  }
  for (const char* no : {"false", "False", "FALSE", "no", "off"}) {
    if (text_ == no) return false;
  }
  expected("true or false");
}

std::int64_t options::integer() const {
  if (const auto whole = parse_number<std::int64_t>(text_)) return *whole;
  const auto real = parse_number<double>(text_);  // As in 1e6.
  if (!real || *real != std::trunc(*real)) expected("a whole number");
  if (std::abs(*real) >= largest_exact) expected("a whole number that fits 64 bits, written in digits");
  return static_cast<std::int64_t>(*real);
}

std::int64_t options::integer_between(std::int64_t least, std::int64_t most) const {
  const std::int64_t whole = integer();
  if (whole < least || whole > most) {
    expected("a number from " + std::to_string(least) + " to " + std::to_string(most));
  }
  return whole;
}

double options::number() const {
  const auto real = parse_number<double>(text_);
  if (!real) expected("a number");
  return *real;
}

std::chrono::milliseconds options::duration() const {
  const auto span = parse_milliseconds(text_);
  if (!span) expected("a duration such as 250ms, 1.5s, 10m, 2h or 7d");
  if (*span > longest_duration_ms) expected("a duration of at most 100000d");
  // The tolerance covers decimal fractions that binary cannot hold, as in 1.1s.
  if (std::abs(*span - std::round(*span)) > *span * 1e-15) expected("a whole number of milliseconds");
  return std::chrono::milliseconds{std::llround(*span)};
}

std::size_t options::one_of(const std::vector<std::string>& choices) const {
  const auto chosen = std::ranges::find(choices, text());
  if (chosen == choices.end()) fail("unknown value '" + text_ + "'; " + suggest(text_, choices));
  return static_cast<std::size_t>(chosen - choices.begin());
}

void options::allow_only(const std::vector<std::string>& names) const {
  for (const options& entry : entries()) {
    if (std::ranges::find(names, entry.name_) != names.end()) continue;
    throw job_error(entry.prefix() + "unknown option '" + entry.name_ + "'" +
                    (path_.empty() ? "" : " in '" + path_ + "'") + "; " + suggest(entry.name_, names));
  }
}

void options::fail(const std::string& cause) const {
  throw job_error(prefix() + (path_.empty() ? "" : "option '" + path_ + "': ") + cause);
}

void options::label(const std::string& owner, std::string path) {
  owner_ = owner;
  path_ = std::move(path);
  for (options& child : children_) child.label(owner, kind_ == kind::map ? path_of(child.name_) : path_);
}

std::string options::path_of(std::string_view entry) const {
  return (path_.empty() ? "" : path_ + ".") + std::string(entry);
}

std::string options::prefix() const {
  return (place_.empty() ? "" : place_ + ": ") + (owner_.empty() ? "" : owner_ + ": ");
}

void options::expected(const std::string& what) const {
  switch (kind_) {
    case kind::scalar:
      fail("expected " + what + ", not '" + text_ + "'");
    case kind::list:
      fail("expected " + what + ", not a list");
    case kind::map:
      fail("expected " + what + ", not a map");
    case kind::absent:
      break;
  }
  throw job_error(prefix() + (path_.empty() ? "a value" : "option '" + path_ + "'") + " is missing");
}

}  // namespace meander
