// Code that blocks, hangs or throws, on real threads.

#include "actors/runtime/elastic_pool.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <future>
#include <latch>

#include "actors/runtime/restarter.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

TEST(elastic_pool, gives_a_thread_to_each_job_that_sleeps_or_spins) {
  constexpr int jobs = 12;
  for (const bool spins : {false, true}) {
    std::latch begun(jobs);
    elastic_pool pool(2, 2);
    for (int count = 0; count < jobs; ++count) {
      pool.run([&] {
        begun.count_down();
        while (spins && !begun.try_wait()) std::this_thread::yield();
        begun.wait();
        return false;
      });
    }
    begun.wait();
  }
}

TEST(elastic_pool, runs_a_job_as_often_as_it_asks) {
  std::latch turns(3000);
  elastic_pool pool(2, 2);
  for (int count = 0; count < 30; ++count) {
    pool.run([&turns, left = 100]() mutable {
      turns.count_down();
      return --left > 0;
    });
  }
  turns.wait();
}

TEST(guarded_calls, one_that_hangs_is_given_up_on_and_holds_up_no_other) {
  const auto released = std::make_shared<std::latch>(1);
  std::promise<bool> hung;
  std::promise<bool> sound;
  auto host = make_threaded_host();
  host->run_guarded([released] { released->wait(); }, 20ms, [&](bool returned) { hung.set_value(returned); });
  host->run_guarded([] {}, 1h, [&](bool returned) { sound.set_value(returned); });
  EXPECT_TRUE(sound.get_future().get());
  EXPECT_FALSE(hung.get_future().get());
  host.reset();
  released->count_down();
}

struct standing_note {
  std::string text;
};

/// Writes down what it hears.
class diarist_actor final : public actor {
 public:
  diarist_actor(message_router& router, std::string& diary)
      : actor(router, {1, role::controller}), diary_(diary) {}
  runs_on threads() const override { return runs_on::control_pool; }

 private:
  void receive(const address& /*from*/, message& content) override {
    if (content.is<msg::start>()) diary_ += "|";
    if (const auto* news = content.get_if<msg::link_up>()) diary_ += " up:" + news->peer.name;
    if (const auto* note = content.get_if<standing_note>()) diary_ += " " + note->text;
  }

  std::string& diary_;
};

TEST(restarter, tells_a_successor_what_still_holds_and_gives_up_after_too_many) {
  std::string diary;
  const failpoints none;
  auto host = make_threaded_host();
  const auto router =
      std::make_shared<message_router>(node_info{1}, *host, nullptr, message_codec{}, system_clock(), none);
  router->spawn(restarter::of<standing_note>(
      *router, [&](std::uint32_t) { return std::make_unique<diarist_actor>(*router, diary); }));
  const auto tell = [&](message content) { router->send({{}, {1, role::controller}, std::move(content)}); };
  router->link_up({.id = 2, .name = "b"});
  router->link_up({.id = 3, .name = "c"});
  tell(standing_note{"old"});
  tell(standing_note{"new"});
  router->link_down(2, "");
  for (std::size_t count = 0; count <= restarter::most_restarts; ++count) tell(msg::defect{"a bug"});
  tell(standing_note{"unheard"});
  router->close();
  host.reset();
  EXPECT_EQ(diary, "| up:b up:c old new| up:c new| up:c new| up:c new");
  EXPECT_EQ(router->death().value().message, "this node's controller has failed: a bug");
}

}  // namespace
}  // namespace meander
