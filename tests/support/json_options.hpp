#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <meander/json.hpp>
#include <meander/options.hpp>

namespace meander::test {

inline options options_of(value content) {
  if (content.type() == value::kind::text) return options::scalar(std::string(content.as_text()));
  if (content.type() == value::kind::array) {
    std::vector<options> items;
    for (const value each : content.as_array()) items.push_back(options_of(each));
    return options::list(std::move(items));
  }
  if (content.type() == value::kind::object) {
    auto entries = options::map();
    for (const member& each : content.as_object())
      entries.set(std::string(each.name), options_of(each.content));
    return entries;
  }
  std::string text;
  append_json(text, content);
  return options::scalar(text);
}

/// Options from JSON, such as `{"key": "site", "window": {"size": "7d"}}`.
inline options options_of(std::string_view json) {
  arena memory;
  return options_of(parse_json(json, memory));
}

}  // namespace meander::test
