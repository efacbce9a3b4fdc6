#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "actors/runtime/message.hpp"
#include "storage/base/clock.hpp"

namespace meander {

enum class runs_on : std::uint8_t {
  stage_pool,
  /// The part of the pool that never waits behind a step.
  control_pool,
  /// The part of the pool that grows while users' code blocks.
  elastic_pool,
  /// For the few actors of a node that wait for its disk or the store.
  own_thread,
};

/// Runs actors. The rest of the runtime sees CAF only through this, which keeps it out of all but one unit.
/// Thread-safe.
class actor_host {
 public:
  /// Called for one envelope at a time, in the order of arrival. The actor ends after `msg::stop`.
  using behaviour = std::function<void(envelope)>;
  using mailbox = std::function<void(envelope)>;

  /// Lets one actor wait for another, once.
  class latch {
   public:
    virtual ~latch() = default;
    virtual void wait() = 0;
    virtual void open() = 0;
  };

  virtual ~actor_host() = default;
  /// The actor also ends once it has no mail, and no copy of its mailbox is left.
  virtual mailbox spawn(behaviour handle, runs_on where) = 0;
  /// Within a stage's `msg::turn`: lets one of its tasks handle a letter. `msg::stop` may be handled later.
  virtual void call(const behaviour& task, envelope letter) = 0;
  /// How many actors can work at once.
  virtual std::size_t cores() const = 0;
  /// `act` must not block.
  virtual void after(duration delay, std::function<void()> act) = 0;
  /// Makes a `guarded_call`, and gives up on it after `patience`. `then` must not block.
  virtual void run_guarded(std::function<void()> work, duration patience, std::function<void(bool)> then) = 0;
  /// For the calling actor to wait on.
  virtual std::shared_ptr<latch> make_latch() = 0;
  /// How far the calling actor has run ahead of the others, which only simulated work makes it do.
  virtual duration ahead() const { return {}; }
};

/// Runs the actors on real threads. Destroying it waits for the actors to end.
std::unique_ptr<actor_host> make_threaded_host();

/// Runs the actors on CAF's deterministic scheduler, in the caller's thread, when told to.
class stepped_host {
 public:
  virtual ~stepped_host() = default;
  virtual actor_host::mailbox spawn(actor_host::behaviour handle) = 0;
  /// How many actors have mail.
  virtual std::size_t runnable() const = 0;
  /// Lets one of them, counted from 0, handle one envelope.
  virtual void run(std::size_t which) = 0;
};

std::unique_ptr<stepped_host> make_stepped_host();

}  // namespace meander
