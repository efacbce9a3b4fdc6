#include "actors/broker/matching/event.hpp"

#include <algorithm>

#include <meander/error.hpp>
#include <meander/json.hpp>

namespace meander {
namespace {

bool nests_within(value content, std::size_t levels) {
  const auto fits = [&](value part) { return nests_within(part, levels - 1); };
  if (content.type() == value::kind::array)
    return levels > 0 && std::ranges::all_of(content.as_array(), fits);
  if (content.type() != value::kind::object) return true;
  return levels > 0 && std::ranges::all_of(content.as_object(), fits, &member::content);
}

}  // namespace

value parse_event(std::string_view line, arena& memory) {
  if (line.size() > max_event_bytes) {
    throw record_error("the event is longer than " + std::to_string(max_event_bytes >> 20) + " MiB");
  }
  if (line.find('\n') != std::string_view::npos) throw record_error("an event must be on one line");
  const value event = parse_json(line, memory);
  if (event.type() != value::kind::object) {
    throw record_error("an event is a JSON object, not " + std::string(describe(event.type())));
  }
  // Each level takes two brackets.
  if (line.size() > 2 * max_event_depth && !nests_within(event, max_event_depth)) {
    throw record_error("the event is nested more than " + std::to_string(max_event_depth) + " deep");
  }
  return event;
}

void check_event(std::string_view line) {
  thread_local arena scratch;
  scratch.clear();
  parse_event(line, scratch);
}

}  // namespace meander
