#pragma once

// How an adaptation gets into a job's queue and history, both of which are bounded so that the job's record
// fits the store. transaction.hpp takes it from there.

#include <cstddef>
#include <cstdint>
#include <string>

#include "actors/stream/job/job_record.hpp"

namespace meander {

/// In bytes, of an entry's `who`, `why` and `detail`.
constexpr std::size_t longest_history_text = 500;

/// Returns the request's AID. Fails if the job is not running or its queue is full.
result<std::uint64_t> queue_adaptation(job_record& job, const adaptation_request& request,
                                       std::int64_t wall_ms);

/// Queues what a component has asked for, or notes in the history why not.
void queue_control_event(job_record& job, const std::string& asker, control_event event,
                         std::int64_t wall_ms);

/// Adds a line to the history for something that the controller has done by itself.
void note_in_history(job_record& job, std::string what, const std::string& why, std::int64_t wall_ms);

/// With room to spare, since the record grows while the job runs.
bool fits_store(const job_record& job);

/// The history must hold that AID.
adaptation_entry& entry_of(job_record& job, std::uint64_t aid);

}  // namespace meander
