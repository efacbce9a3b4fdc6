#pragma once

// The running part of a component. The runtime makes one operation for each task, and calls it from one
// thread at a time: restore() if there is a checkpoint, start(), then process() for every step and save()
// after checkpoint barriers. What it puts out must be a function of its state and the steps alone, since
// after a failure the same steps are processed again.

#include <cstddef>
#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>

#include <meander/files.hpp>
#include <meander/step.hpp>

namespace meander {

class event_bus;

/// Keys hash to this many groups, so it is also the most tasks that a component can have.
inline constexpr std::uint16_t key_group_count = 128;
using key_group = std::uint16_t;

/// The key groups in [first, end).
struct group_range {
  key_group first = 0;
  key_group end = key_group_count;

  bool contains(key_group group) const { return first <= group && group < end; }
  bool operator==(const group_range&) const = default;
  void serialize(auto& archive) { archive(first, end); }
};

/// The same on every machine and in every release: stored state depends on it.
std::uint64_t stable_hash(std::string_view bytes, std::uint64_t seed = 0);

/// Takes the hash's highest bits, which leaves the low ones for hash tables.
constexpr key_group group_of_hash(std::uint64_t hash) {
  return static_cast<key_group>(((hash >> 48) * key_group_count) >> 16);
}

namespace detail {
class partial_store;
}

/// Valid for the life of the operation.
struct task_context {
  std::string job;
  std::string component;
  group_range groups;
  meander::files* files = nullptr;
  /// The cluster's brokers: see <meander/event_bus.hpp>.
  event_bus* events = nullptr;
  /// Requested when the task is to end; a call that blocks should then return.
  std::stop_token stop;
  /// The files that this component declares to write were written by an earlier, discarded run of this job.
  bool owns_output = false;
  /// With `owns_output`: the last operation::output_seal() of that run.
  std::string earlier_seal;
  /// The job was edited since the checkpoint, so a replay may rightly differ from what was put out before.
  bool edited = false;
  /// Set for a farm's worker. See partial_results in <meander/parts.hpp>.
  detail::partial_store* partials = nullptr;
  /// Version 0.1.0 began the job, and its steps must repeat: long numbers are read and summed as floats, and
  /// a join puts out its pairs as they arise.
  bool rounds_numbers = false;
  /// Only finite sources lead to the component, and the job has no cycle.
  bool has_repeatable_input = false;
};

/// Takes a task's state, as one segment of bytes per key group that has changed.
class state_writer {
 public:
  virtual ~state_writer() = default;
  /// If the group has changed, it must be saved whole: it has no segment yet, or its chain has grown long.
  virtual bool wants_whole(key_group group) const = 0;
  virtual void put_whole(key_group group, std::string bytes) = 0;
  /// What changed since the group was last saved or restored.
  virtual void put_changes(key_group group, std::string bytes) = 0;
};

class operation {
 public:
  virtual ~operation() = default;

  /// Called for each segment of a group's chain: the whole one, then the changes in order. Throws if the
  /// state does not fit.
  virtual void restore(key_group /*group*/, std::string_view /*segment*/) {}
  /// No record reaches a new component before its first save() is durable.
  virtual void start() {}
  virtual void process(const step_input& in, step_output& out) = 0;
  /// A sequential component puts its whole state to group 0, changed or not, since that is also how it gets
  /// to the next operation when options are set. A sink makes what it has written durable first.
  virtual void save(state_writer& /*out*/) {}
  /// Lets a large save be spread between the steps that follow its barrier. It is called until it returns
  /// true, should write about `bytes` each time, and puts the state as it was at the first of those calls.
  virtual bool save_some(state_writer& out, std::size_t /*bytes*/) {
    save(out);
    return true;
  }
  /// A few bytes by which a later run can tell that the declared files are still as save() last left them.
  virtual std::string output_seal() const { return {}; }
  /// The clock time at which the operation wants a step even if there is no input.
  virtual timestamp next_clock_timer() const { return end_of_time; }
  /// Called between calls of process(), before the component is adapted. Throws to refuse, which leaves the
  /// job as it is.
  virtual void prepare(const change& /*proposed*/) {}
  /// When its options are set, a keyed component's new operation takes the state of the one before, in place
  /// of restore(). Required by blueprint::inherits_state. A sequential one is saved and restored instead.
  virtual void inherit(operation& /*previous*/) {}
};

class source_operation {
 public:
  virtual ~source_operation() = default;

  /// Goes to a value that position() returned. Throws if the input is no longer what it was.
  virtual void restore(std::string_view /*position*/) {}
  virtual void start() {}
  /// Reads at most `limit` records, rejected ones included, and about a mebibyte at most. It may block, and
  /// may return nothing. For a repeatable source, the result depends on the position and `limit` alone.
  virtual void read(std::size_t limit, source_output& out) = 0;
  /// Where reading would go on. A repeatable source's replay must arrive at the same bytes, so a checksum
  /// in them makes the runtime notice changed input.
  virtual std::string position() const = 0;
  /// Everything before `position` will survive any failure. May be called during read(), from another thread.
  virtual void durable(std::string_view /*position*/) {}
};

}  // namespace meander
