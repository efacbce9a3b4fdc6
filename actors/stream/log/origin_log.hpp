#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "actors/runtime/message_sender.hpp"
#include "actors/stream/job/job_record.hpp"
#include "actors/stream/log/log_messages.hpp"

namespace meander {

/// An origin's side of its replicated log. An entry is durable once `replicas` nodes have synced it, the
/// origin's own among them. That is all of them, unless the origin has spares.
///
/// A new owner fences one witness among the old set more than that had spares: a holder that has run ever
/// since it was given the log. The latest of their logs has every acknowledged entry, and no more can be
/// acknowledged. Any other holder's disk may have gone back in time, so for want of witnesses it hears all.
///
/// The owner installs that log on all of the new set, and serves only after the controller has recorded the
/// set. An owner whose replicas change installs from its own memory, and meanwhile goes on with what is
/// durable by both sets. No step rests on a clock.
class origin_log {
 public:
  struct adoption {
    std::vector<log_entry> entries;
    /// The last step that stays as it is. An entry after it is kept until append() takes its place.
    step_number sealed = 0;
  };
  /// Given the entries that a new owner has found, says what to install.
  using adopter = std::function<result<adoption>(const std::vector<log_entry>&)>;

  origin_log(std::string name, const task_id& self, adopter adopt, message_sender& out);

  void follow(const job_record& plan);
  void resync(node_id node);
  void receive(node_id from, const msg::log_reply& reply);

  /// Whether the log has been taken over, after which entries can be added at any time.
  bool recovered() const { return recovered_; }
  void append(log_entry entry);
  step_number appended() const { return appended_; }
  step_number durable() const { return durable_; }
  /// Of the entries after the stable step.
  std::size_t bytes() const { return bytes_; }

  std::uint64_t installed_epoch() const { return phase_ == phase::installed ? plan_.epoch : 0; }
  /// The nodes whose answer it needs to get on.
  node_set awaited() const;
  /// Whether it has copies enough, but too few of them from witnesses.
  bool is_in_doubt() const { return fenced_.size() > plan_.spares; }
  /// Set if no holder can give the log.
  const std::optional<failure>& failed() const { return failed_; }
  /// Why one holder could not, while the others have yet to answer.
  std::string unreadable_copy() const { return recovered_ ? "" : unreadable_cause_; }

 private:
  enum class phase : std::uint8_t { fencing, installing, installed };

  void begin_epoch();
  void ask(node_id node);
  void fenced(node_id holder, const msg::log_reply& reply);
  void choose_copy();
  void note_unreadable(node_id holder, const failure& cause);
  result<> take_over(const std::vector<log_entry>& entries);
  void installed(node_id replica);
  void replicate();
  /// The last step that our own replica has acknowledged, and all but `spares` of these.
  step_number acknowledged_by(const node_set& replica_nodes, std::size_t spares) const;
  void begin_install();
  void update_durable();
  void store(log_entry entry);
  std::vector<log_entry> entries_between(step_number after, step_number last) const;

  std::string name_;
  task_id self_;
  adopter adopt_;
  message_sender& out_;

  log_plan plan_;
  node_set replica_nodes_;
  node_id own_replica_ = 0;
  std::size_t spares_ = 0;
  step_number stable_ = 0;
  phase phase_ = phase::fencing;
  bool recovered_ = false;
  /// Whether the controller has recorded a set of this owner's.
  bool serves_ = false;
  std::optional<failure> failed_;
  std::map<node_id, msg::log_reply> fenced_;
  node_set unreadable_;
  std::string unreadable_cause_;

  std::map<step_number, std::string> entries_;
  std::size_t bytes_ = 0;
  step_number appended_ = 0;
  step_number durable_ = 0;
  /// What this epoch installs. It stays the same however often it is sent.
  std::vector<log_entry> installed_;
  step_number installed_through_ = 0;
  /// For each replica that has installed this epoch's log, the last step that it has acknowledged.
  std::map<node_id, step_number> acknowledged_;
  /// A replica has one append on its way at a time, with all that it lacks. A lost one then leaves no hole in
  /// its log, and entries that are sealed meanwhile share the next sync.
  node_set appending_;
};

}  // namespace meander
