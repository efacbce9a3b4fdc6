#pragma once

// A parallel module and its operations, which <meander/parallel.hpp> makes from typed code.

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <meander/catalog.hpp>

namespace meander {

/// One of the parts into which a record is cut.
struct part_place {
  std::uint16_t index = 0;
  std::uint16_t count = 1;
};

/// What an operation's control logic sees.
struct module_view {
  /// The workers that the job's plan gives it, and how many of them it can reach.
  std::uint16_t workers = 0;
  std::uint16_t reachable = 0;
  /// The records that it has taken in and not yet finished.
  std::uint64_t backlog = 0;
  /// What one record has lately taken on its worker, or on the slowest of its parts' workers.
  std::chrono::nanoseconds work_time{0};
};

/// Called four times a second while its operation is the active one. A request is made once, and again only
/// after the logic has answered otherwise.
using control_logic = std::function<std::optional<control_event>(const module_view&)>;

namespace detail {

struct operation_design {
  std::string name;
  /// If so, `make` returns a data_parallel_operation.
  bool data_parallel = false;
  /// Labels that the nodes of its workers must have, unless the job says otherwise.
  std::map<std::string, std::string> required_labels;
  control_logic control;
  std::function<std::unique_ptr<operation>(const task_context&)> make;
};

}  // namespace detail

/// One way of doing a module's work: a stateless component type under a name.
struct operation_type {
  detail::operation_design design;
  component_type type;

  /// Its workers run only on nodes with this label. An empty value matches any.
  operation_type needs_label(std::string label, std::string value = "") && {
    design.required_labels[std::move(label)] = std::move(value);
    return std::move(*this);
  }
  operation_type controlled_by(control_logic logic) && {
    design.control = std::move(logic);
    return std::move(*this);
  }
};

struct module_traits {
  std::string summary = "A parallel module written in C++.";
  /// If set, the module puts out each input row with its result's fields in place of these.
  std::optional<std::vector<std::string>> replaces;
};

/// A component type, for registry::add(), that can switch among these operations. The first is the default.
/// All must put out the same type of record. Throws `job_error` if there is none or two have one name.
component_type parallel_module(std::string name, std::vector<operation_type> operations,
                               module_traits traits = {});

namespace detail {

/// `add` registers exactly one type, named "operation".
operation_type typed_operation(std::string name, bool data_parallel,
                               const std::function<void(catalog&)>& add);

}  // namespace detail

}  // namespace meander
