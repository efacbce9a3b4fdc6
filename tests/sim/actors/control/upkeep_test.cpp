// What keeps a cluster honest and tidy as it runs: sick disks, stalls, dying actors, counters and ended jobs.

#include <gmock/gmock.h>

#include "tests/sim/rig.hpp"

namespace meander::test {
namespace {

using testing::HasSubstr;

TEST(a_sick_disk, that_only_holds_copies_is_routed_around) {
  for (const disk_fault sickness : {disk_fault::failing, disk_fault::full}) {
    rig it({.embedded_store = true});
    it.submit(chain_job, {longer, "numbers.node=n2", "out.node=n2"});
    it.until_checkpoint();
    it.strike({.what = fault::kind::disk, .node = "replica", .disk = sickness});
    EXPECT_EQ(it.finish(), undisturbed(chain_job, {longer}));
  }
}

TEST(a_sick_disk, aborts_a_move_onto_it) {
  for (const disk_fault sickness : {disk_fault::failing, disk_fault::full}) {
    rig it({.embedded_store = true});
    it.submit(chain_job, {longer, "numbers.node=n2", "out.node=n2"});
    it.until_checkpoint();
    const std::string holder = it.checkpoints("n1").empty() ? "n3" : "n1";
    it.strike({.what = fault::kind::disk, .node = holder, .disk = sickness});
    const adaptation_entry move = it.attempt({change::migrate("numbers", holder)});
    EXPECT_EQ(move.state, adaptation_entry::outcome::aborted);
    EXPECT_THAT(move.detail, HasSubstr("cannot use its disk"));
    EXPECT_EQ(it.finish(), undisturbed(chain_job, {longer}));
  }
}

TEST(a_job, that_stands_still_says_what_it_waits_for) {
  rig it;
  it.submit(chain_job, {"numbers.count=6000", "numbers.node=n2", "out.node=n2", "replicas=3"});
  it.until_checkpoint();
  it.strike({.what = fault::kind::disk, .node = "n3", .added_delay = 200s, .disk = disk_fault::slow});
  const job_status stalled = it.until_saying("nothing has moved");
  EXPECT_EQ(stalled.state, job_state::waiting);
  EXPECT_THAT(stalled.reason, HasSubstr("the log of 'numbers' on node 'n2' waits for node 'n3'"));
}

TEST(a_job, without_input_is_not_stalled) {
  rig it;
  it.submit(idle_job);
  it.cluster.run_for(60s);
  EXPECT_EQ(it.status().state, job_state::running);
}

TEST(an_actor, that_throws_ends_its_node) {
  struct thrower final : actor {
    using actor::actor;
    void receive(const address& /*from*/, message& /*content*/) override {
      throw std::out_of_range("map::at");
    }
  };
  rig it;
  node& victim = *it.cluster.machine("n2")->running();
  message_router& router = victim.router();
  router.spawn(
      std::make_unique<thrower>(router, address{router.node(), role::broker, {}, router.new_instance()}));
  it.cluster.run_for(1s);
  ASSERT_TRUE(victim.notices().fatal);
  EXPECT_EQ(victim.notices().fatal->message, "this node's broker has failed: map::at");
}

TEST(counters, never_fall_through_failures_and_adaptations) {
  rig it({.nodes = 4});
  it.submit(chain_job, {"numbers.count=1500", "checkpoint_interval=1s"});
  std::map<std::string, std::uint64_t> shown;
  const auto watch_for = [&](duration span) {
    for (const instant end = it.cluster.time().now() + span; it.cluster.time().now() < end;) {
      for (const component_status& component : it.status().components) {
        const auto expect_no_fall = [&](const std::string& series, std::uint64_t count) {
          EXPECT_LE(std::exchange(shown[series], count), count) << series;
        };
        expect_no_fall(component.name, component.total().in);
        for (std::size_t task = 0; task < component.tasks.size(); ++task)
          expect_no_fall(component.name + std::to_string(task), component.tasks[task].counts.in);
      }
      it.cluster.run_for(3ms);
    }
  };
  watch_for(1700ms);
  it.kill("n2", 100ms);
  watch_for(1s);
  for (const std::uint16_t tasks : {2, 4}) {
    it.request({{.what = change::kind::split, .component = "work", .tasks = tasks}});
    watch_for(1700ms);
  }
  it.request({{.what = change::kind::merge, .component = "work", .tasks = 1}});
  watch_for(1700ms);
  it.finish();
  for (const component_status& component : it.status().components) EXPECT_EQ(component.total().in, 1500U);
}

TEST(counters, do_not_fall_at_a_node_that_starts_again) {
  rig it({.nodes = 1});
  it.submit(chain_job, {"numbers.count=1500", "checkpoint_interval=1h", "numbers.node=n1", "work.node=n1"});
  const auto count_in = [](const job_status& job) { return job.components.back().total().in; };
  const std::uint64_t before =
      count_in(it.until("records", [&](const auto& job) { return count_in(job) > 100; }));
  it.cluster.run_for(20ms);  // They are saved just after they are shown.
  it.kill("n1", 100ms);
  it.until("the end", [&](const job_status& job) {
    EXPECT_GE(count_in(job), before);
    return has_ended(job.state);
  });
}

TEST(ended_jobs, are_bounded_and_the_latest_stay) {
  rig it({.nodes = 1});
  it.submit(chain_job, {"numbers.node=n1", "work.node=n1"});
  it.until_checkpoint();
  it.stop();
  for (int number = 1; number <= 60; ++number) {
    const std::string name = "j" + std::to_string(number);
    ASSERT_TRUE(it.cluster.submit(
        parse_job(idle_job, "job.yaml", "/shared", {"job=" + name, "out.path=" + name + ".jsonl"}), {}));
    ASSERT_TRUE(it.cluster.cancel(name));
    it.cluster.run_for(10ms);
  }
  const cluster_status shown = *it.cluster.status();
  EXPECT_EQ(shown.jobs.size(), 51U);
  EXPECT_EQ(shown.job("j10"), nullptr);
  EXPECT_NE(shown.job("j11"), nullptr);
  EXPECT_NE(shown.job("job"), nullptr) << "it has state";
  EXPECT_EQ(it.cluster.world().etcd->contents().list("jobs/")->size(), 51U);
}

TEST(remove, forgets_only_an_ended_job_and_a_node_that_was_away_does_not_bring_it_back) {
  rig it;
  it.submit(chain_job);
  it.until_checkpoint();
  EXPECT_TRUE(it.cluster.remove("job").failed_as(failure::kind::conflict));
  it.stop();
  it.kill(it.cluster.status()->controller == "n2" ? "n1" : "n2");
  it.status();
  ASSERT_TRUE(it.cluster.remove("job"));
  it.cluster.heal();
  ASSERT_TRUE(it.cluster.await_nodes());
  it.cluster.run_for(1s);
  EXPECT_THAT(it.cluster.status()->jobs, testing::IsEmpty());
  EXPECT_THAT(it.checkpoints("n2"), testing::IsEmpty());
  EXPECT_THAT(*it.cluster.world().etcd->contents().list("deltas/jobs/"), testing::IsEmpty());
  EXPECT_TRUE(it.cluster.remove("job").failed_as(failure::kind::missing));
}

TEST(a_checkpoint, costs_the_store_only_what_has_changed) {
  rig it;
  it.submit(chain_job, {"numbers.count=6000", "work.tasks=4"});
  it.until_checkpoint();
  store& contents = it.cluster.world().etcd->contents();
  std::map<std::string, revision> seen;
  std::size_t bytes = 0;
  const step_number first = it.status().stable_step;
  constexpr int checkpoints = 100;
  for (const instant end = it.cluster.time().now() + checkpoints * 100ms; it.cluster.time().now() < end;) {
    const auto entries = contents.list("");
    for (const store_entry& entry : *entries) {
      if (std::exchange(seen[entry.key], entry.modified) != entry.modified) bytes += entry.value.size();
    }
    it.cluster.run_for(5ms);
  }
  ASSERT_GT(it.status().stable_step, first + checkpoints);
  RecordProperty("bytes_per_checkpoint", static_cast<int>(bytes / checkpoints));
  EXPECT_LT(bytes / checkpoints, contents.get("jobs/job")->value.size() / 6);
}

}  // namespace
}  // namespace meander::test
