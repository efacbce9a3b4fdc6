#include "actors/runtime/actor_host.hpp"

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/scheduler/test_coordinator.hpp>
#include <caf/send.hpp>
#include <caf/typed_actor.hpp>
#include <caf/typed_event_based_actor.hpp>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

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

template <caf::spawn_options Options>
actor_host::mailbox spawn_hosted(caf::actor_system& system, actor_host::behaviour handle) {
  return [actor = system.spawn<Options>(host, std::move(handle))](envelope letter) {
    caf::anon_send(actor, std::move(letter));
  };
}

/// A configuration that reads no file and starts no logger.
struct quiet_config : caf::actor_system_config {
  quiet_config(caf::atom_value scheduler, unsigned threads) {
    set("scheduler.policy", scheduler);
    set("scheduler.max-threads", threads);
    // By default an actor whose mailbox never runs empty would keep its thread for ever.
    set("scheduler.max-throughput", 1);
    set("logger.inline-output", true);
  }
};

/// More than a small machine has cores, so that a few tasks with long steps do not hold up all others.
unsigned pool_threads() {
  return std::max(8U, std::thread::hardware_concurrency());
}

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
  ~threaded_host() override { caf::anon_send_exit(timer_, caf::exit_reason::user_shutdown); }

  /// No record waits for a checkpoint to be stored, nor for a retired task to free its state.
  mailbox spawn(behaviour handle, bool may_block) override {
    const auto in_background = [handle](envelope letter) {
      move_thread_to_background();
      handle(std::move(letter));
    };
    if (may_block) {
      return spawn_hosted<caf::detached>(system_, [handle, in_background](envelope letter) {
        if (letter.to.role == role::checkpoint_replica || letter.content.is<msg::stop>())
          return in_background(std::move(letter));
        handle(std::move(letter));
      });
    }
    // A thread never comes back from the background, so one of the pool must not go there.
    return spawn_hosted<caf::no_spawn_options>(
        system_, [handle, in_background, reaper = reaper_](envelope letter) {
          if (!letter.content.is<msg::stop>()) return handle(std::move(letter));
          caf::anon_send(reaper, deferred_call{std::bind_front(in_background, std::move(letter))});
        });
  }

  void after(duration delay, std::function<void()> act) override {
    caf::delayed_anon_send(timer_, delay, deferred_call{std::move(act)});
  }

  std::shared_ptr<latch> make_latch() override { return std::make_shared<thread_latch>(); }

 private:
  quiet_config config_{caf::atom("sharing"), pool_threads()};
  caf::actor_system system_{config_};
  /// Off the pool, so that alarms are on time however busy that is.
  call_actor timer_ = spawn_caller(system_);
  /// Takes the last turn of each actor on the pool.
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
    return spawn_hosted<caf::no_spawn_options>(system_, std::move(handle));
  }

  std::size_t runnable() const override { return scheduler_.jobs.size(); }

  void run(std::size_t which) override {
    std::swap(scheduler_.jobs.front(), scheduler_.jobs.at(which));
    scheduler_.try_run_once();
  }

 private:
  quiet_config config_{caf::atom("testing"), 1};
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
