#pragma once

// Every message between actors.
//
// Messages between nodes are lost when a link breaks, and any message is lost if its receiver has not
// started yet. Both are followed by a `resync`, on which an actor repeats its standing requests to that
// node. Every request may therefore be repeated without harm, and none needs a timeout.

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "actors/data/batch.hpp"
#include "actors/protocol/job_record.hpp"
#include "actors/protocol/reports.hpp"
#include "actors/protocol/status.hpp"
#include "actors/protocol/steps.hpp"
#include "actors/protocol/submission.hpp"
#include "actors/protocol/work.hpp"
#include "storage/store.hpp"

namespace meander {

struct monitoring_mail;

namespace msg {

// Streams.

/// Subscribes a task to its share of a producer's stream.
struct pull {
  std::uint16_t input = 0;
  std::uint32_t attempt = 0;
  step_number from = 0;
  step_number limit = 0;
  /// The checksums of the positions just before `from`, as the consumer received them.
  std::vector<std::uint64_t> digests;

  void serialize(auto& archive) { archive(input, attempt, from, limit, digests); }
};

struct credit {
  std::uint16_t input = 0;
  std::uint32_t attempt = 0;
  step_number consumed = 0;
  step_number limit = 0;

  void serialize(auto& archive) { archive(input, attempt, consumed, limit); }
};

/// A temporary copy needs no more input.
struct unsubscribe {};

/// One consumer's share of a position.
struct delivery {
  std::uint16_t input = 0;
  step_header header;
  stream_time time;
  /// How many later steps the producer had put out by then.
  step_number lag = 0;
  /// Between nodes the records travel encoded, and within one they are shared.
  std::string bytes;
  std::uint64_t digest = 0;
  batch share;

  void serialize(auto& archive) { archive(input, header, time, lag, bytes, digest); }
};

// Sealing.

/// From another source to the leader: where it stands, and what it asks for.
struct follow {
  std::uint32_t attempt = 0;
  step_number sealed = 0;
  /// It has something for the steps up to this one.
  step_number wants = 0;
  bool wants_mark = false;
  bool finished = false;
  /// Asks for the headers after `sealed` again.
  bool anew = false;
  source_stance stance;

  bool operator==(const follow&) const = default;
  void serialize(auto& archive) { archive(attempt, sealed, wants, wants_mark, finished, anew, stance); }
};

struct open_step {
  step_header header;

  void serialize(auto& archive) { archive(header); }
};

/// What a task other than a source asks of the leader.
struct wishes {
  /// A step at this clock time.
  timestamp wake_at = end_of_time;
  /// For a task whose log is half full, or a component that has asked for an adaptation.
  bool mark = false;
  /// For an origin whose log is full.
  bool no_input = false;
  /// For a task with feedback inputs: the last step whose feedback it has, and whether it needs more steps.
  step_number settled = 0;
  bool circulating = false;

  bool operator==(const wishes&) const = default;
  void serialize(auto& archive) { archive(wake_at, mark, no_input, settled, circulating); }
};

// Origin logs. The sender's address names the job.

struct log_request {
  enum class kind : std::uint8_t {
    read,     ///< The entries after `after`.
    fence,    ///< The same, and refuses earlier epochs from now on.
    install,  ///< Makes `entries` the whole log.
    append,
  };

  kind what = kind::read;
  std::string log;
  std::uint64_t epoch = 0;
  step_number after = 0;
  std::vector<log_entry> entries;

  void serialize(auto& archive) { archive(what, log, epoch, after, entries); }
};

struct log_reply {
  log_request::kind what = log_request::kind::read;
  std::uint64_t epoch = 0;
  /// For an append, the last step written.
  step_number step = 0;
  std::vector<log_entry> entries;
  /// For a fence, the highest epoch in which any of the entries was written.
  std::uint64_t written_in = 0;
  std::optional<failure> failed;

  void serialize(auto& archive) { archive(what, epoch, step, entries, written_in, failed); }
};

// Checkpoints.

/// Asks a keeper to have a whole checkpoint on its disk, fetching what it lacks from `sources`.
struct hold {
  piece_id manifest;
  std::vector<node_id> sources;

  void serialize(auto& archive) { archive(manifest, sources); }
};

struct held {
  piece_id manifest;
  std::optional<failure> failed;

  void serialize(auto& archive) { archive(manifest, failed); }
};

struct fetch_pieces {
  piece_id manifest;
  std::vector<piece_id> ids;

  void serialize(auto& archive) { archive(manifest, ids); }
};

struct fetched_pieces {
  piece_id manifest;
  std::vector<piece> pieces;
  /// Why the first piece asked for is not among them.
  std::optional<failure> failed;

  void serialize(auto& archive) { archive(manifest, pieces, failed); }
};

// Control.

struct roster {
  /// The store's revision when the sender's controller was elected.
  revision term = 0;
  std::uint64_t edition = 0;
  std::uint64_t cluster = 0;
  node_id controller = 0;
  std::vector<node_card> members;
  /// Stored data of any other incarnation below `next_incarnation` is garbage.
  std::set<std::uint64_t> incarnations;
  std::uint64_t next_incarnation = 0;

  void serialize(auto& archive) {
    archive(term, edition, cluster, controller, members, incarnations, next_incarnation);
  }
};

struct plan {
  revision term = 0;
  revision modified = 0;
  job_record job;

  void serialize(auto& archive) { archive(term, modified, job); }
};

/// The receiving node may not be a member.
struct refusal {
  std::string cause;

