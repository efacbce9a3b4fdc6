#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "storage/database.hpp"

namespace meander {

/// Where in its data folder a node has its database for large values.
inline constexpr const char* bulk_folder = "bulk";

/// Two databases as one: `bulk` has the keys that `is_bulk` picks. A database writes one batch at a time, so
/// large writes get one of their own, and never hold up a small one that a job is waiting for.
///
/// A batch or a scan must stay within one of the two.
std::unique_ptr<database> divide_database(std::unique_ptr<database> prompt, std::unique_ptr<database> bulk,
                                          std::function<bool(std::string_view key)> is_bulk);

}  // namespace meander
