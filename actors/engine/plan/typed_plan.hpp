#pragma once

#include <string>
#include <vector>

#include "actors/engine/plan/stages.hpp"

namespace meander {

/// What a component puts out. Empty for a sink.
struct output_schema {
  struct field {
    std::string name;
    data_type type = data_type::variant;
  };

  /// The name of its records' C++ type, if they have one.
  std::string record;
  std::vector<field> fields;
  /// Records may have further fields, which are variants.
  bool is_open = false;
};

/// A job's graph as `meander explain` shows it.
struct typed_plan {
  job_graph graph;
  std::vector<plan_stage> stages;
  /// One for each component.
  std::vector<output_schema> outputs;
};

/// `graph` is the job's, built with the `local` files. Throws `job_error`, as check_against_records() does.
typed_plan make_typed_plan(const job_description& job, job_graph graph, const catalog& types, files& local);

}  // namespace meander
