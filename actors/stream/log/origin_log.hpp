#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "actors/replication/log_writer.hpp"
#include "actors/runtime/message_sender.hpp"
#include "actors/stream/job/job_record.hpp"
#include "actors/stream/log/log_messages.hpp"

namespace meander {

/// An origin's side of its replicated log. An entry is durable once `replicas` nodes have synced it, the
/// origin's own among them. That is all of them, unless the origin has spares.
///
/// A new owner fences the old set until it has witnesses enough, or has heard all. The latest of their logs
/// has every acknowledged entry, and no more can be acknowledged. The owner installs that log on all of the
/// new set, and serves only after the controller has recorded the set. An owner whose replicas change
/// installs from its own memory, and meanwhile goes on with what is durable by both sets. No step rests on a
/// clock.
class origin_log final : private log_writer<log_entry, installed_log>::owner {
 public:
  using adoption = installed_log;
  /// Given the entries that a new owner has found, says what to install.
  using adopter = std::function<result<adoption>(const std::vector<log_entry>&)>;

  origin_log(std::string name, const task_id& self, adopter adopt, message_sender& out);

  void follow(const job_record& plan);
  void resync(node_id node);
  void receive(node_id from, const msg::log_reply& reply);

  /// Whether the log has been taken over, after which entries can be added at any time.
  bool recovered() const { return writer_.has_value(); }
  void append(log_entry entry) { append({&entry, 1}); }
  /// They share a sync. Moves from them.
  void append(std::span<log_entry> entries);
  step_number appended() const { return appended_; }
  step_number durable() const { return durable_; }
  /// Of the entries after the stable step.
  std::size_t bytes() const { return entries_.bytes(); }

  std::uint64_t installed_epoch() const { return is_installed_ ? plan_.epoch : 0; }
  /// The nodes whose answer it needs to get on.
  node_set awaited() const;
  /// Whether it has copies enough, but too few of them from witnesses.
  bool is_in_doubt() const { return fenced_.size() > plan_.spares; }
  /// Set if no holder can give the log.
  const std::optional<failure>& failed() const { return failed_; }
  /// Why one holder could not, while the others have yet to answer.
  std::string unreadable_copy() const { return recovered() ? "" : unreadable_cause_; }

 private:
  using writer = log_writer<log_entry, installed_log>;

  log_extent extent() const override;
  installed_log base() const override { return base_; }
  void send(node_id replica, writer::write content) override;

  void begin_epoch();
  void fence(node_id holder);
  void fenced(node_id holder, const msg::log_reply& reply);
  void note_unreadable(node_id holder, const failure& cause);
  result<> take_over(const std::vector<log_entry>& entries);
  void begin_install();
  void acknowledged(node_id replica, const replica_ack& ack);
  void update_durable();

  std::string name_;
  task_id self_;
  adopter adopt_;
  message_sender& out_;

  log_plan plan_;
  node_set replica_nodes_;
  node_id own_replica_ = 0;
  std::size_t spares_ = 0;
  step_number stable_ = 0;
  bool is_installed_ = false;
  /// Whether the controller has recorded a set of this owner's.
  bool serves_ = false;
  std::optional<failure> failed_;
  std::map<node_id, msg::log_reply> fenced_;
  node_set unreadable_;
  std::string unreadable_cause_;

  recent_entries<log_entry> entries_;
  step_number appended_ = 0;
  step_number durable_ = 0;
  /// What this epoch installs. It stays the same however often it is sent.
  installed_log base_;
  std::optional<writer> writer_;
};

}  // namespace meander
