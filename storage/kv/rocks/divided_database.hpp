#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "storage/kv/database.hpp"

namespace meander {

/// Where in its data folder a node has its database for large values.
inline constexpr const char* bulk_folder = "bulk";

/// Opens two databases as one: that in `folder`, and one in its bulk folder for the keys that `is_bulk`
/// picks. A database writes one batch at a time, so large writes get one of their own, and never hold up a
/// small one that a job is waiting for. If either is damaged, neither is changed.
///
/// On a full disk, erasures still work, and so do a few MiB of writes to the keys that `is_essential` picks,
/// which are those that it takes to decide on an erasure. Other writes are refused.
///
/// A batch or a scan must stay within one of the two.
result<std::unique_ptr<database>> open_divided_database(
    disk& files, const std::string& folder, std::function<bool(std::string_view key)> is_bulk,
    std::function<bool(std::string_view key)> is_essential);

}  // namespace meander
