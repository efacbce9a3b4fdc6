#pragma once

#include <memory>
#include <string>
#include <vector>

#include "actors/engine/plan/field_census.hpp"
#include "actors/engine/plan/job_graph_parts.hpp"

namespace meander {

/// Learns the fields of what a `file_source` or a `lookup` will read, from the header or else by reading as
/// many records as it is asked to. A followed file is taken as it is now. Trouble with a file only leaves its
/// fields unknown, since the component reports that when it starts.
class file_survey {
 public:
  /// `used` is as in field_notes.
  file_survey(const graph_parts::declaration& declared, std::vector<std::string> used, const catalog& types,
              const std::string& folder, files& local);
  file_survey(const file_survey&) = delete;
  file_survey& operator=(const file_survey&) = delete;

  /// Those found so far. Empty if they cannot be known.
  const std::vector<std::string>& fields() const { return has_header_ ? header_ : census_.fields(); }
  /// Whether there may be more fields.
  bool is_partial() const { return !has_header_ && !is_at_end_; }
  bool has_header() const { return has_header_; }
  /// Reads some more records.
  void read_on();
  /// The first records, or null.
  records_ptr sample();
  /// Of the columns under a header, which keep the types that they begin with. JSON promises none.
  field_types column_types();

 private:
  void give_up();

  task_context context_;
  blueprint design_;
  std::unique_ptr<source_operation> reader_;
  bool has_header_ = false;
  bool is_at_end_ = false;
  std::vector<std::string> header_;
  field_census census_;
  records_ptr sample_;
};

}  // namespace meander
