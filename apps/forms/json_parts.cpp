#include "apps/forms/json_parts.hpp"

#include <algorithm>

namespace meander::json_parts {

std::string line_of(const json& content) {
  return content.dump(-1, ' ', false, json::error_handler_t::replace) + '\n';
}

json parse_json(std::string_view text) {
  constexpr int max_depth = 64;
  return json::parse(text, [](int depth, json::parse_event_t, json&) {
    if (depth > max_depth) throw job_error("the JSON is nested too deeply");
    return true;
  });
}

std::size_t index_of(const std::string& name, const names& choices, const std::string& what) {
  const auto found = std::ranges::find(choices, name);
  if (found == choices.end())
    throw job_error("unknown " + what + " '" + name + "'; " + suggest(name, choices));
  return static_cast<std::size_t>(found - choices.begin());
}

void allow_members(const json& object, const names& members) {
  for (const auto& member : object.items()) index_of(member.key(), members, "member");
}

json options_form(const options& part) {
  json form;
  form["place"] = part.place();
  if (part.type() == options::kind::scalar) {
    form["text"] = part.text();
  } else if (part.type() == options::kind::list) {
    json& items = form["list"] = json::array();
    for (const options& item : part.items()) items.push_back(options_form(item));
  } else if (part.type() == options::kind::map) {
    json& entries = form["map"] = json::object();
    for (const options& entry : part.entries()) entries[entry.name()] = options_form(entry);
  }
  return form;
}

options options_from(const json& from) {
  options part;
  if (from.contains("text")) {
    part = options::scalar(from.at("text"));
  } else if (from.contains("list")) {
    std::vector<options> items;
    for (const json& item : from.at("list")) items.push_back(options_from(item));
    part = options::list(std::move(items));
  } else if (from.contains("map")) {
    part = options::map();
    for (const auto& entry : from.at("map").items()) part.set(entry.key(), options_from(entry.value()));
  }
  part.placed_at(from.value("place", ""));
  return part;
}

json plain_form(const options& part) {
  if (part.type() == options::kind::scalar) return part.text();
  json form;
  if (part.type() == options::kind::map) {
    form = json::object();
    for (const options& entry : part.entries()) form[entry.name()] = plain_form(entry);
  } else if (part) {
    form = json::array();
    for (const options& item : part.items()) form.push_back(plain_form(item));
  }
  return form;
}

options plain_options(const json& from) {
  options part;
  if (from.is_object()) {
    part = options::map();
    for (const auto& entry : from.items()) part.set(entry.key(), plain_options(entry.value()));
  } else if (from.is_array()) {
    std::vector<options> items;
    for (const json& item : from) items.push_back(plain_options(item));
    part = options::list(std::move(items));
  } else if (!from.is_null()) {
    part = options::scalar(from.is_string() ? from.get<std::string>() : from.dump());
  }
  return part.placed_at("request");
}

}  // namespace meander::json_parts
