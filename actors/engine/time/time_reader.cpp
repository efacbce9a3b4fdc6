#include <algorithm>

#include <meander/detail/field_notes.hpp>
#include <meander/error.hpp>
#include <meander/time.hpp>

namespace meander {
namespace {

time_parser parser_from(const options& format, const options& zone) {
  const auto make = [](const options& blamed, std::string_view format_text, std::string_view zone_name) {
    try {
      return time_parser(format_text, zone_name);
    } catch (const record_error& wrong) {
      blamed.fail(wrong.what());
    }
  };
  const std::string format_text = format ? format.text() : "";
  const time_parser in_utc = make(format, format_text, "");
  return zone ? make(zone, format_text, zone.text()) : in_utc;
}

/// Follows a path such as ".origin.time".
std::optional<value> follow(value content, std::string_view path) {
  while (!path.empty()) {
    if (content.type() != value::kind::object) return std::nullopt;
    const std::string_view name = path.substr(1, path.find('.', 1) - 1);
    const auto members = content.as_object();
    const auto found = std::ranges::find(members, name, &member::name);
    if (found == members.end()) return std::nullopt;
    content = found->content;
    path.remove_prefix(name.size() + 1);
  }
  return content;
}

}  // namespace

time_parser time_parser::from(const options& component) {
  return parser_from(component["time_format"], component["timezone"]);
}

std::vector<option_help> time_reader::help() {
  return {
      {"time",
       "the field that holds the event time: ISO 8601, an everyday spelling, or milliseconds since 1970"},
      {"time_format", "how times are spelled, such as \"%d/%m/%Y %H:%M\""},
      {"timezone", "the zone of times that name none, such as Europe/Rome (default UTC)"},
      {"max_delay", "how far a record may lag behind the newest one without being late (default 0)"},
      {"max_ahead",
       "on live input, how far a time may be ahead of the clock and move the watermark (default 15m)"},
      {"idle_after", "after this long a silence, a live source no longer holds back other inputs"},
  };
}

std::optional<time_reader> time_reader::from(const options& component) {
  if (!component["time"]) {
    const bool has_timestamps = std::ranges::any_of(
        component["types"].entries(), [](const options& type) { return type.text() == "timestamp"; });
    for (const auto& each : help()) {
      if (has_timestamps && (each.name == "time_format" || each.name == "timezone")) continue;
      if (component[each.name])
        component[each.name].fail("needs `time`, the field that holds the event time");
    }
    return std::nullopt;
  }
  time_reader reader;
  reader.option_ = component["time"];
  if (reader.field().empty()) reader.option_.fail("must name a field");
  reader.parser_ = time_parser::from(component);
  if (const auto delay = component["max_delay"]) reader.rule_.max_delay = delay.duration();
  if (const auto idle = component["idle_after"]) reader.rule_.idle_after = idle.duration();
  return reader;
}

void time_reader::check_against(const std::vector<std::string>& fields) const {
  if (locate(fields)) return;
  detail::unknown_field::raise(option_, "there is no field '" + field() + "'; " + suggest(field(), fields),
                               field(), fields);
}

std::shared_ptr<time_history> time_reader::start_history() {
  history_ = std::make_shared<time_history>(field());
  return history_;
}

time_reader time_reader::for_trial() const {
  time_reader trial = *this;
  if (history_) trial.history_ = std::make_shared<time_history>(*history_);
  return trial;
}

std::optional<time_reader::location> time_reader::locate(const shape& fields) const {
  const std::string_view path = field();
  // A field's own name may hold dots, so the longest name wins.
  for (std::size_t end = path.size(); end != std::string_view::npos && end > 0;
       end = path.rfind('.', end - 1)) {
    if (const auto column = find_field(fields, path.substr(0, end))) return location{nullptr, *column, end};
  }
  return std::nullopt;
}

timestamp time_reader::read(const table& rows, std::size_t row) {
  const std::uint32_t index = rows.shape_index(row);
  if (index >= by_shape_index_.size()) by_shape_index_.resize(index + 1);
  location& place = by_shape_index_[index];
  if (const shape_ptr& fields = rows.shapes()[index]; place.fields != fields) {
    const auto found = locate(*fields);
    if (!found)
      throw record_error("the time field '" + field() + "' is missing; " + suggest(field(), *fields));
    place = *found;
    place.fields = fields;
    if (place.path_start == field().size()) place.path_start = std::string::npos;
  }
  std::optional<value> content = rows.cells(row)[place.column];
  if (place.path_start != std::string::npos)
    content = follow(*content, std::string_view(field()).substr(place.path_start));
  if (!content) throw record_error("the time field '" + field() + "' is missing");
  if (content->is_null()) throw record_error("the time field '" + field() + "' is empty");
  try {
    if (content->type() == value::kind::text && !content->is_timestamp())
      return parser_.parse(content->as_text(), history_.get(), rule_.max_delay);
    return parser_.parse(*content, history_.get(), rule_.max_delay);
  } catch (const record_error& wrong) {
    throw record_error("time field '" + field() + "': " + wrong.what());
  }
}

}  // namespace meander
