#pragma once

#include <cstdint>

#include "actors/engine/plan/field_census.hpp"
#include "actors/engine/vector/batch.hpp"
#include "actors/stream/job/reports.hpp"

namespace meander {

/// Tells the controller which fields a file source's records have, for as long as the job has unseen fields.
class field_watch {
 public:
  void look(const batch& published, const unseen_fields& wanted);
  /// A followed file has no more for now.
  void note_pause();
  /// Those records may have passed before a restart.
  void note_end(bool has_had_records);

  const field_report& report() const { return report_; }

 private:
  field_census census_;
  std::uint64_t records_ = 0;
  field_report report_;
};

}  // namespace meander
