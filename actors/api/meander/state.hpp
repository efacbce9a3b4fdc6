#pragma once

#include <meander/step.hpp>

namespace meander {

/// A timer that has fired.
struct timer {
  timestamp time = 0;
  /// Whether it was set by set_clock_timer().
  bool on_clock = false;
  /// The input has ended: all timers fire now, and those set from here on are dropped.
  bool ending = false;
};

/// The state and timers of the key at hand, valid during the call. Name the key's type too to get at the key.
template <class State, class Key = void>
class state;

template <class State>
class state<State, void> {
 public:
  state(const state&) = delete;
  state& operator=(const state&) = delete;

  /// Makes a default state if the key has none, and puts it into the next checkpoint.
  State& operator*() { return *(current_ != nullptr ? current_ : current_ = &touch()); }
  State* operator->() { return &**this; }
  /// Looks without making or changing anything. Null if the key has no state.
  virtual const State* peek() const = 0;
  /// Frees the state. The key's timers stay.
  virtual void clear() = 0;

  /// Fires once the watermark has reached `time`; `end_of_time` is the end of the input. Setting a timer
  /// twice fires it once. A timer's callback may set timers of the same kind only for later times.
  void set_timer(timestamp time) { schedule(false, time); }
  void cancel_timer(timestamp time) { unschedule(false, time); }
  /// The same by context::clock().
  void set_clock_timer(timestamp time) { schedule(true, time); }
  void cancel_clock_timer(timestamp time) { unschedule(true, time); }

 protected:
  state() = default;
  ~state() = default;

  virtual State& touch() = 0;
  virtual void schedule(bool on_clock, timestamp time) = 0;
  virtual void unschedule(bool on_clock, timestamp time) = 0;

  State* current_ = nullptr;
};

template <class State, class Key>
class state : public state<State> {
 public:
  const Key& key() const { return *key_; }

 protected:
  state() = default;
  ~state() = default;

  const Key* key_ = nullptr;
};

}  // namespace meander
