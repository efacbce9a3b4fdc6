#include <meander/detail/keyed_operation.hpp>

namespace meander::detail {

bool admit_timer(bool has_callback, const std::optional<timer>& firing, bool on_clock, timestamp time) {
  if (!has_callback) throw fatal_error("a timer was set, but the component has no on_timer callback");
  // Otherwise a timer that renews itself would keep the job from ever ending.
  if (firing && firing->ending) return false;
  if (time == no_time) throw record_error("a timer was set for no_time: the record has no event time");
  // Where such a timer would fire among those of other keys depends on which keys share the task.
  if (firing && firing->on_clock == on_clock && time <= firing->time) {
    throw record_error("the timer for " + std::to_string(firing->time) + " set one for " +
                       std::to_string(time) + ", which is not later");
  }
  return true;
}

}  // namespace meander::detail
