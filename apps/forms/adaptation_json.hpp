#pragma once

// The JSON of adaptations and drains, under the rules of json_forms.hpp.

#include <cstdint>
#include <string>
#include <string_view>

#include "actors/stream/job/status.hpp"
#include "actors/stream/job/submission.hpp"
#include "storage/base/result.hpp"

namespace meander {

std::string json_text(const adaptation_entry& entry);
/// {"job": NAME, "history": [ENTRY, ...]}
std::string history_json(const job_status& job);

/// Fails on text that is not UTF-8.
result<std::string> json_text(const adaptation_request& request);
/// The changes may be plain JSON, or the tree that json_text() writes.
result<adaptation_request> read_adaptation_request(std::string_view text);

/// {"aid": AID}
std::string aid_json(std::uint64_t aid);
result<std::uint64_t> read_aid(std::string_view text);

/// The body of a request to drain, which may be empty.
result<drain_order> read_drain_order(std::string_view text);

}  // namespace meander
