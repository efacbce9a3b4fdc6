#include <meander/zone_rules.hpp>

#include <absl/time/time.h>

#include <meander/error.hpp>

#include "actors/engine/time/time_spelling.hpp"

namespace meander {
namespace {

/// The library would also take any file's path, and the machine's own zone, which nodes need not share.
bool may_name_zone(std::string_view name) {
  return !name.starts_with('/') && name.find_first_of(".:") == std::string_view::npos &&
         name.find("localtime") == std::string_view::npos;
}

}  // namespace

struct zone_rules::named_zone {
  absl::TimeZone zone;
};

zone_rules::zone_rules(std::string_view name) : name_(name) {
  if (const auto minutes_east = read_utc_offset(name)) {
    fixed_east_ = std::chrono::minutes(*minutes_east);
  } else if (named_zone found; may_name_zone(name) && absl::LoadTimeZone(name_, &found.zone)) {
    named_ = std::make_shared<const named_zone>(found);
  } else {
    throw record_error("unknown time zone '" + name_ + "'; write one such as Europe/Rome, UTC or +01:00");
  }
}

zone_rules::instants zone_rules::when_clocks_show(timestamp local) const {
  const std::chrono::milliseconds shown(local);
  if (!named_) return {(shown - fixed_east_).count(), (shown - fixed_east_).count()};
  const auto whole = std::chrono::floor<std::chrono::seconds>(shown);
  const auto found = named_->zone.At(absl::CivilSecond(1970) + whole.count());
  const auto instant = [&](absl::Time time) { return absl::ToUnixMillis(time) + (shown - whole).count(); };
  return {instant(found.pre), instant(found.kind == found.REPEATED ? found.post : found.pre)};
}

zone_rules::offset zone_rules::offset_at(std::chrono::seconds since_1970) const {
  if (!named_) return {fixed_east_, name_.c_str()};
  const auto found = named_->zone.At(absl::FromUnixSeconds(since_1970.count()));
  return {std::chrono::seconds(found.offset), found.zone_abbr};
}

}  // namespace meander
