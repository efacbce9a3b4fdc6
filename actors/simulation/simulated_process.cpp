#include "actors/simulation/simulated_process.hpp"

#include <algorithm>
#include <utility>

#include "actors/runtime/guarded_call.hpp"

namespace meander {

class simulated_process::actor_latch final : public latch {
 public:
  explicit actor_latch(const std::shared_ptr<resident>& waiter) : waiter_(waiter) {}

  void wait() override {
    if (!is_open_) waiter_.lock()->stack->suspend();
  }

  void open() override {
    is_open_ = true;
    const std::shared_ptr<resident> waiter = waiter_.lock();
    if (!waiter) return;
    waiter->is_woken = true;
    waiter->box(wake_up_call());
  }

  /// Gives the actor a turn. No real letter is for node 0.
  static envelope wake_up_call() { return {{}, {}, msg::alarm{}}; }

 private:
  std::weak_ptr<resident> waiter_;
  bool is_open_ = false;
};

actor_host::mailbox simulated_process::spawn(behaviour handle, runs_on /*where*/) {
  auto actor = std::make_shared<resident>();
  actor->box =
      time_.actors().spawn([this, self = std::weak_ptr(actor), handle = std::move(handle)](envelope letter) {
        const std::shared_ptr<resident> alive = self.lock();
        const role of = letter.to.role;
        const bool may_wait = of == role::job_store || of == role::elector || of == role::store_caller;
        if (alive && calls_block_ && may_wait && !alive->stack) {
          alive->stack = std::make_unique<fiber>();
          with_own_stack_.push_back(alive);
        }
        if (alive && alive->stack) return take_on_own_stack(alive, handle, std::move(letter));
        take(alive, handle, std::move(letter));
      });
  return [this, actor](envelope letter) { deliver(actor, std::move(letter)); };
}

void simulated_process::run_guarded(std::function<void()> work, duration patience,
                                    std::function<void(bool)> then) {
  bool has_returned = false;
  guarded_call begun(std::move(work), [&](bool in_time) { has_returned = in_time; });
  for (int part = 0; part < guarded_call::patience_parts; ++part)
    begun.wait_for(patience / guarded_call::patience_parts);
  begun.give_up();
  then(has_returned);
}

std::shared_ptr<actor_host::latch> simulated_process::make_latch() {
  invariant(running_ != nullptr, "only an actor with a stack of its own waits");
  return std::make_shared<actor_latch>(running_);
}

void simulated_process::take(const std::shared_ptr<resident>& actor, const behaviour& handle,
                             envelope letter) {
  if (actor && actor->working && !ended_ && !letter.content.is<msg::stop>()) {
    if (actor->overtaken.empty()) with_waiting_mail_.push_back(actor);
    return actor->overtaken.push_back(std::move(letter));
  }
  const auto core = std::ranges::min_element(free_at_);
  time_.begin_turn({actor ? actor->used : duration(0),
                    core == free_at_.end() ? duration(0) : std::max(*core - time_.now(), duration(0)),
                    1 / (1 - foreign_load_)});
  // A stage has its turns even after the end, since they bring its tasks `msg::stop`.
  if (letter.content.is<msg::turn>()) {
    handle(std::move(letter));
  } else {
    call(handle, std::move(letter));
  }
  if (actor && time_.spent().count() > 0) work(actor);
}

void simulated_process::call(const behaviour& task, envelope letter) {
  if (ended_ && !letter.content.is<msg::stop>()) return;
  time_.note(letter);
  try {
    task(std::move(letter));
  } catch (const simulated_crash&) {
    invariant(ended_, "a crash has ended its process");
  }
}

std::size_t simulated_process::cores() const {
  constexpr std::size_t plenty = 64;
  return free_at_.empty() ? plenty : free_at_.size();
}

void simulated_process::take_on_own_stack(const std::shared_ptr<resident>& actor, const behaviour& handle,
                                          envelope letter) {
  if (letter.to.node != 0) actor->held_up.push_back(std::move(letter));
  running_ = actor;
  if (!actor->stack->is_suspended()) {
    actor->stack->start([this, actor, &handle] {
      while (!actor->held_up.empty()) {
        envelope next = std::move(actor->held_up.front());
        actor->held_up.pop_front();
        take(actor, handle, std::move(next));
      }
    });
  } else if (std::exchange(actor->is_woken, false)) {
    actor->stack->resume();
  }
  running_.reset();
}

void simulated_process::end() {
  ended_ = true;
  set_paused(false);
}

void simulated_process::set_paused(bool paused) {
  paused_ = paused;
  for (const auto& actor : std::vector(with_waiting_mail_)) release(actor);
}

void simulated_process::set_foreign_load(double share) {
  gauge();
  foreign_load_ = free_at_.empty() ? 0 : share;
}

machine_totals simulated_process::gauge() {
  duration undone{0};
  for (const instant each : free_at_) undone += std::max(each - time_.now(), duration(0));
  const duration done = work_given_ - std::chrono::duration_cast<duration>(undone * (1 - foreign_load_));
  const duration own = std::max(done - totals_.own_time, duration(0));
  const duration passed = time_.now() - std::exchange(gauged_at_, time_.now());
  totals_.cores = static_cast<double>(cores());
  totals_.own_time += own;
  totals_.all_time += foreign_load_ > 0 ? passed * static_cast<duration::rep>(cores()) : own;
  return totals_;
}

void simulated_process::deliver(const std::shared_ptr<resident>& to, envelope letter) {
  if (const duration delay = to->busy || ended_ ? duration(0) : draw_delay(letter.to.role);
      delay.count() > 0) {
    to->busy = true;
    time_.after(delay, [this, to] {
      to->busy = false;
      release(to);
    });
  }
  if (ended_ || (!to->busy && !to->working && !paused_)) return to->box(std::move(letter));
  if (to->waiting.empty()) with_waiting_mail_.push_back(to);
  to->waiting.push_back(std::move(letter));
}

void simulated_process::work(const std::shared_ptr<resident>& actor) {
  actor->working = true;
  const duration used = time_.thread_time();
  work_given_ += used - std::exchange(actor->used, used);
  if (!free_at_.empty()) *std::ranges::min_element(free_at_) = time_.now();
  time_.after({}, [this, actor] {
    actor->working = false;
    for (envelope& letter : std::exchange(actor->overtaken, {})) actor->box(std::move(letter));
    release(actor);
  });
}

void simulated_process::release(const std::shared_ptr<resident>& actor) {
  if (!ended_ && (actor->busy || actor->working || paused_)) return;
  std::erase(with_waiting_mail_, actor);
  for (envelope& letter : std::exchange(actor->overtaken, {})) actor->box(std::move(letter));
  for (envelope& letter : std::exchange(actor->waiting, {})) actor->box(std::move(letter));
}

duration simulated_process::draw_delay(role of) {
  using namespace std::chrono_literals;
  dice& random = time_.random();
  const bool uses_disk = of == role::log_replica || of == role::checkpoint_replica ||
                         of == role::plan_store || of == role::store;
  duration most = slowness_ + (uses_disk ? disk_slowness_ : 0ms);
  if (random.one_in(uses_disk ? 2 : 16)) most += random.one_in(64) ? 30ms : 1ms;
  return most.count() == 0 ? most : random.between(most / 4, most);
}

}  // namespace meander
