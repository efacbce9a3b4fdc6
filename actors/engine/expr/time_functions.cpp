#include <fmt/format.h>

#include <array>
#include <clocale>
#include <ctime>

#include <meander/expression.hpp>
#include <meander/time.hpp>
#include <meander/zone_rules.hpp>

#include "actors/engine/expr/functions.hpp"

namespace meander {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

/// Writes times in a strftime format, with the same additions as `time_parser`.
class time_printer {
 public:
  /// Throws `record_error` if the format or the zone is wrong.
  time_printer(std::string_view format, std::string_view zone)
      : format_(format.empty() ? "%FT%T%z" : format), zone_(zone.empty() ? "UTC" : zone) {
    print(0);
  }

  std::string print(timestamp time) const {
    const auto second = std::chrono::floor<seconds>(milliseconds(time));
    const zone_rules::offset offset = zone_.offset_at(second);
    const std::time_t local = (second + offset.east).count();
    std::tm parts{};
    gmtime_r(&local, &parts);
    parts.tm_gmtoff = offset.east.count();
    parts.tm_zone = offset.abbreviation;

    std::string text;
    for (std::size_t at = 0; at < format_.size(); ++at) {
      if (format_[at] == '%') {
        text += directive(format_[++at], time, second.count(), parts);
      } else {
        text += format_[at];
      }
    }
    return text;
  }

 private:
  std::string directive(char letter, timestamp time, std::int64_t second, const std::tm& parts) const {
    if (letter == 'Q') return std::to_string(time);
    if (letter == 's') return std::to_string(second);
    if (letter == 'f') return fmt::format("{:03}", time - second * 1000);
    if (std::string_view("YymdejbBaAHIMSpzZFTRDuwGV%").find(letter) == std::string_view::npos) {
      throw record_error("the time format '" + format_ + "' has an unknown % directive");
    }
    static const locale_t english = newlocale(LC_TIME_MASK, "C", nullptr);
    const std::array<char, 3> pattern{'%', letter, '\0'};
    std::array<char, 64> text;
    return {text.data(), strftime_l(text.data(), text.size(), pattern.data(), &parts, english)};
  }

  std::string format_;
  zone_rules zone_;
};

/// Makes a `time_parser` or a `time_printer` of the call's format and zone.
template <class Prepared>
std::shared_ptr<const void> prepare(const syntax::node& call) {
  const std::size_t count = call.operands.size();
  const std::string_view format = count > 1 ? literal_text(call, 1, "format") : "";
  const std::string_view zone = count > 2 ? literal_text(call, 2, "zone") : "";
  try {
    return std::make_shared<const Prepared>(format, zone);
  } catch (const record_error& error) {
    throw expression_error(call.column, error.what());
  }
}

value parse(const invocation& call) {
  return value::integer(static_cast<const time_parser*>(call.prepared)->parse(call.arguments[0]));
}

value format(const invocation& call) {
  static const time_parser everyday;
  const timestamp time = everyday.parse(call.arguments[0]);
  return call.new_text(call.has(1) ? static_cast<const time_printer*>(call.prepared)->print(time)
                                   : format_time(time));
}

value microseconds_of(const invocation& call) {
  return value::integer(time_parser().parse_microseconds(call.arguments[0]));
}

value from_microseconds(const invocation& call) {
  return make_timestamp(call.integer(0), call.memory);
}

value parse_timestamp(const invocation& call) {
  const auto* parser = static_cast<const time_parser*>(call.prepared);
  return make_timestamp(parser->parse_microseconds(call.arguments[0]), call.memory);
}

constexpr function time_table[] = {
    {"parse_time", 1, 3, yields::integer, parse, false, prepare<time_parser>},
    {"format_time", 1, 3, yields::text, format, false, prepare<time_printer>},
    {"parse_timestamp", 1, 3, yields::timestamp, parse_timestamp, false, prepare<time_parser>},
    {"make_timestamp", 1, 1, yields::timestamp, from_microseconds},
    {"epoch_us", 1, 1, yields::integer, microseconds_of},
};

}  // namespace

std::span<const function> time_functions() {
  return time_table;
}

}  // namespace meander
