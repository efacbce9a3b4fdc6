#pragma once

// What the runtime sees of a parallel module. <meander/parallel.hpp> makes all this from typed code.

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <meander/catalog.hpp>

namespace meander {

/// The largest record that a module with declared operations takes, as it would travel between nodes.
inline constexpr std::size_t max_module_record_bytes = std::size_t{256} << 20;

/// Keeps the partial results of the records at hand, by row and name.
class partial_store {
 public:
  virtual ~partial_store() = default;
  virtual void save(cause row, std::string name, std::string bytes) = 0;
  /// Null if nothing was saved under that name.
  virtual const std::string* find(cause row, const std::string& name) const = 0;
};

/// One of the parts into which a record is cut.
struct part_place {
  std::uint16_t index = 0;
  std::uint16_t count = 1;
};

/// A worker's share of one record.
class record_part {
 public:
  virtual ~record_part() = default;
  virtual void encode(std::string& out) const = 0;
};

/// A record that is being worked on in parts.
struct scattered_record {
  std::shared_ptr<const void> record;
  std::uint32_t rounds = 0;
  std::vector<std::shared_ptr<record_part>> parts;
};

/// What the parts of a stencil put out in the round before, by their index.
using halo_bytes = std::map<std::uint16_t, std::string_view>;

/// The head scatters and gathers, and each worker does the rest on an operation of its own. An exception
/// from any call rejects the record.
class data_parallel_operation : public operation {
 public:
  /// Cuts the record into at most `degree` parts, and at least one. Here and below `saved` may be null.
  virtual scattered_record scatter(const records_ptr& rows, cause row, std::uint16_t degree,
                                   partial_store* saved) = 0;
  virtual std::shared_ptr<record_part> decode_part(std::string_view bytes) = 0;
  /// The parts from which this one hears in a round after the first.
  virtual std::vector<std::uint16_t> stencil(part_place place, std::uint32_t round) = 0;
  virtual std::string round(record_part& share, part_place place, std::uint32_t number,
                            const halo_bytes& heard, partial_store* saved) = 0;
  virtual std::string result(record_part& share) = 0;
  /// Returns exactly one record.
  virtual records_ptr gather(const scattered_record& whole, std::span<const std::string> results) = 0;

  /// Works each record as a single part.
  void process(const step_input& in, step_output& out) final;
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

struct operation_design {
  std::string name;
  /// If so, `make` returns a data_parallel_operation.
  bool data_parallel = false;
  /// Labels that the nodes of its workers must have, unless the job says otherwise.
  std::map<std::string, std::string> required_labels;
  control_logic control;
  std::function<std::unique_ptr<operation>(const task_context&)> make;
};

struct module_design {
  std::vector<operation_design> operations;
  /// What every operation puts out.
  const record_type* results = nullptr;
  /// If set, the module puts out each input row with its result's fields in place of these.
  std::optional<std::vector<std::string>> replaced_fields;

  /// Turns an operation's output into the module's.
  void finish(const step_input& in, step_output& out) const;
};

/// One way of doing a module's work: a stateless component type under a name.
struct operation_type {
  operation_design design;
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
  /// See module_design::replaced_fields.
  std::optional<std::vector<std::string>> replaces;
};

/// A component type, for registry::add(), that can switch among these operations. The first is the default.
/// All must put out the same type of record. Throws `job_error` if there is none or two have one name.
component_type parallel_module(std::string name, std::vector<operation_type> operations,
                               module_traits traits = {});

/// One part after the other. They have one type, and none is null. Null if there is none.
records_ptr concatenate(std::span<const records_ptr> parts);

namespace detail {

/// `add` registers exactly one type, named "operation".
operation_type typed_operation(std::string name, bool data_parallel,
                               const std::function<void(catalog&)>& add);

}  // namespace detail

}  // namespace meander
