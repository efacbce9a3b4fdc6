#pragma once

#include <deque>
#include <map>
#include <vector>

#include "actors/runtime/message_sender.hpp"
#include "actors/stream/exchange/distance.hpp"
#include "actors/stream/exchange/exchange_messages.hpp"
#include "actors/stream/job/job_record.hpp"
#include "storage/base/clock.hpp"

namespace meander {

/// Records from one of a task's inputs.
struct input_part {
  std::uint16_t input = 0;
  batch records;
};

/// The consuming end of a task's input streams: pulls from every task of every input, drops what it
/// already has, and hands out each step as far as it has every share of it.
///
/// Since no layout changes what a step holds, it can turn to other producers at any point. Of two
/// redundant copies it takes the first; of three, what two agree on.
class inbox {
 public:
  /// The most steps that a producer may be ahead, unless it is far away.
  static constexpr step_number max_window = 8;
  /// The most fragments that a producer may be ahead, but see intake.hpp.
  static constexpr std::size_t fragment_window = 8;

  struct step {
    step_header header;
    /// By rising input.
    std::vector<input_part> parts;
    /// The least watermark of the inputs that are not idle; the flags of any.
    stream_time time;
    /// How far the producers were ahead.
    step_number lag = 0;
    /// Set if more of the step follows. `time` then says nothing.
    std::optional<lineage_key> until;
    /// See msg::delivery.
    std::vector<std::string> key_summaries;
  };

  /// Takes the component's feedback inputs, or else its others, from the step after the plan's stable one.
  inbox(const job_graph& graph, const job_record& plan, const task_id& self, bool feedback, distances& nodes,
        message_sender& out);

  /// Pulls from the producers that are new or have moved.
  void follow(const job_record& plan, const job_graph& graph);
  void resync(node_id node);
  /// Takes the delivery's content if it is for this inbox.
  void receive(const address& from, msg::delivery& delivery, instant now);
  void unsubscribe();

  bool ready() const;
  /// Requires ready(). Fails if a position cannot be decoded, or if no two of three copies agree.
  result<step> take(instant now);
  /// How long the last step kept the task busy. Meanwhile deliveries wait in its mailbox, unseen.
  void note_work(duration took) { last_work_ = took; }
  /// Of the input that takes longest. See msg::delivery.
  duration transit() const { return transit_; }

  const std::map<task_id, step_number>& outvoted() const { return outvoted_; }
  /// The last step for which every voting copy has been heard.
  step_number compared_through() const;

 private:
  struct waiting {
    msg::delivery delivery;
    instant since;
    /// Of the fragments that were gathered into it.
    std::vector<std::string> key_summaries;
  };

  struct producer {
    address where;
    /// It has sent all before this, or need not send it.
    stream_point received;
    /// What it has sent that is not yet taken.
    std::deque<waiting> queue;
    /// Of what came from another node since the stable step.
    std::deque<std::pair<fragment_id, std::uint64_t>> digests;
    duration transit{0};
  };

  /// One share of one input, and the copies that produce it.
  struct feed {
    std::uint16_t input = 0;
    const record_type* type = nullptr;
    std::vector<producer> copies;
    /// With three copies: the digest of each step taken since the stable one, for the copy that comes last.
    std::map<step_number, std::uint64_t> agreed;

    bool votes() const { return copies.size() >= 3; }
  };

  struct input_stream {
    std::uint16_t number = 0;
    std::uint16_t component = 0;
    const record_type* type = nullptr;
  };

  bool has_next(const producer& copy) const;
  /// The copy whose next delivery counts, if that is decided.
  const producer* winner(const feed& source) const;
  void add_feeds(const input_stream& input, const job_record& plan, std::vector<feed>& before);
  void enqueue(const feed& source, producer& copy, waiting next);
  /// Moves the step's earlier fragments from the end of the queue into its last.
  result<> gather(std::deque<waiting>& queue, waiting& last, const record_type* type);
  result<> take_share(feed& source, step& next, instant& complete_since);
  void drop_taken(const feed& source, producer& copy);
  void pull(const feed& source, const producer& from);
  void send_credit(const feed& source, const producer& to);
  void grant_credit(duration waited, instant now);
  /// The longest time from a credit to the completion of the step that it allows. Also renews transit().
  duration measure_credit_delay(instant now);

  distances& nodes_;
  message_sender& out_;
  std::uint16_t component_;
  std::uint32_t attempt_;
  std::vector<input_stream> inputs_;
  std::vector<feed> feeds_;
  bool gathers_ = false;
  /// Why a step could not be gathered.
  std::optional<failure> damage_;
  /// All before it is taken.
  stream_point taken_;
  step_number widest_window_;
  step_number window_ = 1;
  step_number limit_;
  step_number extra_ = 0;
  duration last_work_{0};
  step_rate rate_;
  duration transit_{0};
  std::map<task_id, step_number> outvoted_;
};

}  // namespace meander
