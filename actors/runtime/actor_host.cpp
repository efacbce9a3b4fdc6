#include "actors/runtime/actor_host.hpp"

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/scheduler/coordinator.hpp>
#include <caf/scheduler/test_coordinator.hpp>
#include <caf/send.hpp>
#include <caf/typed_actor.hpp>
#include <caf/typed_event_based_actor.hpp>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "actors/runtime/guarded_call.hpp"
#include "actors/runtime/pool_policy.hpp"
#include "storage/base/background.hpp"

namespace meander {
namespace {

struct deferred_call {
  std::function<void()> act;
};

}  // namespace
}  // namespace meander

// The connection layer encodes what crosses nodes, so CAF never serializes these.
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(meander::envelope)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(meander::deferred_call)

namespace meander {
namespace {

using hosted_actor = caf::typed_actor<caf::reacts_to<envelope>>;
using call_actor = caf::typed_actor<caf::reacts_to<deferred_call>>;

hosted_actor::behavior_type host(hosted_actor::pointer self, const actor_host::behaviour& handle) {
  return {[self, handle](envelope& letter) {
    const bool is_last = letter.content.is<msg::stop>();
    handle(std::move(letter));
    if (is_last) self->quit();
  }};
}

/// Its class tells the pool's policy to keep it apart from the stages.
template <runs_on Where>
class marked_actor final : public hosted_actor::base {
 public:
  marked_actor(caf::actor_config& config, actor_host::behaviour handle)
      : hosted_actor::base(config), handle_(std::move(handle)) {}

  behavior_type make_behavior() override { return host(this, handle_); }

 private:
  actor_host::behaviour handle_;
};

using control_actor = marked_actor<runs_on::control_pool>;
using elastic_actor = marked_actor<runs_on::elastic_pool>;
using pool_scheduler = caf::scheduler::coordinator<pool_policy<control_actor, elastic_actor>>;

/// More than a small machine has cores, so that a few tasks with long steps do not hold up all others.
unsigned threads_for_tasks() {
  return std::max(8U, std::thread::hardware_concurrency());
}

actor_host::mailbox mailbox_of(hosted_actor actor) {
  return [actor = std::move(actor)](envelope letter) { caf::anon_send(actor, std::move(letter)); };
}

/// A configuration that reads no file and starts no logger.
struct quiet_config : caf::actor_system_config {
  quiet_config() {
    // By default an actor whose mailbox never runs empty would keep its thread for ever.
    set("scheduler.max-throughput", 1);
    set("logger.inline-output", true);
  }
};

struct pool_config : quiet_config {
  pool_config() {
    load<pool_scheduler>();
    set("scheduler.max-threads", threads_for_tasks() + control_threads);
  }
};

struct stepped_config : quiet_config {
  stepped_config() {
    set("scheduler.policy", caf::atom("testing"));
    set("scheduler.max-threads", 1U);
  }
};

/// Makes each call that it is sent, on a thread of its own. It ends when nothing refers to it any more.
call_actor spawn_caller(caf::actor_system& system) {
  // CAF trips over an actor function without arguments, hence the unused one.
  return system.spawn<caf::detached>(
      [](call_actor::pointer, bool) -> call_actor::behavior_type {
        return {[](deferred_call& call) { call.act(); }};
      },
      true);
}

class thread_latch final : public actor_host::latch {
 public:
  void wait() override {
    std::unique_lock lock(mutex_);
    opened_.wait(lock, [this] { return is_open_; });
  }

  void open() override {
    const std::lock_guard lock(mutex_);
    is_open_ = true;
    opened_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable opened_;
  bool is_open_ = false;
};

class threaded_host final : public actor_host {
 public:
  threaded_host() { dynamic_cast<pool_scheduler&>(system_.scheduler()).data().elastic = &elastic_; }

  ~threaded_host() override {
    caf::anon_send_exit(timer_, caf::exit_reason::user_shutdown);
    // A stage may yet have a task for the reaper.
    system_.registry().await_running_count_equal(1);
    const instant deadline = system_clock().now() + std::chrono::seconds(1);
    for (const auto& each : guarded_) {
      if (!each->wait_for(deadline - system_clock().now())) each->give_up();
    }
  }

