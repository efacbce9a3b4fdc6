#pragma once

// Publishers and subscribers for the overlay's trials. They keep their own books, apart from any broker's.

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/sim/actors/broker/harness/broker_cluster.hpp"

namespace meander::test {

/// Ends a trial.
struct broken_promise : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct test_event {
  int kind = 0;
  int level = 0;
  /// When it was first given to a broker, and when it was known to be durable.
  instant offered_at{0};
  std::optional<instant> durable_at;
};

/// A selector, and the plain filter that it stands for.
struct test_filter {
  std::optional<int> kind;
  int least = 0;
  int most = 99;

  static test_filter random(dice& random);
  bool passes(const test_event& event) const {
    return event.kind == kind.value_or(event.kind) && event.level >= least && event.level <= most;
  }
  std::string text() const;
};

/// A client's place at a node, for one run of it.
struct seat {
  broker_machine* machine = nullptr;
  std::size_t run = 0;

  bool is_taken() const { return machine != nullptr && machine->is_up() && machine->run() == run; }
};

class test_publisher {
 public:
  /// One with a name may connect again, anywhere, and then repeats some events as a recovering job does.
  test_publisher(timeline& time, std::size_t number, bool is_named)
      : time_(time), number_(number), is_named_(is_named) {}

  void connect(broker_machine& machine);
  void publish(std::size_t count);

  bool is_named() const { return is_named_; }
  bool is_connected() const { return seat_.is_taken(); }
  bool is_done() const { return durable_ == events_.size() || (!is_named_ && !is_connected()); }
  /// The one with sequence number n is at n - 1.
  const std::vector<test_event>& events() const { return events_; }

 private:
  void send(std::size_t from, std::size_t to);
  void note_progress(std::size_t opened, const seat& place);

  timeline& time_;
  std::size_t number_;
  bool is_named_;
  seat seat_;
  std::vector<test_event> events_;
  std::size_t durable_ = 0;
  /// The old ones stay open, like tasks that were wrongly thought dead.
  std::vector<std::unique_ptr<publication>> publications_;
};

class test_subscriber {
 public:
  /// With a name it is durable, and otherwise it resumes from its own cursor.
  test_subscriber(timeline& time, test_filter filter, std::string durable, std::size_t window_bytes)
      : time_(time), filter_(filter), durable_(std::move(durable)), window_bytes_(window_bytes) {}

  void connect(broker_machine& machine);
  void disconnect();
  /// Whether it takes its notices.
  void set_frozen(bool frozen);

  const test_filter& filter() const { return filter_; }
  bool has_ample_window() const { return window_bytes_ >= std::size_t{1} << 20; }
  bool is_connected() const { return seat_.is_taken(); }
  bool is_active() const { return is_connected() && is_active_; }
  const broker_machine& machine() const { return *seat_.machine; }
  std::size_t received() const { return received_.size(); }
  const std::vector<notice::missed>& misses() const { return misses_; }

  /// Throws if it got what it should not have. Returns an event that it should still get, if there is one.
  std::string audit(const std::deque<test_publisher>& publishers) const;
  /// Throws if it got an event that was durable before it first asked.
  void audit_start(const std::deque<test_publisher>& publishers) const;

 private:
  struct receipt {
    log_id log = 0;
    event_number number = 0;
    std::size_t publisher = 0;
    std::size_t sequence = 0;
  };

  /// Nothing if the subscription was displaced.
  std::optional<std::vector<subscriber_notice>> fetch();
  void take_notices();
  void take(const notice::subscribed& news);
  void take(const notice::events& news);
  void take(const notice::missed& news);
  void move_cursor(log_id log, event_number upto);
  /// Whether it was told of a miss between these two events of one publisher, either of which may be null.
  bool has_missed(const receipt* earlier, const receipt* later) const;

  timeline& time_;
  test_filter filter_;
  std::string durable_;
  std::size_t window_bytes_;
  seat seat_;
  bool is_active_ = false;
  bool is_frozen_ = false;
  bool is_woken_ = false;
  std::unique_ptr<subscription> subscription_;

  std::optional<instant> asked_at_;
  std::optional<instant> subscribed_at_;
  event_cursor cursor_;
  /// The last that this subscription acknowledged, until it is known to be saved.
  std::optional<event_cursor> acknowledged_;
  bool owes_acknowledgement_ = false;
  event_cursor saved_;
  std::vector<receipt> received_;
  std::vector<notice::missed> misses_;
};

}  // namespace meander::test
