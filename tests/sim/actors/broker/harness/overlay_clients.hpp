#pragma once

// Publishers and subscribers for the overlay's trials. They keep their own books, apart from any broker's.

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/sim/actors/broker/harness/overlay_world.hpp"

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
  std::uint64_t run = 0;
  std::uint64_t id = 0;

  bool is_taken() const { return machine != nullptr && machine->run() == run; }
};

class test_publisher {
 public:
  /// One with a name may connect again, anywhere, and then repeats some events as a recovering job does.
  test_publisher(overlay_world& world, std::size_t number, bool is_named)
      : world_(world), number_(number), is_named_(is_named) {}

  void connect(broker_machine& machine);
  void publish(std::size_t count);

  bool is_named() const { return is_named_; }
  bool is_connected() const { return seat_.is_taken(); }
  bool is_done() const { return durable_ == events_.size() || (!is_named_ && !is_connected()); }
  /// The one with sequence number n is at n - 1.
  const std::vector<test_event>& events() const { return events_; }

 private:
  class end;

  void send(std::size_t from, std::size_t to);

  overlay_world& world_;
  std::size_t number_;
  bool is_named_;
  seat seat_;
  std::vector<test_event> events_;
  std::size_t durable_ = 0;
};

class test_subscriber {
 public:
  /// With a name it is durable, and otherwise it resumes from its own cursor.
  test_subscriber(overlay_world& world, test_filter filter, std::string durable, std::size_t window_bytes)
      : world_(world), filter_(filter), durable_(std::move(durable)), window_bytes_(window_bytes) {}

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
  class end;

  struct receipt {
    log_id log = 0;
    event_number number = 0;
    std::size_t publisher = 0;
    std::size_t sequence = 0;
  };

  void take_notices();
  void take(const notice::subscribed& news);
  void take(const notice::events& news);
  void take(const notice::missed& news);
  void move_cursor(log_id log, event_number upto);
  /// Whether it was told of a miss between these two events of one publisher, either of which may be null.
  bool has_missed(const receipt* earlier, const receipt* later) const;

  overlay_world& world_;
  test_filter filter_;
  std::string durable_;
  std::size_t window_bytes_;
  seat seat_;
  bool is_active_ = false;
  bool is_frozen_ = false;
  std::vector<subscriber_notice> untaken_;
  std::size_t untaken_weight_ = 0;

  std::optional<instant> asked_at_;
  std::optional<instant> subscribed_at_;
  event_cursor cursor_;
  std::map<std::uint64_t, event_cursor> acknowledged_;
  std::uint64_t serial_ = 0;
  event_cursor saved_;
  std::vector<receipt> received_;
  std::vector<notice::missed> misses_;
};

}  // namespace meander::test
