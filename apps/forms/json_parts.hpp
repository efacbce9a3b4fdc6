#pragma once

// What the readers and writers of JSON share. Mistakes are thrown, and read_json() catches them.

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include <meander/error.hpp>
#include <meander/options.hpp>

#include "actors/stream/job/status.hpp"
#include "storage/base/result.hpp"

namespace meander::json_parts {

using json = nlohmann::ordered_json;
using names = std::vector<std::string>;

/// In the order of their enum.
inline const names structure_names{"source", "stateless", "keyed", "sequential"};

std::string line_of(const json& content);
json parse_json(std::string_view text);

template <class T>
result<T> read_json(std::string_view text, T (*convert)(const json&)) {
  try {
    return convert(parse_json(text));
  } catch (const json::exception& error) {
    const std::string cause = error.what();  // It starts with the library's code for it, in brackets.
    return failure{failure::kind::invalid, "wrong JSON:" + cause.substr(cause.find(']') + 1)};
  } catch (const job_error& error) {
    return failure{failure::kind::invalid, error.what()};
  }
}

std::size_t index_of(const std::string& name, const names& choices, const std::string& what);
void allow_members(const json& object, const names& members);

/// `choices` are in the order of the enum.
const std::string& name_among(auto choice, const names& choices) {
  return choices.at(static_cast<std::size_t>(choice));
}

/// What to_string() calls each value of an enum, up to its last.
template <class Enum>
names names_through(Enum last) {
  names all;
  for (int each = 0; each <= static_cast<int>(last); ++each)
    all.push_back(to_string(static_cast<Enum>(each)));
  return all;
}

template <class Enum>
Enum choice_in(const json& object, const char* member, const names& choices) {
  return static_cast<Enum>(index_of(object.at(member).get<std::string>(), choices, member));
}

/// A tree in which every part keeps its place.
json options_form(const options& part);
options options_from(const json& from);
/// JSON as a person writes it.
json plain_form(const options& part);
options plain_options(const json& from);

// Defined in adaptation_json.cpp.
json entry_form(const adaptation_entry& entry);
adaptation_entry entry_from(const json& from);

}  // namespace meander::json_parts
