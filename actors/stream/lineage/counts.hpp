#pragma once

#include <cstdint>
#include <string>

namespace meander {

/// What a task has done over the job's whole life. Saved with its checkpoints, so a replay counts nothing
/// twice.
struct record_counts {
  std::uint64_t in = 0;
  std::uint64_t out = 0;
  std::uint64_t rejected = 0;
  std::uint64_t late = 0;
  /// With `audit: true`, the sum of a hash of each record put out and its id, and the same of each record
  /// taken in. No layout changes a component's totals, and what it takes in is the sum of what its inputs put
  /// out.
  std::uint64_t digest = 0;
  std::uint64_t input_digest = 0;
  /// The place and cause of one of the rejections, and the place of one of the late records.
  std::string first_rejection;
  std::string first_late;

  record_counts& operator+=(const record_counts& other) {
    in += other.in;
    out += other.out;
    rejected += other.rejected;
    late += other.late;
    digest += other.digest;
    input_digest += other.input_digest;
    if (first_rejection.empty()) first_rejection = other.first_rejection;
    if (first_late.empty()) first_late = other.first_late;
    return *this;
  }
  bool operator==(const record_counts&) const = default;
  void serialize(auto& archive) {
    archive(in, out, rejected, late, digest, input_digest, first_rejection, first_late);
  }
};

}  // namespace meander
