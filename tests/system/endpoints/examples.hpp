#pragma once

#include <fmt/core.h>

#include <fstream>
#include <map>
#include <sstream>
#include <stdexcept>

#include <meander/json.hpp>

#include "tests/support/self_signed.hpp"
#include "tests/system/process_cluster.hpp"

namespace meander {

/// The block of a page under docs/guide that starts with these words.
inline std::string documented(const std::string& page, const std::string& start) {
  const std::string text = manual_page(page);
  const std::size_t first = text.find("\n" + start);
  if (first == std::string::npos)
    throw std::runtime_error(page + " has no example that starts with " + start);
  const std::string rest = text.substr(first + 1);
  return rest.substr(0, rest.find("```"));
}

/// What the whole lines say of each `n`: its `_id`, or "" for none, each time that it came.
inline std::map<std::int64_t, words> ids_by_number(const std::string& json_lines) {
  std::map<std::int64_t, words> found;
  std::istringstream lines(json_lines.substr(0, json_lines.rfind('\n') + 1));
  for (std::string line; std::getline(lines, line);) {
    arena memory;
    std::map<std::string_view, value> fields{{"_id", value::text("")}};
    for (const member& each : parse_json(line, memory).as_object()) fields[each.name] = each.content;
    found[fields.at("n").as_integer()].emplace_back(fields.at("_id").as_text());
  }
  return found;
}

/// Whether each number below `count` came, always with the same id, and no two with one.
inline testing::AssertionResult has_each_with_one_id(const std::string& json_lines, std::size_t count) {
  const auto found = ids_by_number(json_lines);
  std::map<std::string, std::int64_t> owners;
  for (const auto& [n, ids] : found) {
    if (std::ranges::count(ids, ids[0]) != std::ssize(ids))
      return testing::AssertionFailure() << n << " has several ids";
    owners[ids[0]] = n;
  }
  if (found.size() == count && owners.size() == count) return testing::AssertionSuccess();
  return testing::AssertionFailure() << found.size() << " records came, with " << owners.size() << " ids";
}

/// A file for the examples' sources, with the fields `site` and `n`.
inline void write_gauges(const workspace& here, int count) {
  std::string file = "site,n\n";
  for (int n = 0; n < count; ++n) file += fmt::format("s{},{}\n", n % 3, n);
  here.write("gauges.csv", file);
}

/// Writes cert.pem and key.pem, for this test's loopback address.
inline void make_certificate(const workspace& here) {
  write_self_signed(own_loopback_address(), here / "cert.pem", here / "key.pem");
}

}  // namespace meander
