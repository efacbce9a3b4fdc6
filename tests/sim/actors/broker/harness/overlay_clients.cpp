#include "tests/sim/actors/broker/harness/overlay_clients.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace meander::test {
namespace {

using namespace std::chrono_literals;

seat take_seat(overlay_world& world, broker_machine& machine) {
  return {&machine, machine.run(), world.random().next()};
}

std::size_t number_after(std::string_view line, std::string_view key) {
  std::size_t number = 0;
  std::from_chars(line.data() + line.find(key) + key.size(), line.data() + line.size(), number);
  return number;
}

event_number entry_of(const event_cursor& cursor, log_id log) {
  return cursor.contains(log) ? cursor.at(log) : 0;
}

}  // namespace

test_filter test_filter::random(dice& random) {
  test_filter made;
  if (random.one_in(2)) made.kind = static_cast<int>(random.below(4));
  // Few bounds, so that selectors often cover each other.
  if (random.one_in(2)) made.least = static_cast<int>(random.below(4)) * 20;
  if (random.one_in(3)) made.most = made.least + static_cast<int>(random.below(3)) * 15;
  return made;
}

std::string test_filter::text() const {
  return fmt::format("level >= {} AND level <= {}{}", least, most,
                     kind ? fmt::format(" AND kind = {}", *kind) : "");
}

class test_publisher::end final : public overlay::publisher_end {
 public:
  explicit end(test_publisher& owner) : owner_(owner), id_(owner.seat_.id) {}

  void durable(std::uint64_t sequence, std::uint64_t /*repeats*/, std::size_t /*bytes*/) override {
    while (owner_.durable_ < sequence)
      owner_.events_.at(owner_.durable_++).durable_at = owner_.world_.time().now();
  }
  void fail(failure cause) override {
    if (cause.what != failure::kind::conflict) throw broken_promise("a publication failed: " + cause.message);
    if (owner_.seat_.id == id_) owner_.seat_ = {};
  }

 private:
  test_publisher& owner_;
  std::uint64_t id_;
};

void test_publisher::connect(broker_machine& machine) {
  // The old publication stays open, like a task that was wrongly thought dead.
  seat_ = take_seat(world_, machine);
  machine.post([id = seat_.id, name = is_named_ ? fmt::format("p{}", number_) : "",
                ours = std::make_shared<end>(*this)](overlay::broker& broker) {
    broker.publishing().open(id, name, ours);
  });
  for (std::size_t from = durable_ - std::min<std::size_t>(durable_, world_.random().below(8));
       from < events_.size();) {
    const std::size_t to = std::min<std::size_t>(events_.size(), from + 1 + world_.random().below(12));
    send(std::exchange(from, to), to);
  }
}

void test_publisher::publish(std::size_t count) {
  if (!is_connected()) return;
  dice& random = world_.random();
  for (std::size_t made = 0; made < count; ++made) {
    events_.push_back(
        {static_cast<int>(random.below(4)), static_cast<int>(random.below(100)), world_.time().now()});
  }
  send(events_.size() - count, events_.size());
}

void test_publisher::send(std::size_t from, std::size_t to) {
  std::string lines;
  for (std::size_t at = from; at < to; ++at) {
    lines += fmt::format("{{\"by\":{},\"sequence\":{},\"kind\":{},\"level\":{}}}\n", number_, at + 1,
                         events_[at].kind, events_[at].level);
  }
  seat_.machine->post([id = seat_.id, from, to, lines](overlay::broker& broker) {
    broker.publishing().publish(id, from + 1, to - from, lines);
  });
}

class test_subscriber::end final : public overlay::subscriber_end {
 public:
  explicit end(test_subscriber& owner) : owner_(owner), id_(owner.seat_.id) {}

  void notify(subscriber_notice news, std::size_t weight) override {
    if (owner_.seat_.id != id_) return;
    // Credit may be overdrawn by one read of a log.
    constexpr std::size_t overdraft_bytes = std::size_t{256} << 10;
    owner_.untaken_weight_ += weight;
    if (owner_.untaken_weight_ > owner_.window_bytes_ + overdraft_bytes)
      throw broken_promise("a window was overrun");
    owner_.untaken_.push_back(std::move(news));
    if (owner_.untaken_.size() == 1)
      owner_.world_.time().after(1ms, [&owner = owner_] { owner.take_notices(); });
  }
  void saved(std::uint64_t serial) override {
    if (owner_.seat_.id == id_ && serial != 0) owner_.saved_ = owner_.acknowledged_.at(serial);
  }
  void fail(failure cause) override {
    if (cause.what != failure::kind::conflict)
      throw broken_promise("a subscription failed: " + cause.message);
    // Its own earlier attempt, from a node that was stalled, may have taken the name back.
    if (owner_.seat_.id == id_) owner_.disconnect();
  }

 private:
  test_subscriber& owner_;
  std::uint64_t id_;
};

void test_subscriber::connect(broker_machine& machine) {
  disconnect();
  seat_ = take_seat(world_, machine);
  if (!asked_at_) asked_at_ = world_.time().now();
  const overlay::subscription_request request{
      seat_.id,      selector::parse(filter_.text()),
      durable_,      subscribed_at_ && durable_.empty() ? std::optional(cursor_) : std::nullopt,
      window_bytes_, std::make_shared<end>(*this)};
  machine.post([request](overlay::broker& broker) { broker.subscribing().open(request); });
}

