#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "actors/replication/recent_entries.hpp"
#include "actors/runtime/net/node_info.hpp"
#include "storage/base/result.hpp"

namespace meander {

/// A replica that is far behind is filled a slice at a time, since new entries wait while it takes one in.
/// Each entry has a cost, however small it is.
inline constexpr std::size_t log_slice_bytes = std::size_t{2} << 20;
inline constexpr std::ptrdiff_t log_slice_entries = 256;

/// How a replica that has caught up gets new entries.
enum class write_pace : std::uint8_t {
  at_once,
  /// One write is on its way at a time. A replica that nobody waits for then has no queue.
  when_answered,
};

struct log_extent {
  /// Changes with the base. 0 if there is none.
  std::uint64_t base_edition = 0;
  /// Entries up to here are no longer sent, nor yet those after `end`.
  entry_number start = 0;
  entry_number durable = 0;
  entry_number end = 0;
};

/// An owner's end of a log's sessions, for one term: it brings each replica up to date, keeps it so, and
/// knows how much each has synced. The owner chooses the replicas.
template <class Entry, class Base>
class log_writer {
 public:
  using write = replica_write<Entry, Base>;

  /// No call may call back before it returns.
  class owner {
   public:
    virtual ~owner() = default;
    virtual log_extent extent() const = 0;
    virtual Base base() const = 0;
    virtual void send(node_id replica, write content) = 0;
    /// Reads the slice that follows `after` from the disk. Given no entries, the writer asks again.
    virtual void read_slice(entry_number /*after*/, const std::function<void(std::vector<Entry>)>& /*then*/) {
      invariant(false, "an owner that cannot read its log keeps it in memory");
    }
  };

  struct progress {
    std::uint64_t session = 0;
    std::uint64_t serial = 0;
    /// None until it is known where to begin.
    std::optional<entry_number> sent;
    std::uint64_t sent_base = 0;
    entry_number synced = 0;
    /// It has acknowledged a write; and the latest one.
    bool is_written = false;
    bool is_answered = false;
    bool is_reading = false;
    /// It has come within a slice of the end, and from then on each write has all that it lacks.
    bool is_in_step = false;
  };

  /// `inherited` is where the log ends as the term begins. `log` and `recent` must outlive the writer.
  log_writer(owner& log, const recent_entries<Entry>& recent, std::uint64_t term, entry_number inherited,
             write_pace pace)
      : log_(log), recent_(recent), term_(term), inherited_(inherited), pace_(pace) {}

  /// Begins a session with a replica that may have lost what it had synced. Its answer says where to begin.
  void open(node_id replica) { open(replica, {}); }
  /// Begins a session with a replica that loses nothing within a term, so writing begins at once.
  void resume(node_id replica) {
    const progress was = replicas_[replica];
    open(replica, {.sent_base = was.is_written ? was.sent_base : 0,
                   .synced = was.synced,
                   .is_written = was.is_written});
    begin_writing(replica);
  }
  void close(node_id replica) { replicas_.erase(replica); }

  /// Sends the log's new entries, or its new base.
  void send_news() {
    for (const auto& [replica, state] : replicas_) feed(replica);
  }
  /// Tells those that are in step how much is durable.
  void send_durable() {
    for (const auto& [replica, state] : replicas_) {
      if (state.is_in_step) send(replica, {});
    }
  }

  /// Whether the answer is of the present session.
  bool expects(node_id from, const replica_ack& ack) const {
    return ack.term == term_ && replicas_.contains(from) && replicas_.at(from).session == ack.session;
  }
  void receive(node_id from, const replica_ack& ack) {
    if (!expects(from, ack)) return;
    progress& state = replicas_.at(from);
    state.synced = std::max(state.synced, std::min(ack.upto.number, log_.extent().end));
    state.is_written = state.is_written || ack.serial > 0;
    state.is_answered = ack.serial == state.serial;
    if (!state.sent) begin_writing(from);
    feed(from);
  }

  const std::map<node_id, progress>& replicas() const { return replicas_; }
  /// How much all but `spares` of these have synced. The highest number if there are no nodes.
  entry_number synced_by(const auto& nodes, std::size_t spares = 0) const {
    std::vector<entry_number> synced;
    synced.reserve(nodes.size());
    for (const node_id each : nodes)
      synced.push_back(replicas_.contains(each) ? replicas_.at(each).synced : 0);
    std::ranges::sort(synced);
    return synced.empty() ? UINT64_MAX : synced.at(spares);
  }

 private:
  void open(node_id replica, progress state) {
    state.session = ++sessions_;
    replicas_[replica] = state;
    log_.send(replica, {term_, state.session, 0, inherited_, 0, log_.extent().end});
  }

  /// The first write has the base and no entry. It also tells a replica that lacks nothing that it is level.
  void begin_writing(node_id replica) {
    replicas_.at(replica).sent = replicas_.at(replica).synced;
    send(replica, {});
  }

  void feed(node_id replica) {
    progress& state = replicas_.at(replica);
    if (!state.sent || state.is_reading) return;
    const log_extent log = log_.extent();
    const entry_number after = std::max(*state.sent, log.start);
    if (!recent_.remembers(after)) return state.is_answered ? read_for(replica, after) : void();
    state.is_in_step = state.is_in_step || recent_.end_within(after, log_slice_entries) >= log.end;
    if (!state.is_answered && !(state.is_in_step && pace_ == write_pace::at_once)) return;
    auto entries = state.is_in_step
                       ? recent_.recall(after, log.end)
                       : recent_.recall(after, recent_.end_within(after, log_slice_entries), log_slice_bytes);
    if (!entries.empty() || state.sent_base != log.base_edition) send(replica, std::move(entries));
  }

  void read_for(node_id replica, entry_number after) {
    replicas_.at(replica).is_reading = true;
    const std::uint64_t session = replicas_.at(replica).session;
    log_.read_slice(after, [this, replica, session](std::vector<Entry> entries) {
      if (!expects(replica, {term_, session})) return;
      replicas_.at(replica).is_reading = false;
      if (!entries.empty()) send(replica, std::move(entries));
      feed(replica);
    });
  }

  void send(node_id replica, std::vector<Entry> entries) {
    progress& state = replicas_.at(replica);
    const log_extent log = log_.extent();
    state.sent = std::max({*state.sent, log.start, entries.empty() ? 0 : last_of(entries.back())});
    state.is_answered = false;
    write content{term_, state.session, ++state.serial, inherited_, log.durable, log.end};
    if (std::exchange(state.sent_base, log.base_edition) != log.base_edition) content.base = log_.base();
    content.entries = std::move(entries);
    log_.send(replica, std::move(content));
  }

  owner& log_;
  const recent_entries<Entry>& recent_;
  std::uint64_t term_;
  entry_number inherited_;
  write_pace pace_;
  std::uint64_t sessions_ = 0;
  std::map<node_id, progress> replicas_;
};

}  // namespace meander
