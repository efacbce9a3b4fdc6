#pragma once

#include <optional>

#include "actors/farm/emitter.hpp"
#include "actors/stream/job/reports.hpp"

namespace meander {

/// The part of a stateless component's task that has workers do the work: the emitter, the collector, the
/// switch between operations and the control logic. Emitter and collector share one task because they share
/// the vector clock: whatever the one has not seen come back, the other must send again.
class module_head final : public worker_pool {
 public:
  module_head(const address& self, task_context context, std::uint32_t attempt, const clock& time,
              message_sender& out);

  void follow(const job_record& plan) override;
  void receive(const address& from, message& content) override;
  void supply() override { emitter_.supply(); }
  std::optional<instant> advance(const graph_component& component) override;
  void report(task_report& into) const override;
  const std::optional<failure>& failed() const override { return emitter_.failed(); }

  duration round_trip() const override { return emitter_.round_trip(); }
  bool is_in_use() const override { return !emitter_.works_alone() || steps_.open_steps() > 0; }
  bool wants_input() const override;
  void admit(step_work work, std::shared_ptr<const job_graph> settings) override;
  void admit_sealed(step_work work, std::shared_ptr<const job_graph> settings,
                    const vector_clock& logged) override {
    steps_.admit_sealed(std::move(work), std::move(settings), logged);
  }

  std::size_t open_steps() const override { return steps_.open_steps(); }
  std::optional<timestamp> watermark() const override { return steps_.watermark(); }
  bool needs_step() const override { return steps_.needs_step(); }
  bool can_seal() const override { return steps_.can_seal(); }
  sealed seal(task_progress& progress) override {
    rate_.note_step(time_.now());
    return steps_.seal(progress);
  }

 private:
  /// The committed change of workers that it is carrying out.
  struct handover {
    std::uint64_t aid = 0;
    instant begun{0};
    switch_outcome outcome;
    /// After a rollback, the records that were thrown away.
    input_set lost;
    bool done = false;
  };

  switch_costs predict(const worker_change& next) const;
  void begin_handover(const job_record& plan, const worker_change& next);
  void watch_handover();
  void ask_control_logic(const control_logic& logic);

  std::uint16_t component_;
  const clock& time_;
  message_sender& out_;
  collector steps_{component_};
  emitter emitter_;
  step_rate rate_;
  std::uint16_t operation_ = 0;
  std::size_t degree_ = 0;
  bool has_followed_ = false;

  /// What it has predicted for its vote on an adaptation.
  std::optional<std::pair<std::uint64_t, switch_costs>> vote_;
  std::optional<handover> handover_;

  instant next_control_{0};
  /// The control logic's last answer, encoded, and its last request.
  std::string last_answer_;
  std::uint64_t request_token_;
  std::optional<control_event> request_;
};

}  // namespace meander