void test_subscriber::disconnect() {
  if (is_connected())
    seat_.machine->post([id = seat_.id](overlay::broker& broker) { broker.subscribing().close(id); });
  seat_ = {};
  is_active_ = false;
  untaken_.clear();
  untaken_weight_ = 0;
  acknowledged_.clear();
}

void test_subscriber::set_frozen(bool frozen) {
  is_frozen_ = frozen;
  take_notices();
}

void test_subscriber::take_notices() {
  if (is_frozen_ || untaken_.empty() || !is_connected()) return;
  for (const subscriber_notice& each : std::exchange(untaken_, {})) {
    std::visit([this](const auto& news) { this->take(news); }, each);
  }
  if (!durable_.empty()) acknowledged_[++serial_] = cursor_;
  seat_.machine->post([id = seat_.id, credit = std::exchange(untaken_weight_, 0), cursor = cursor_,
                       serial = serial_](overlay::broker& broker) {
    broker.grant(id, credit);
    broker.subscribing().acknowledge(id, cursor, serial);
  });
}

void test_subscriber::take(const notice::subscribed& news) {
  if (std::exchange(is_active_, true)) throw broken_promise("a subscription began twice");
  if (!subscribed_at_) {
    subscribed_at_ = world_.time().now();
    saved_ = news.start;
  }
  // A durable subscription goes back to what was saved, and so must its reader.
  for (const auto& [log, number] : durable_.empty() ? cursor_ : saved_) {
    if (entry_of(news.start, log) < number) throw broken_promise("a subscription resumed too early");
  }
  cursor_ = news.start;
  std::erase_if(received_, [&](const receipt& each) { return each.number > entry_of(cursor_, each.log); });
}

void test_subscriber::take(const notice::events& news) {
  for (const std::uint32_t row : news.rows) {
    const std::string_view line = news.batch->line(row);
    move_cursor(news.log, news.batch->number(row));
    received_.push_back({news.log, news.batch->number(row), number_after(line, "\"by\":"),
                         number_after(line, "\"sequence\":")});
  }
  if (news.rows.empty() || news.upto != cursor_[news.log]) move_cursor(news.log, news.upto);
}

void test_subscriber::take(const notice::missed& news) {
  move_cursor(news.log, news.upto);
  misses_.push_back(news);
}

void test_subscriber::move_cursor(log_id log, event_number upto) {
  if (!is_active_) throw broken_promise("events came before the notice of the subscription");
  if (std::exchange(cursor_[log], upto) >= upto) throw broken_promise("a cursor did not move forward");
}

bool test_subscriber::has_missed(const receipt* earlier, const receipt* later) const {
  return std::any_of(misses_.begin(), misses_.end(), [&](const notice::missed& gap) {
    return (earlier == nullptr || (gap.log == earlier->log && gap.after >= earlier->number)) &&
           (later == nullptr || (gap.log == later->log && gap.upto < later->number));
  });
}

std::string test_subscriber::audit(const std::deque<test_publisher>& publishers) const {
  std::vector<const receipt*> last(publishers.size());
  // The first that is owed after the last one received, and before `next`.
  const auto skipped = [&](std::size_t publisher, const receipt* next) -> std::string {
    const std::vector<test_event>& events = publishers[publisher].events();
    const receipt* before = last[publisher];
    for (std::size_t at = before ? before->sequence : 0; at < (next ? next->sequence - 1 : events.size());
         ++at) {
      const bool is_published = next != nullptr || events[at].durable_at;
      const bool is_owed = is_published && (before != nullptr || events[at].offered_at > subscribed_at_);
      if (is_owed && filter_.passes(events[at]) && !has_missed(before, next)) {
        return fmt::format("event {} of publisher {} for '{}'", at + 1, publisher, filter_.text());
      }
    }
    return "";
  };
  for (const receipt& each : received_) {
    const std::string which = fmt::format("event {} of publisher {}", each.sequence, each.publisher);
    const receipt* before = last.at(each.publisher);
    if (!filter_.passes(publishers[each.publisher].events().at(each.sequence - 1))) {
      throw broken_promise(which + " does not match");
    }
    if (before != nullptr && before->sequence >= each.sequence)
      throw broken_promise(which + " came twice, or late");
    if (const std::string lost = skipped(each.publisher, &each); !lost.empty())
      throw broken_promise("lost " + lost);
    last[each.publisher] = &each;
  }
  for (std::size_t publisher = 0; publisher < publishers.size(); ++publisher) {
    if (std::string owed = skipped(publisher, nullptr); !owed.empty()) return owed;
  }
  return "";
}

void test_subscriber::audit_start(const std::deque<test_publisher>& publishers) const {
  for (const receipt& each : received_) {
    const auto durable_at = publishers[each.publisher].events()[each.sequence - 1].durable_at;
    if (durable_at && durable_at < asked_at_) throw broken_promise("a new subscription got an old event");
  }
}

}  // namespace meander::test