  void serialize(auto& archive) { archive(cause); }
};

struct resync {
  node_id node = 0;

  void serialize(auto& archive) { archive(node); }
};

// Clients.

struct request {
  enum class kind : std::uint8_t {
    status,
    submit,
    stop,
    cancel,
    forget,
    adapt,
    abort,
    drain,
    view,
    set_policy
  };

  kind what = kind::status;
  address client;
  std::string name;
  /// For a submit: the job with nothing placed. `replicas` is 0 if the job leaves it open.
  job_record outline;
  submit_options how;
  adaptation_request adaptation;
  std::uint64_t aid = 0;
  drain_order order = drain_order::drain;
  /// For `set_policy`: its name, and its entry, or none to remove it.
  std::pair<std::string, options> policy;
  /// For `view`: readings from after this time, in milliseconds since 1970.
  std::int64_t since = 0;

  void serialize(auto& archive) {
    archive(what, client, name, outline, how, adaptation, aid, order, policy, since);
  }
};

struct reply {
  std::optional<failure> failed;
  cluster_status status;
  submit_receipt receipt;
  std::uint64_t aid = 0;
  /// The encoded `cluster_facts`.
  std::string view;

  void serialize(auto& archive) { archive(failed, status, receipt, aid, view); }
};

/// Asks for a task's records, up to `budget_bytes` of them until it is asked again.
struct tap {
  std::uint64_t budget_bytes = 0;

  void serialize(auto& archive) { archive(budget_bytes); }
};

struct tapped {
  std::string lines;
  std::uint64_t skipped = 0;

  void serialize(auto& archive) { archive(lines, skipped); }
};

/// All traffic of the broker overlay, whose own messages are in actors/broker.
struct brokered {
  std::string bytes;
  lane priority = lane::control;
  /// Within a node, this stands for the bytes.
  std::shared_ptr<void> parcel;

  void serialize(auto& archive) { archive(bytes); }
};

/// All traffic of monitors and policies, whose own messages are in monitoring_mail.hpp.
struct monitoring {
  std::string bytes;
  lane priority = lane::control;
  /// Within a node, this stands for the bytes.
  std::shared_ptr<monitoring_mail> parcel;

  void serialize(auto& archive) { archive(bytes); }
};

// The rest never leave their node.

/// An actor's first and last messages.
struct start {};
struct stop {};

/// A timer that the actor set for itself.
struct alarm {
  instant at{0};
};

struct link_up {
  node_card peer;
};

struct link_down {
  node_id peer = 0;
  std::string cause;
};

struct link_failed {
  std::string address;
  failure cause;
};

struct plan_changed {
  std::shared_ptr<const job_record> job;
  /// For a task: the graph of the plan's description, and of the one that an adaptation amends it to.
  std::shared_ptr<const job_graph> graph;
  std::shared_ptr<const job_graph> amended;
};

/// From a task to its temporary copy: the last step that it may put out for now.
struct regenerate {
  step_number limit = 0;
};

struct regenerated {
  position output;
};

/// From a source to its reader.
struct read_chunk {
  std::size_t limit = 0;
};

struct chunk_read {
  chunk content;
  std::shared_ptr<source_operation> source;
  /// The processor time that reading it took.
  std::chrono::microseconds work{0};
};

/// From a reader or a temporary copy to its task.
struct helper_failed {
  failure cause;
};

/// A new checkpoint, its manifest last. Answered with `held`.
struct store_pieces {
  std::vector<piece> pieces;
};

/// Like `hold`, but answered with the state of some key groups.
struct load_checkpoint {
  checkpoint_ref part;
  group_range groups;
};

struct checkpoint_loaded {
  checkpoint_ref part;
  manifest content;
  /// Each chain's pieces, in order.
  std::vector<piece> pieces;
  std::optional<failure> failed;
};

/// From a keeper to the agent. Empty once the disk works again.
struct disk_trouble {
  std::string cause;
};

struct election {
  /// 0 unless this node holds the lease.
  revision term = 0;
  std::uint64_t cluster = 0;
  std::string controller_address;
  /// Why the store cannot be used. Unless it is `unavailable`, this node must end.
  std::optional<failure> failed;

  bool operator==(const election&) const = default;
};

struct resign {};
struct store_changed {};

/// From the agent to the keepers: what to keep of all jobs.
struct retain {
  std::set<std::uint64_t> incarnations;
  std::uint64_t next_incarnation = 0;
};

/// Messages before this one in the list below may cross nodes. Their order is part of the wire format.
using first_local = start;

}  // namespace msg

using message =
    std::variant<msg::pull, msg::credit, msg::unsubscribe, msg::delivery, msg::follow, msg::open_step,
                 msg::wishes, msg::log_request, msg::log_reply, msg::hold, msg::held, msg::fetch_pieces,
                 msg::fetched_pieces, msg::roster, msg::plan, msg::refusal, msg::resync, node_report,
                 msg::request, msg::reply, msg::tap, msg::tapped, msg::work, msg::brokered,
                 msg::monitoring,  //
                 msg::start, msg::stop, msg::alarm, msg::link_up, msg::link_down, msg::link_failed,
                 msg::plan_changed, msg::regenerate, msg::regenerated, msg::read_chunk, msg::chunk_read,
                 msg::helper_failed, msg::store_pieces, msg::load_checkpoint, msg::checkpoint_loaded,
                 msg::disk_trouble, msg::election, msg::resign, msg::store_changed, msg::retain, task_report>;

}  // namespace meander
