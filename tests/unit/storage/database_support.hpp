#pragma once

#include <map>
#include <stdexcept>
#include <string>

#include "storage/base/memory_disk.hpp"
#include "storage/kv/database.hpp"
#include "storage/kv/stored_form.hpp"
#include "tests/support/outcomes.hpp"

namespace meander::test {

using kind = failure::kind;
using table = std::map<std::string, std::string>;

constexpr std::size_t mebibyte = 1 << 20;

inline result<> put(database& data, std::string key, std::string value,
                    durability level = durability::synced) {
  write_batch batch;
  batch.put(std::move(key), std::move(value));
  return data.write(std::move(batch), level);
}

inline result<table> everything(database& data) {
  table found;
  const auto scanned = data.scan("", "\xff", [&](auto key, auto value) { found.emplace(key, value); });
  if (!scanned) return scanned.error();
  return found;
}

inline result<table> everything(disk& files) {
  const auto data = open_database(files, "/db");
  return data ? everything(**data) : data.error();
}

inline std::string file_ending(disk& files, std::string_view suffix, const std::string& folder = "/db",
                               std::string_view prefix = "") {
  for (const auto& name : must(files.list(folder))) {
    if (name.starts_with(prefix) && name.ends_with(suffix)) return folder + "/" + name;
  }
  throw std::runtime_error("no file ends in " + std::string(suffix));
}

}  // namespace meander::test
