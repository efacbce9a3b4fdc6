#pragma once

// What the runtime sees of a parallel module.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <meander/module.hpp>

namespace meander::detail {

/// Keeps the partial results of the records at hand, by row and name.
class partial_store {
 public:
  virtual ~partial_store() = default;
  virtual void save(cause row, std::string name, std::string bytes) = 0;
  /// Null if nothing was saved under that name.
  virtual const std::string* find(cause row, const std::string& name) const = 0;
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

struct module_design {
  std::vector<operation_design> operations;
  /// What every operation puts out.
  const record_type* results = nullptr;
  /// See module_traits::replaces.
  std::optional<std::vector<std::string>> replaced_fields;

  /// Turns an operation's output into the module's.
  void finish(const step_input& in, step_output& out) const;
};

/// One part after the other. They have one type, and none is null. Null if there is none.
records_ptr concatenate(std::span<const records_ptr> parts);

}  // namespace meander::detail
