#include "actors/runtime/fused_stage.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace meander {
namespace {

/// After this an actor begins no further call, but reads its mailbox and lets other actors have the thread.
constexpr duration longest_turn = std::chrono::milliseconds(1);
constexpr duration between_reviews = std::chrono::milliseconds(20);
/// The share of one core up to which tasks stay together.
constexpr double most_fused_load = 0.5;
/// A load counts at once and fades slowly, since one review may see only a part of a slow step.
constexpr std::chrono::duration<double> load_memory = std::chrono::seconds(1);

}  // namespace

class stage_member::stage_actor : public std::enable_shared_from_this<stage_actor> {
 public:
  stage_actor(actor_host& host, const clock& time, std::weak_ptr<stage> of)
      : host_(host),
        time_(time),
        stage_(std::move(of)),
        box_(host.spawn([](const envelope& letter) { letter.content.get<msg::turn>().take(); },
                        runs_on::stage_pool)) {}

  /// Requires the member's lock, and that it has mail.
  void schedule(std::shared_ptr<stage_member> member) {
    // At the front, so that a step goes on to the next task before the next step begins.
    if (running == this) return run_queue_.push_front(std::move(member));
    const address to = member->mail_.front().to;
    box_({to, to, msg::turn{[self = shared_from_this(), member = std::move(member), to] {
            self->run_queue_.push_back(member);
            self->take_turn(to);
          }}});
  }

 private:
  void take_turn(const address& to);

  static inline thread_local const stage_actor* running = nullptr;

  actor_host& host_;
  const clock& time_;
  std::weak_ptr<stage> stage_;
  /// The actor ends when nothing refers to this any more.
  actor_host::mailbox box_;
  // Only the actor itself touches these.
  std::deque<std::shared_ptr<stage_member>> run_queue_;
  bool has_asked_for_turn_ = false;
};

class stage_member::stage : public std::enable_shared_from_this<stage> {
 public:
  stage(actor_host& host, const clock& time) : host_(host), time_(time), reviewed_at_(time.now()) {}

  std::size_t size() const { return places_.size(); }

  /// Called once.
  void adopt(std::span<const std::shared_ptr<stage_member>> members) {
    const std::lock_guard lock(mutex_);
    for (const auto& member : members) places_.push_back({member});
    for (const auto& member : members) {
      const std::lock_guard member_lock(member->mutex_);
      if (member->is_stopping_) continue;
      member->worked_ = 0;
      member->stage_ = shared_from_this();
      member->actor_ = actor_for(0);
    }
  }

  /// Gives each run of tasks that has a fair share of the load an actor. More than a core each would not
  /// help.
  void review(instant now) {
    const std::lock_guard lock(mutex_);
    if (size() == 1 || now < reviewed_at_ + between_reviews) return;
    const double total = measure(now - std::exchange(reviewed_at_, now));
    const double most = std::max(most_fused_load, total / static_cast<double>(host_.cores()));
    std::size_t run = 0;
    double load = 0;
    for (const place& each : places_) {
      if (load > 0 && load + each.load > most) {
        ++run;
        load = 0;
      }
      load += each.load;
      const auto member = each.member.lock();
      if (!member) continue;
      const std::lock_guard member_lock(member->mutex_);
      if (member->stage_.get() == this) member->actor_ = actor_for(run);
    }
  }

 private:
  struct place {
    std::weak_ptr<stage_member> member;
    /// The share of the time that it works.
    double load = 0;
  };

  /// Returns the sum of the loads.
  double measure(std::chrono::duration<double> span) {
    double total = 0;
    for (place& each : places_) {
      const auto member = each.member.lock();
      const duration worked(member ? member->worked_.exchange(0) : 0);
      each.load = std::max(std::min(worked / span, 1.0), each.load / (1 + span / load_memory));
      total += each.load;
    }
    return total;
  }

  const std::shared_ptr<stage_actor>& actor_for(std::size_t run) {
    while (actors_.size() <= run)
      actors_.push_back(std::make_shared<stage_actor>(host_, time_, weak_from_this()));
    return actors_[run];
  }

  actor_host& host_;
  const clock& time_;
  /// Taken before a member's.
  std::mutex mutex_;
  std::vector<place> places_;
  std::vector<std::shared_ptr<stage_actor>> actors_;
  instant reviewed_at_;
};

void stage_member::stage_actor::take_turn(const address& to) {
  running = this;
  const instant begun = time_.now();
  instant now = begun;
  // Simulated work ends the turn, and its task stays on the queue, until the others' time has caught up.
  const auto is_ahead = [this] { return host_.ahead().count() > 0; };
  while (!run_queue_.empty() && now - begun < longest_turn && !is_ahead()) {
    std::shared_ptr<stage_member> member = std::move(run_queue_.front());
    run_queue_.pop_front();
    std::optional<envelope> letter = member->next_letter(*this);
    if (!letter) continue;
    host_.call(member->handle_, std::move(*letter));
    const instant before = std::exchange(now, time_.now());
    member->worked_ += (now - before).count();
    std::unique_lock lock(member->mutex_);
    const bool stays = is_ahead() || member->stays_with(*this);
    lock.unlock();
    if (stays) run_queue_.push_back(std::move(member));
  }
  running = nullptr;
  if (const auto whole = stage_.lock()) whole->review(now);
  if (run_queue_.empty() || std::exchange(has_asked_for_turn_, true)) return;
  box_({to, to, msg::turn{[self = shared_from_this(), to] {
          self->has_asked_for_turn_ = false;
          self->take_turn(to);
        }}});
}

std::shared_ptr<stage_member> stage_member::start(actor_host& host, const clock& time,
                                                  actor_host::behaviour handle) {
  std::shared_ptr<stage_member> member(new stage_member(host, time, std::move(handle)));
  std::make_shared<stage>(host, time)->adopt({&member, 1});
  return member;
}

void stage_member::fuse(std::span<const std::shared_ptr<stage_member>> members) {
  if (members.empty()) return;
  const auto stage_of = [](const std::shared_ptr<stage_member>& member) {
    const std::lock_guard lock(member->mutex_);
    return member->stage_;
  };
  const std::shared_ptr<stage> present = stage_of(members.front());
  const auto is_in_it = [&](const std::shared_ptr<stage_member>& each) { return stage_of(each) == present; };
  if (present && present->size() == members.size() && std::ranges::all_of(members, is_in_it)) return;
  std::make_shared<stage>(members.front()->host_, members.front()->time_)->adopt(members);
}

void stage_member::post(envelope letter) {
  const std::lock_guard lock(mutex_);
  if (is_stopping_) return;
  is_stopping_ = letter.content.is<msg::stop>();
  mail_.push_back(std::move(letter));
  if (!std::exchange(is_scheduled_, true)) actor_->schedule(shared_from_this());
}

bool stage_member::stays_with(const stage_actor& caller) {
  is_scheduled_ = !mail_.empty();
  if (!is_scheduled_) return false;
  if (actor_.get() == &caller) return true;
  actor_->schedule(shared_from_this());
  return false;
}

std::optional<envelope> stage_member::next_letter(const stage_actor& caller) {
  const std::lock_guard lock(mutex_);
  if (!stays_with(caller)) return std::nullopt;
  envelope letter = std::move(mail_.front());
  mail_.pop_front();
  if (letter.content.is<msg::stop>()) {
    stage_.reset();
    actor_.reset();
  }
  return letter;
}

}  // namespace meander
