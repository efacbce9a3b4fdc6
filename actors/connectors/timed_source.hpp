#pragma once

// Gives a source a `time_history`, and saves that with its position.

#include <functional>
#include <memory>
#include <optional>

#include <meander/time.hpp>

namespace meander {

/// Makes the source itself, which reads its times with this reader or copies of it. Its positions must not
/// start with eight bytes 0xFF.
using timed_source_maker =
    std::function<std::unique_ptr<source_operation>(const std::optional<time_reader>&, const task_context&)>;

/// Whether a second reader can run ahead of a source, to find a date that shows the order of day and month.
enum class look_ahead : std::uint8_t { impossible, to_the_end, until_silent };

/// Sets the blueprint's `event_time` and `make_source`. `look_ahead::to_the_end` is for a repeatable source.
void set_timed_source(blueprint& design, const std::optional<time_reader>& time, look_ahead reach,
                      timed_source_maker make);

/// A copy of a plan, with another reader as its `time`.
template <class Plan>
Plan with_time(Plan plan, const std::optional<time_reader>& time) {
  plan.time = time;
  return plan;
}

}  // namespace meander
