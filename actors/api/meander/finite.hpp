#pragma once

// No record of finite input is late, whatever its order. For that the runtime scans a finite source's times
// before the first record flows, and keeps the watermark behind every record that is still to come.
//
// The scan reads a second instance of the source, restored to the position of the first. What is declared
// here lets it do less than the job does. It may see records that the job will reject or leave out.

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <meander/blueprint.hpp>
#include <meander/time.hpp>

namespace meander {

/// Whether any of the names or paths is this field, or leads into it.
bool is_wanted(std::string_view field, const std::vector<std::string>& wanted);

/// What blueprint::make_skimmer is asked for. With `time`, or from a source that has event time, reads need
/// only give `places` and `times`.
struct scan_request {
  /// Reads the times of a source that has none itself. A record for which it fails must be rejected.
  std::optional<time_reader> time;
  /// The only fields that the records need have.
  std::vector<std::string> fields;
  /// Nothing may be left out. Asked only of a source that is not `finite`, which has no other way to be read.
  bool whole = false;
};

/// What the scan does in place of a component. It takes one input at a time.
struct scan_stage {
  /// The fields of its input that the wanted ones depend on.
  std::vector<std::string> needs;
  /// Makes an operation that keeps no state. Null if the wanted fields pass unchanged.
  decltype(blueprint::make) make;
  /// That operation only leaves records out.
  bool filters = false;
  /// The component may supply a wanted field that a record lacks, in a way that the scan cannot follow.
  bool adds_fields = false;
  /// From a component that assigns event time: reads it from what `make` puts out.
  std::optional<time_reader> time;
  /// How much later a record's event time may be than that of the input record that gave it those fields.
  timestamp delay = 0;
  /// The wanted fields cannot be worked out from one input.
  bool is_unknowable = false;
};

}  // namespace meander
