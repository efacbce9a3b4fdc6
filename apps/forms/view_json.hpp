#pragma once

// The JSON of what monitors measure, and of a policy's entry.

#include <memory>
#include <string>
#include <string_view>

#include <meander/options.hpp>

#include "storage/base/result.hpp"

namespace meander {

struct cluster_facts;

std::string json_text(const cluster_facts& facts);
result<std::shared_ptr<const cluster_facts>> read_cluster_facts(std::string_view text);

std::string policy_entry_json(const options& entry);
result<options> read_policy_entry(std::string_view text);

}  // namespace meander
