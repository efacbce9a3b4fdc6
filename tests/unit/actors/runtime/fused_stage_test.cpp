// Stages and the pool, on real threads.

#include "actors/runtime/fused_stage.hpp"

#include <gtest/gtest.h>

#include <latch>
#include <random>
#include <thread>
#include <vector>

namespace meander {
namespace {

struct numbered_letter {
  int number = 0;
};

/// Tasks that pass each letter on to the next, and check that they get them one at a time and in order.
class relay_chain {
 public:
  relay_chain(std::size_t length, int letters) : states_(length), arrived_(letters) {
    for (std::size_t index = 0; index < length; ++index)
      members.push_back(
          stage_member::start(*host_, system_clock(), std::bind_front(&relay_chain::take, this, index)));
  }
  ~relay_chain() {
    for (const auto& member : members) member->post({{}, {}, msg::stop{}});
    host_.reset();
  }

  void send(int number) { members.front()->post({{}, {}, numbered_letter{number}}); }
  void await_all() { arrived_.wait(); }

  std::vector<std::shared_ptr<stage_member>> members;

 private:
  struct task_state {
    std::atomic<bool> is_running = false;
    int next = 0;
  };

  void take(std::size_t index, envelope letter) {
    if (letter.content.is<msg::stop>()) return;
    task_state& own = states_[index];
    EXPECT_FALSE(own.is_running.exchange(true));
    EXPECT_EQ(letter.content.get<numbered_letter>().number, own.next++);
    if (index + 1 < states_.size()) members[index + 1]->post(std::move(letter));
    own.is_running = false;
    if (index + 1 == states_.size()) arrived_.count_down();
  }

  std::vector<task_state> states_;
  std::latch arrived_;
  std::unique_ptr<actor_host> host_ = make_threaded_host();
};

TEST(fused_stage, keeps_each_tasks_mail_in_order_while_it_is_cut_and_fused) {
  constexpr int letters = 20'000;
  relay_chain chain(8, letters);
  std::mt19937 random(1);
  for (int number = 0; number < letters; ++number) {
    chain.send(number);
    if (number % 20 != 0) continue;
    const std::size_t cut = random() % chain.members.size();
    stage_member::fuse(std::span(chain.members).first(cut));
    stage_member::fuse(std::span(chain.members).subspan(cut));
  }
  chain.await_all();
}

TEST(fused_stage, a_task_handles_the_mail_before_its_stop_and_none_after) {
  std::vector<int> seen;
  auto host = make_threaded_host();
  const auto member = stage_member::start(*host, system_clock(), [&](const envelope& letter) {
    seen.push_back(letter.content.is<msg::stop>() ? -1 : letter.content.get<numbered_letter>().number);
  });
  for (const message& content :
       {message(numbered_letter{1}), message(msg::stop{}), message(numbered_letter{2})})
    member->post({{}, {}, content});
  host.reset();
  EXPECT_EQ(seen, (std::vector{1, -1}));
}

TEST(pool, runs_control_actors_and_alarms_while_steps_hold_every_other_thread) {
  const auto threads = std::max<std::ptrdiff_t>(8, std::thread::hardware_concurrency());
  std::latch all_held(threads);
  std::latch released(1);
  const auto host = make_threaded_host();
  for (std::ptrdiff_t count = 0; count < threads; ++count) {
    const auto step = [&](const envelope& /*letter*/) {
      all_held.count_down();
      released.wait();
    };
    host->spawn(step, runs_on::stage_pool)({{}, {}, numbered_letter{}});
  }
  all_held.wait();
  const auto control =
      host->spawn([&](const envelope& /*letter*/) { released.count_down(); }, runs_on::control_pool);
  host->after(duration(1), [control] { control({{}, {}, msg::stop{}}); });
  released.wait();
}

}  // namespace
}  // namespace meander
