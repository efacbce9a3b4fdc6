#pragma once

#include <memory>
#include <vector>

#include "actors/monitoring/machine_gauge.hpp"
#include "actors/simulation/timeline.hpp"

namespace meander {

/// Thrown through the actor that reaches an armed failpoint, so that it does nothing more.
struct simulated_crash {};

/// Hosts the actors of one run of a node. Now and then an actor is slow, and its mail waits.
class simulated_process final : public actor_host {
 public:
  explicit simulated_process(timeline& time) : time_(time) {}

  mailbox spawn(behaviour handle) override;
  void after(duration delay, std::function<void()> act) override { time_.after(delay, std::move(act)); }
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
  };

  void work(const std::shared_ptr<resident>& actor);
  void deliver(const std::shared_ptr<resident>& to, envelope letter);
  void release(const std::shared_ptr<resident>& actor);
  duration draw_delay(role of);

  timeline& time_;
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
