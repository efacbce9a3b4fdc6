#include "tests/sim/actors/broker/harness/overlay_clients.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace meander::test {
namespace {

using namespace std::chrono_literals;

/// The memory that a notice holds, as a window counts it.
std::size_t weight_of(const subscriber_notice& news) {
  const auto* events = std::get_if<notice::events>(&news);
  if (events == nullptr || !events->batch) return 256;
  return 256 + events->batch->lines().size() + events->rows.size() * sizeof(std::uint32_t);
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

void test_publisher::connect(broker_machine& machine) {
  seat_ = {&machine, machine.run()};
  publications_.push_back(machine.port().open_publication(
      is_named_ ? fmt::format("p{}", number_) : "",
      std::bind_front(&test_publisher::note_progress, this, publications_.size(), seat_)));
  for (std::size_t from = durable_ - std::min<std::size_t>(durable_, time_.random().below(8));
       from < events_.size();) {
    const std::size_t to = std::min<std::size_t>(events_.size(), from + 1 + time_.random().below(12));
    send(std::exchange(from, to), to);
  }
}

void test_publisher::publish(std::size_t count) {
  if (!is_connected()) return;
  dice& random = time_.random();
  for (std::size_t made = 0; made < count; ++made) {
    events_.push_back({static_cast<int>(random.below(4)), static_cast<int>(random.below(100)), time_.now()});
  }
  send(events_.size() - count, events_.size());
}

void test_publisher::send(std::size_t from, std::size_t to) {
  std::string lines;
  for (std::size_t at = from; at < to; ++at) {
    lines += fmt::format("{{\"by\":{},\"sequence\":{},\"kind\":{},\"level\":{}}}\n", number_, at + 1,
                         events_[at].kind, events_[at].level);
  }
  publications_.back()->publish(from + 1, std::move(lines));
}

void test_publisher::note_progress(std::size_t opened, const seat& place) {
  if (!place.is_taken()) return;
  const auto progress = publications_.at(opened)->await(0, {});
  if (progress) {
    while (durable_ < progress->durable) events_.at(durable_++).durable_at = time_.now();
  } else if (!progress.failed_as(failure::kind::conflict)) {
    // Not through the broker, which may be calling from a destructor.
    time_.after(
        {}, [cause = progress.error().message] { throw broken_promise("a publication failed: " + cause); });
  } else if (opened + 1 == publications_.size()) {
    seat_ = {};
  }
}

void test_subscriber::connect(broker_machine& machine) {
  disconnect();
  seat_ = {&machine, machine.run()};
  if (!asked_at_) asked_at_ = time_.now();
  const auto wake = [this] {
    if (std::exchange(is_woken_, true)) return;
    time_.after(1ms, [this] {
      is_woken_ = false;
      take_notices();
    });
  };
  subscription_ = machine.port().subscribe(
      selector::parse(filter_.text()),
      {.durable = durable_,
       .from = subscribed_at_ && durable_.empty() ? std::optional(cursor_) : std::nullopt,
       .window_bytes = window_bytes_,
       .wake = wake});
}

void test_subscriber::disconnect() {
  if (subscription_) fetch();  // For its checks.
  subscription_.reset();
  seat_ = {};
  is_active_ = owes_acknowledgement_ = false;
  acknowledged_.reset();
}

void test_subscriber::set_frozen(bool frozen) {
  is_frozen_ = frozen;
  take_notices();
}

std::optional<std::vector<subscriber_notice>> test_subscriber::fetch() {
  if (const auto is_saved = subscription_->saved({}); acknowledged_ && is_saved && *is_saved)
    saved_ = *std::exchange(acknowledged_, std::nullopt);
  auto taken = subscription_->take({});
  // Credit may be overdrawn by one read of a log.
  constexpr std::size_t overdraft_bytes = std::size_t{256} << 10;
  std::size_t weight = 0;
  for (std::size_t at = 0; taken && at < taken->size(); ++at) weight += weight_of(taken->at(at));
  if (weight > window_bytes_ + overdraft_bytes) throw broken_promise("a window was overrun");
  // A failure comes after the notices.
  const auto rest = subscription_->take({});
  if (rest) return std::move(*taken);
  if (is_connected() && !rest.failed_as(failure::kind::conflict))
    throw broken_promise("a subscription failed: " + rest.error().message);
  return std::nullopt;
}

void test_subscriber::take_notices() {
  if (is_frozen_ || !is_connected()) return;
  const auto taken = fetch();
  // Its own earlier attempt, from a node that was stalled, may have taken the name back.
  if (!taken) return disconnect();
  for (const subscriber_notice& each : *taken) {
    std::visit([this](const auto& news) { this->take(news); }, each);
    owes_acknowledgement_ = !durable_.empty();
  }
  // Only the saving of the last acknowledgement shows, so it often waits for that.
  if (!owes_acknowledgement_ || (acknowledged_ && time_.random().one_in(2))) return;
  owes_acknowledgement_ = false;
  acknowledged_ = cursor_;
  subscription_->acknowledge(cursor_);
}

void test_subscriber::take(const notice::subscribed& news) {
  if (std::exchange(is_active_, true)) throw broken_promise("a subscription began twice");
  if (!subscribed_at_) {
    subscribed_at_ = time_.now();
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
