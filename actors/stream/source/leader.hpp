#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "actors/runtime/message_sender.hpp"
#include "actors/stream/job/reports.hpp"
#include "actors/stream/source/source_messages.hpp"
#include "actors/stream/task/task_messages.hpp"
#include "storage/base/clock.hpp"

namespace meander {

/// What a source has to offer for the next step.
struct source_outlook {
  /// How many steps its records, or news of its own, would fill.
  std::size_t steps_ready = 0;
  bool finished = false;
  bool log_half_full = false;
  source_alignment stance;
};

/// The first source's second job: decides when there is a step and what its header says, and opens durable
/// steps to the other sources.
class leader {
 public:
  /// More unfinished checkpoints would only queue up.
  static constexpr std::size_t max_unstable_barriers = 2;

  /// `clock` is that of the stable step.
  leader(const job_graph& graph, const job_record& plan, timestamp clock, instant now, message_sender& out);

  void follow(const job_record& plan);
  void receive(const address& from, const msg::follow& news);
  void receive(const address& from, const msg::step_request& asked);

  /// The next step's header, if a step is due. It may be `extra_steps` further ahead of a follower than
  /// usual.
  std::optional<step_header> decide(const source_outlook& own, step_number extra_steps, instant now,
                                    timestamp wall_ms) const;
  /// Notes a step, whether it was just decided or found in the log.
  void sealed(const step_header& header, bool replayed, instant now);
  /// Lets the other sources seal the steps up to this one.
  void open_through(step_number durable, duration log_delay);
  /// To the farthest of them.
  duration round_trip() const;

  /// When decide() may change its answer although nothing has happened.
  std::optional<instant> next_deadline(instant now, timestamp wall_ms) const;
  const std::optional<job_end>& end() const { return end_; }

 private:
  struct follower {
    address where;  ///< On node 0 until it has spoken.
    msg::follow news;
    step_number next_to_open = 0;
    /// Its watermark after each chunk that it has ready, by the count of chunks.
    std::map<std::uint64_t, timestamp> forecast;
  };

  /// Of records that cycles and spools have yet to pass on.
  enum class backlog : std::uint8_t { unknown, some, none };

  /// What the follower will have to offer once it has sealed as many steps as the leader.
  source_outlook outlook_of(const follower& other) const;
  backlog held_records() const;
  bool may_barrier() const { return unmarked_steps_ && barriers_.size() < max_unstable_barriers; }
  timestamp next_wake() const;

  message_sender& out_;
  duration interval_;
  bool lockstep_;
  step_number first_step_;
  step_number stable_;
  bool stopping_ = false;
  std::uint64_t wanted_barrier_request_ = 0;
  std::uint64_t wanted_settings_ = 0;
  /// The components that have a spool, and the tasks that have one or close a cycle.
  std::set<std::uint16_t> spooling_;
  std::vector<std::pair<task_id, share>> holding_tasks_;

  step_number sealed_;
  timestamp clock_;
  std::uint64_t barrier_request_;
  std::uint64_t settings_;
  /// The headers after the stable step, and which of them are barriers.
  std::deque<step_header> headers_;
  std::deque<step_number> barriers_;
  bool unmarked_steps_ = false;
  instant last_barrier_;
  std::optional<job_end> end_;
  std::map<task_id, follower> followers_;
  std::map<task_id, msg::step_request> step_requests_;
};

}  // namespace meander
