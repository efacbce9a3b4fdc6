#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "actors/runtime/machine_gauge.hpp"
#include "actors/simulation/fiber.hpp"
#include "actors/simulation/timeline.hpp"

namespace meander {

/// Thrown through the actor that reaches an armed failpoint, so that it does nothing more.
struct simulated_crash {};

/// Hosts the actors of one run of a node. Now and then an actor is slow, and its mail waits.
class simulated_process final : public actor_host {
 public:
  /// With `calls_block`, the actors that call the store may wait on latches.
  explicit simulated_process(timeline& time, bool calls_block = false)
      : time_(time), calls_block_(calls_block) {}

  mailbox spawn(behaviour handle, runs_on where) override;
  void call(const behaviour& task, envelope letter) override;
  std::size_t cores() const override;
  void after(duration delay, std::function<void()> act) override { time_.after(delay, std::move(act)); }
  /// The one thread waits for it in real time, and no simulated time passes.
  void run_guarded(std::function<void()> work, duration patience, std::function<void(bool)> then) override;
  std::shared_ptr<latch> make_latch() override;
  duration ahead() const override { return time_.spent(); }

  /// From now on the actors get nothing but `msg::stop`.
  void end();
  bool has_ended() const { return ended_; }
  void set_paused(bool paused);
  /// Makes every actor, or only those that use the disk, take up to this long over its mail.
  void set_slowness(duration all, duration disk) {
    slowness_ = all;
    disk_slowness_ = disk;
  }

  /// Without this call, or with 0, each actor has a processor of its own.
  void set_cores(std::size_t cores) { free_at_.resize(cores); }
  /// Other programs take this share of each processor while the actors work, and all of it otherwise.
  void set_foreign_load(double share);
  machine_totals gauge();

 private:
  struct resident {
    mailbox box;
    std::vector<envelope> waiting;
    bool busy = false;
    /// It is spending time, and this is the mail that had got into its box by then.
    bool working = false;
    std::vector<envelope> overtaken;
    duration used{0};
    /// For one that may wait on a latch: its stack, whether it may go on, and the mail that came meanwhile.
    std::unique_ptr<fiber> stack;
    bool is_woken = false;
    std::deque<envelope> held_up;
  };
  class actor_latch;

  void take(const std::shared_ptr<resident>& actor, const behaviour& handle, envelope letter);
  void take_on_own_stack(const std::shared_ptr<resident>& actor, const behaviour& handle, envelope letter);
  void work(const std::shared_ptr<resident>& actor);
  void deliver(const std::shared_ptr<resident>& to, envelope letter);
  void release(const std::shared_ptr<resident>& actor);
  duration draw_delay(role of);

  timeline& time_;
  bool calls_block_;
  /// Kept to the end, since one that waits must still be there to stop.
  std::vector<std::shared_ptr<resident>> with_own_stack_;
  /// The one that is running on a stack of its own.
  std::shared_ptr<resident> running_;
  std::vector<std::shared_ptr<resident>> with_waiting_mail_;
  /// When each processor has done the work that it has been given.
  std::vector<instant> free_at_;
  double foreign_load_ = 0;
  /// All that has been given to the processors, and the totals as of `gauged_at_`.
  duration work_given_{0};
  machine_totals totals_;
  instant gauged_at_ = time_.now();
  bool ended_ = false;
  bool paused_ = false;
  duration slowness_{0};
  duration disk_slowness_{0};
};

}  // namespace meander
