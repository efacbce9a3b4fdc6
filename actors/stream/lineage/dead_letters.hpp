#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <meander/table.hpp>

#include "actors/engine/plan/job_graph.hpp"

namespace meander {

/// Where a record came from, as in "gauges.csv line 12".
std::string describe_origin(const job_graph& graph, std::uint64_t origin);

/// Collects rows with the fields component, place, cause and record.
class dead_letters {
 public:
  dead_letters();

  /// Copies what it is given.
  void add(std::string_view component, std::string_view place, std::string_view cause, value record);
  records_ptr take() && { return std::move(rows_); }

 private:
  std::shared_ptr<table> rows_;
};

}  // namespace meander
