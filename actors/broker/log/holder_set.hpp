#pragma once

// Which other nodes a log's owner writes to. An event is durable once every recorded holder has synced it. So
// a holder is waited for until the store no longer names it, and a new one from before the store names it. A
// new one is filled while events flow.

#include <functional>
#include <map>
#include <vector>

#include "actors/broker/log/log_copy.hpp"
#include "actors/replication/log_writer.hpp"

namespace meander::overlay {

/// The brokers that should hold a log, best first: its founder, its owner, its holders, and then the next by
/// id.
std::vector<node_id> wanted_holders(const broker_context& context, log_id log, const log_record& record);

class holder_set final : private log_writer<logged_batch, log_base>::owner {
 public:
  /// Is told of a node that has durable events which the owner lacks. Returns whether to discard them.
  using divergence_handler = std::function<bool(node_id)>;

  /// `progressed` is told that copied_by_all() may have risen.
  holder_set(broker_context& context, disk_queue& disk, log_id log, const log_copy& copy,
             const recent_entries<logged_batch>& recent, std::function<void()> progressed,
             divergence_handler diverged);

  /// Follows the record in the context.
  void review();
  /// Whether the record should be written, as changed here. It may be, from now on.
  bool amend(log_record& record);
  bool is_settled() const;

  /// Sends the log's new batches, or its new base.
  void send_news() { writer_.send_news(); }
  /// Has the holders save how much is durable.
  void send_durable() { writer_.send_durable(); }
  void reopen(node_id peer);
  void receive(node_id from, const copy_done& done);
  void receive(node_id from, const spare_copy& offer);

  /// Reads the owner's own copy. Where that fails, it asks the holders to mend it.
  void read(event_number after, event_number upto, std::size_t budget_bytes,
            std::function<void(result<std::vector<logged_batch>>&)> then);

  /// The highest number if there are no other copies to wait for.
  event_number copied_by_all() const;

 private:
  using writer = log_writer<logged_batch, log_base>;

  log_extent extent() const override { return {copy_.start(), copy_.start(), copy_.durable(), copy_.end()}; }
  log_base base() const override { return copy_.base(); }
  void send(node_id holder, writer::write content) override;
  void read_slice(event_number after, const std::function<void(std::vector<logged_batch>)>& then) override;

  void discard(node_id node);
  std::vector<node_id> absent_after(const log_record& record, const std::vector<node_id>& holders) const;
  bool has_caught_up(node_id node) const;

  broker_context& context_;
  disk_queue& disk_;
  log_id log_;
  std::uint64_t term_;
  const log_copy& copy_;
  /// Any of those events may have been acknowledged, whatever this copy knows to be durable.
  event_number inherited_;
  std::function<void()> progressed_;
  divergence_handler diverged_;
  std::vector<node_id> wanted_;
  std::vector<node_id> recorded_;
  /// For each node that a write names as a new holder, the directory's revision on which that was based,
  /// until a later one is known.
  std::map<node_id, revision> proposed_;
  writer writer_;
  lifetime life_;
};

}  // namespace meander::overlay
