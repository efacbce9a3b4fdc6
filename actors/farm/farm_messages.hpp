#pragma once

// What the head of a parallel module and its workers say to each other. Within a node they share records, and
// between nodes they send bytes.

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "actors/runtime/address.hpp"
#include "actors/stream/step_work.hpp"

namespace meander {

namespace detail {
class record_part;
}

/// Rises over all attempts of a head.
using order_id = std::uint64_t;

/// Partial results by row and name.
using partial_map = std::map<std::pair<std::uint32_t, std::string>, std::string>;

namespace msg {

/// Some rows of a step, for a farm's worker.
struct chunk_order {
  order_id id = 0;
  step_work work;
  /// Of `work`. Between nodes that holds just these, in `bytes`.
  row_range rows;
  std::string bytes;
  /// By row of the chunk.
  partial_map partials;

  void serialize(auto& archive) { archive(id, work, rows, bytes, partials); }
};

struct chunk_done {
  order_id id = 0;
  std::chrono::microseconds took{0};
  /// With causes that count from the chunk's first row. Between nodes its rows are in `bytes`.
  step_output output;
  std::string bytes;

  void serialize(auto& archive) {
    archive(id, took, output.causes, output.rejected, output.late, output.events, bytes);
  }
};

/// One part of a record, for a data-parallel worker.
struct part_order {
  order_id id = 0;
  /// The head's orders that are not yet done, this one included. A worker forgets the earlier ones.
  std::vector<order_id> open;
  std::uint64_t settings_aid = 0;
  /// The worker of each part.
  std::vector<address> team;
  std::uint32_t rounds = 0;
  std::string bytes;
  std::shared_ptr<detail::record_part> shared;

  void serialize(auto& archive) { archive(id, open, settings_aid, team, rounds, bytes); }
};

/// What a part has put out in a round, for a part whose stencil has it.
struct halo {
  address head;
  order_id id = 0;
  std::uint32_t round = 0;
  std::uint16_t part = 0;
  std::string bytes;

  void serialize(auto& archive) { archive(head, id, round, part, bytes); }
};

struct part_done {
  order_id id = 0;
  /// From its first round to its result.
  std::chrono::microseconds took{0};
  std::string result;
  std::optional<std::string> rejection;
  /// In place of all that: one of its halos may have been lost, so the record must be scattered again.
  bool broken = false;

  void serialize(auto& archive) { archive(id, took, result, rejection, broken); }
};

struct partial_saved {
  order_id id = 0;
  std::uint32_t row = 0;
  std::string name;
  std::string bytes;

  void serialize(auto& archive) { archive(id, row, name, bytes); }
};

/// Follows the head's orders up to `through` on their way. Any of them that is neither done nor held when
/// the answer comes was lost.
struct work_query {
  order_id through = 0;
  std::vector<order_id> open;

  void serialize(auto& archive) { archive(through, open); }
};

struct work_report {
  order_id through = 0;
  std::vector<order_id> held;

  void serialize(auto& archive) { archive(through, held); }
};

/// The worker's code has failed in a way that is no record's fault.
struct worker_failed {
  failure::kind what = failure::kind::invalid;
  std::string message;

  void serialize(auto& archive) { archive(what, message); }
};

/// Everything between heads and workers.
struct work {
  std::variant<chunk_order, chunk_done, part_order, halo, part_done, partial_saved, work_query, work_report,
               worker_failed>
      content;

  void serialize(auto& archive) { archive(content); }
};

}  // namespace msg
}  // namespace meander