  mailbox spawn(behaviour handle, runs_on where) override {
    if (where == runs_on::stage_pool) return mailbox_of(system_.spawn(host, std::move(handle)));
    if (where == runs_on::control_pool) return mailbox_of(system_.spawn<control_actor>(std::move(handle)));
    // No record waits for a checkpoint to be stored, nor for a retired task to free its state.
    const behaviour with_priority = [handle = std::move(handle)](envelope letter) {
      if (letter.to.role == role::checkpoint_replica || letter.content.is<msg::stop>())
        move_thread_to_background();
      handle(std::move(letter));
    };
    if (where == runs_on::elastic_pool) return mailbox_of(system_.spawn<elastic_actor>(with_priority));
    return mailbox_of(system_.spawn<caf::detached>(host, with_priority));
  }

  void call(const behaviour& task, envelope letter) override {
    if (!letter.content.is<msg::stop>()) return task(std::move(letter));
    // A thread never comes back from the background, so one of the pool must not go there.
    caf::anon_send(reaper_, deferred_call{[task, letter = std::move(letter)] {
                     move_thread_to_background();
                     task(letter);
                   }});
  }

  std::size_t cores() const override { return cores_; }

  void after(duration delay, std::function<void()> act) override {
    caf::delayed_anon_send(timer_, delay, deferred_call{std::move(act)});
  }

  void run_guarded(std::function<void()> work, duration patience, std::function<void(bool)> then) override {
    const auto begun = std::make_shared<guarded_call>(std::move(work), std::move(then));
    guard(begun, patience / guarded_call::patience_parts, guarded_call::patience_parts);
    const std::lock_guard lock(guarded_mutex_);
    std::erase_if(guarded_, [](const auto& each) { return each->wait_for({}); });
    guarded_.push_back(begun);
  }

  std::shared_ptr<latch> make_latch() override { return std::make_shared<thread_latch>(); }

 private:
  void guard(const std::shared_ptr<guarded_call>& begun, duration part, int parts_left) {
    if (parts_left == 0) return begun->give_up();
    if (!begun->wait_for({})) after(part, [=, this] { guard(begun, part, parts_left - 1); });
  }

  std::size_t cores_ = std::max(1U, std::thread::hardware_concurrency());
  pool_config config_;
  caf::actor_system system_{config_};
  elastic_pool elastic_{threads_for_tasks(), cores_};
  std::mutex guarded_mutex_;
  /// The calls that may still run. They get a moment to end before the process does.
  std::vector<std::shared_ptr<guarded_call>> guarded_;
  /// Off the pool, so that alarms are on time however busy that is.
  call_actor timer_ = spawn_caller(system_);
  /// Takes the last turn of each task on the pool.
  call_actor reaper_ = spawn_caller(system_);
};

class deterministic_host final : public stepped_host {
 public:
  deterministic_host() {
    system_.await_actors_before_shutdown(false);
    scheduler_.run();
  }

  ~deterministic_host() override { scheduler_.run(); }

  actor_host::mailbox spawn(actor_host::behaviour handle) override {
    return mailbox_of(system_.spawn(host, std::move(handle)));
  }

  std::size_t runnable() const override { return scheduler_.jobs.size(); }

  void run(std::size_t which) override {
    std::swap(scheduler_.jobs.front(), scheduler_.jobs.at(which));
    scheduler_.try_run_once();
  }

 private:
  stepped_config config_;
  caf::actor_system system_{config_};
  caf::scheduler::test_coordinator& scheduler_ =
      dynamic_cast<caf::scheduler::test_coordinator&>(system_.scheduler());
};

}  // namespace

std::unique_ptr<actor_host> make_threaded_host() {
  return std::make_unique<threaded_host>();
}

std::unique_ptr<stepped_host> make_stepped_host() {
  return std::make_unique<deterministic_host>();
}

}  // namespace meander
