#pragma once

#include <deque>
#include <map>

#include "actors/farm/part_runner.hpp"
#include "actors/runtime/actor.hpp"
#include "actors/stream/task/task_meter.hpp"
#include "actors/stream/task_setup.hpp"

namespace meander {

/// Works on chunks or parts for whichever head of its component asks: there are two while one is being moved.
/// It keeps nothing that a head could not ask for again, so it has no checkpoint, and reports to no one else.
class worker_actor final : public actor {
 public:
  explicit worker_actor(task_setup setup);

  runs_on threads() const override { return setup_.threads(); }
  std::optional<supervision> supervised_by() const override { return setup_.supervised_by(); }

 private:
  void receive(const address& from, message& content) override;
  void take_mail(const address& from, msg::work& mail);
  void follow(const msg::plan_changed& news);
  void answer(const address& head, const msg::work_query& call);
  /// Returns false if the chunk must wait for its options.
  bool work_on_chunk(const address& head, msg::chunk_order& chunk);
  /// Runs the component's code, and tells the head if that fails.
  void attempt(const address& head, const std::function<void()>& act);
  part_runner& runner_for(const address& head);
  /// Null if this node has not heard of that adaptation yet.
  std::shared_ptr<const job_graph> settings_of(std::uint64_t aid);
  task_context context_with_partials();

  task_setup setup_;
  std::uint16_t operation_;
  std::uint64_t settings_aid_ = setup_.plan->settings_aid;
  partial_view partials_;
  operation_cache operation_cache_;
  std::deque<std::pair<address, msg::chunk_order>> chunks_;
  std::map<address, part_runner> runners_;
  task_meter meter_{router().time(), *this};
  /// A part counts as a record.
  task_meter::standing worked_;
};

}  // namespace meander
