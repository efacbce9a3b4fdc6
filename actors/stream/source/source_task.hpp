#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "actors/stream/log/inherited_log.hpp"
#include "actors/stream/source/alignment.hpp"
#include "actors/stream/source/field_watch.hpp"
#include "actors/stream/source/follower.hpp"
#include "actors/stream/source/leader.hpp"
#include "actors/stream/source/read_ahead.hpp"
#include "actors/stream/source/step_sizer.hpp"
#include "actors/stream/task/task_actor.hpp"

namespace meander {

/// An origin: seals what its reader has read into steps, and publishes each step once it is durable. After a
/// restart it first replays the steps in its log.
class source_task final : public task_actor {
 public:
  explicit source_task(task_setup setup);

 private:
  /// A step on its way from sealed to published.
  struct staged_step {
    step_header header;
    chunk content;
    std::size_t bytes = memory_of(content);
  };

  void restore(const std::vector<checkpoint_loader::part_notes>& parts) override;
  void react(const address& from, message& content) override;
  void advance() override;
  duration input_transit() const override { return follower_ ? follower_->transit() : duration(0); }

  result<origin_log::adoption> inherit(const std::vector<log_entry>& entries);
  void open_reader();
  void choose_sizing();
  void apply_settings(const step_header& header);
  void receive_chunk(msg::chunk_read read);
  bool replay_next();
  bool seal_next();
  void log_sealed();
  void stage(const step_header& header, chunk content);
  bool publish_next();
  void acknowledge();
  void keep_in_touch();
  void report_fields();

  const blueprint& design() const { return component().blueprint; }
  bool watches_fields() const { return !plan().unseen.uses.empty() && !design().reads.empty(); }
  bool has_published_all() const;
  bool has_room() const;
  bool awaits_chunk() const;
  bool turns_idle() const { return !sealed_.idle && !sealed_.finished() && read_ahead_->silent(now()); }
  std::size_t steps_ready() const;

  /// A temporary copy is neither.
  std::optional<leader> leader_;
  std::optional<follower> follower_;

  std::optional<helper_actor> reader_;
  std::optional<read_ahead> read_ahead_;
  /// If the job's output does not depend on where its steps begin.
  std::optional<step_sizer> sizer_;
  /// Null until the reader has opened it, and for a source that had finished.
  std::shared_ptr<source_operation> source_;
  bool in_lockstep_ = in_lockstep(*setup().graph);
  alignment alignment_{*setup().graph, self().task.component};
  field_watch fields_;
  bool is_open_ = false;
  bool is_new_ = true;

  std::deque<sealed_step> replay_;
  std::optional<chunk> carried_;
  /// Sealed, and waiting for more to share their sync.
  std::vector<log_entry> unlogged_;
  instant log_by_{0};
  std::deque<staged_step> staged_;
  std::size_t staged_bytes_ = 0;
  /// What each of its windows gains. See distance.hpp.
  step_number extra_steps_ = 0;
  /// Where the source stood after the last staged step, and after the last published one.
  source_progress sealed_;
  std::uint64_t published_chunks_ = 0;
  /// The source's position after the last published step, from the restored one on.
  std::optional<std::string> published_position_;
  bool published_end_ = false;
};

}  // namespace meander
