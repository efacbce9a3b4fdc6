// Policies on a running job: their life, their state, and what the controller makes of them.

#include <sched.h>
#include <unistd.h>

#include <atomic>

#include "actors/control/adaptation/adaptation_queue.hpp"
#include "actors/control/adaptation/policy_admission.hpp"
#include "tests/sim/policies/monitored_rig.hpp"

namespace meander::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using script = std::function<void(const cluster_view&, proposals&)>;

/// Gives a policy type that only observes.
policy_type scripted(const std::string& name, const script& observe) {
  struct follower final : policy {
    explicit follower(script lines) : lines(std::move(lines)) {}
    void observe(const cluster_view& now, proposals& out) override { lines(now, out); }
    script lines;
  };
  return {name, "", {}, [observe](const component_setup&) -> policy_maker {
            return [observe] { return std::make_shared<follower>(observe); };
          }};
}

struct scripted_rig : monitored_rig {
  explicit scripted_rig(const std::map<std::string, script>& scripts)
      : monitored_rig(3, [&](registry& types) {
          for (const auto& [name, observe] : scripts) types.add(scripted(name, observe));
        }) {}

  policy_status until_disabled() {
    return until("the end of the policy", [](const job_status& job) { return job.policies.at(0).disabled; })
        .policies[0];
  }
};

const std::string slow_chain = R"yaml(
components:
  numbers: {type: generate, count: 100, rate: 4, fields: {k: "n % 7", v: n}, node: n1}
  work: {type: chain, input: numbers, node: n2}
  out: {type: file_sink, input: work, path: out.jsonl, shared: true, node: n1}
)yaml";

script wants_tasks(std::size_t tasks) {
  return [=](const cluster_view& now, proposals& out) {
    out.scale(*now.component("work"), tasks, "it says so");
  };
}

/// Reports how many rounds it has seen, and the events and timers too.
struct diarist final : policy {
  void observe(const cluster_view& /*now*/, proposals& out) override {
    if (++rounds == 1) out.set_timer("alarm", 20s);
    out.report(std::to_string(rounds) + " rounds" + events);
  }
  void notice(const policy_event& event, const cluster_view& /*now*/, proposals& /*out*/) override {
    constexpr std::array kinds{"joined", "left", "ended", "timer"};
    events += std::string("; ") + kinds.at(static_cast<std::size_t>(event.what)) + " " + event.name;
  }
  void save(output_archive& out) const override { out << rounds << events; }
  void restore(input_archive& in) override { in >> rounds >> events; }

  int rounds = 0;
  std::string events;
};

TEST(policy, keeps_its_state_and_timers_through_a_failover_a_change_and_a_resume) {
  monitored_rig run(4, [](registry& types) { types.policy<diarist>("diarist"); });
  const std::string job = idle_job + "policies: [{type: diarist}]";
  const auto rounds = [&] { return std::stoi(run.status().policies.at(0).note); };
  run.submit(job);
  run.cluster.run_for(10s);
  const int before = rounds();
  EXPECT_GE(before, 15);

  run.kill("controller", 1s);
  run.cluster.run_for(8s);
  EXPECT_GT(rounds(), before);
  EXPECT_THAT(run.status().policies[0].note, testing::Not(HasSubstr("timer")));
  run.cluster.run_for(6s);
  EXPECT_THAT(run.status().policies[0].note, HasSubstr("; timer alarm"));

  ASSERT_TRUE(run.set_policy("diarist", "{type: diarist, timeout: 10s}"));
  run.stop();
  run.submit(job, {}, submit_mode::resume);
  run.cluster.run_for(3s);
  EXPECT_GT(rounds(), before + 10);
}

TEST(policy, hears_of_nodes_and_adaptations) {
  monitored_rig run(4, [](registry& types) { types.policy<diarist>("diarist"); });
  run.submit(idle_job + "policies: [{type: diarist}]");
  run.cluster.run_for(2s);
  run.adapt({change::split("work", 2)});
  run.cluster.run_for(1s);
  const std::string other = run.cluster.status()->controller == "n4" ? "n3" : "n4";
  run.kill(other, 2s);
  run.cluster.run_for(6s);
  EXPECT_THAT(run.status().policies[0].note,
              HasSubstr("; ended split work to 2 tasks; left " + other + "; joined " + other));
}

TEST(policy, is_attached_changed_and_removed_while_the_job_runs) {
  scripted_rig run({{"two", wants_tasks(2)}, {"three", wants_tasks(3)}});
  run.submit(slow_chain);
  ASSERT_TRUE(run.set_policy("size", "{type: two, advise: true}"));
  run.cluster.run_for(5s);
  EXPECT_THAT(run.history(outcome::advised), ElementsAre("split work to 2 tasks"));
  EXPECT_THAT(run.history(), IsEmpty());

  ASSERT_TRUE(run.set_policy("size", "{type: three}"));
  run.cluster.run_for(3s);
  EXPECT_THAT(run.history(), ElementsAre("split work to 3 tasks"));
  EXPECT_EQ(run.status().history.back().who, "policy size");
  EXPECT_EQ(run.status().history.back().why, "it says so");

  EXPECT_THAT(run.set_policy("size", "{type: thre}").error().message, HasSubstr("did you mean 'three'?"));
  EXPECT_THAT(run.set_policy("size", "{type: two, component: wrk}").error().message,
              HasSubstr("no component 'wrk'"));
  EXPECT_THAT(run.set_policy("sise", "").error().message, HasSubstr("no policy 'sise'"));
  ASSERT_TRUE(run.set_policy("size", ""));
  EXPECT_THAT(run.status().policies, IsEmpty());
  EXPECT_EQ(run.finish(), undisturbed(slow_chain));
}

TEST(policy, may_not_undo_what_another_or_a_user_has_just_done) {
  scripted_rig run({{"two", wants_tasks(2)}, {"three", wants_tasks(3)}});
  run.submit(idle_job + "policies: [{type: two}, {type: three}]");
  run.cluster.run_for(25s);
  EXPECT_EQ(run.history().size(), 1U);

  run.adapt({change::split("work", 5)});
  run.cluster.run_for(25s);
  EXPECT_EQ(run.nodes_of("work").size(), 5U);
  run.cluster.run_for(10s);
  EXPECT_EQ(run.history().size(), 3U);
}

TEST(policy, that_is_never_content_gets_six_adaptations_a_minute) {
  scripted_rig run({{"restless", [](const cluster_view& now, proposals& out) {
                       out.scale(*now.component("work"), now.component("work")->tasks.size() % 2 + 1,
                                 "why not");
                     }}});
  run.submit(idle_job + "policies: [{type: restless}]");
  run.cluster.run_for(58s);
  EXPECT_EQ(run.history().size(), 6U);
}

TEST(policy, that_throws_floods_or_proposes_nonsense_is_stopped_and_the_job_never_notices) {
  const std::map<std::string, script> scripts{
      {"throws", [](const cluster_view&, proposals&) { throw std::runtime_error("out of ideas"); }},
      {"floods",
       [](const cluster_view&, proposals& out) {
         for (;;) out.adapt({change::split("work", 2)}, "more");
       }},
      {"nonsense", [](const cluster_view&,
                      proposals& out) { out.adapt({change::migrate("work", "mars")}, "it is far"); }},
      {"garbles", [](const cluster_view&, proposals& out) {
         out.adapt({{.component = "work", .settings = options::list()}}, "");
       }}};
  const std::map<std::string, std::pair<std::string, std::uint32_t>> expected{
      {"throws", {"disabled: out of ideas", 4}},
      {"floods", {"disabled: it made more than 1000 proposals in one round", 4}},
      {"nonsense", {"ignored: it proposed \"migrate work to mars\", but there is no node 'mars'", 0}},
      {"garbles", {"ignored: it proposed \"set work\", but", 0}}};
  const std::string output = undisturbed(slow_chain);
  for (const auto& [type, ending] : expected) {
    scripted_rig run(scripts);
    run.submit(slow_chain + "policies: [{type: " + type + "}]");
    const std::string verdict = ending.first.substr(0, ending.first.find(':'));
    const policy_status last =
        run.until("the verdict",
                  [&](const job_status& job) { return job.policies.at(0).note.starts_with(verdict); })
            .policies[0];
    EXPECT_THAT(last.note, testing::StartsWith(ending.first));
    EXPECT_EQ(last.restarts, ending.second) << type;
    EXPECT_THAT(run.history(outcome::noted), Contains(verdict + " policy " + type));
    EXPECT_EQ(run.finish(), output) << type;
    EXPECT_THAT(run.history(), IsEmpty());
    EXPECT_EQ(run.status().components[1].tasks[0].restarts, 0U);
  }
}

TEST(policy, is_disabled_by_lasting_nonsense_but_not_by_a_passing_obstacle) {
  scripted_rig run({{"nonsense", [](const cluster_view&, proposals& out) {
                       out.adapt({change::migrate("work", "mars")}, "");
                     }}});
  run.submit(idle_job + "policies: [{type: nonsense}]");
  run.cluster.run_for(115s);
  EXPECT_FALSE(run.status().policies.at(0).disabled);
  run.cluster.run_for(15s);
  EXPECT_TRUE(run.status().policies.at(0).disabled);
}

TEST(policy, is_given_the_events_of_a_round_that_threw_once_more) {
  static std::atomic<int> seen;
  struct allergic final : policy {
    void observe(const cluster_view& /*now*/, proposals& /*out*/) override {}
    void notice(const policy_event& /*event*/, const cluster_view& /*now*/, proposals& /*out*/) override {
      ++seen;
      throw std::runtime_error("not that");
    }
  };
  seen = 0;
  monitored_rig run(3, [](registry& types) { types.policy<allergic>("allergic"); });
  run.submit(idle_job + "policies: [{type: allergic}]");
  run.cluster.run_for(2s);
  run.adapt({change::split("work", 2)});
  run.cluster.run_for(12s);
  EXPECT_EQ(seen, 2);
}

TEST(policy, whose_destructor_hangs_can_be_removed) {
  static std::atomic<bool> released;
  struct clinging final : policy {
    ~clinging() override { released.wait(false); }
    void observe(const cluster_view& /*now*/, proposals& out) override { out.report("here"); }
  };
  released = false;
  {
    monitored_rig run(3, [](registry& types) { types.policy<clinging>("clinging"); });
    run.submit(idle_job + "policies: [{type: clinging}]");
    run.cluster.run_for(3s);
    EXPECT_EQ(run.status().policies.at(0).note, "here");
    EXPECT_TRUE(run.set_policy("clinging", ""));
    run.cluster.run_for(2s);
  }
  released = true;
  released.notify_all();
}

TEST(policy, rests_from_the_end_of_an_adaptation_that_was_queued) {
  job_record job;
  job.history = {{.aid = 1, .state = outcome::committed, .asked_at = 1'000, .took = 20s},
                 {.aid = 2, .state = outcome::committed, .asked_at = 2'000, .took = 3s}};
  EXPECT_EQ(last_adapted_at(job), 24'000);
}

TEST(policy, that_chatters_leaves_the_adaptations_in_the_history_and_a_repeated_report_gets_there) {
  job_record job;
  note_in_history(job, "an adaptation", "", 0);
  ASSERT_TRUE(set_policy(job.policies, "talker", options::scalar("any")));
  const auto report = [&](const std::string& text, std::int64_t at) {
    settle(job, {.policy = "talker", .edition = 1, .report = text}, {}, {}, at);
  };
  for (int count = 1; count <= 200; ++count) report(std::to_string(count), count * 10'000);
  EXPECT_EQ(job.history.size(), 100U);
  EXPECT_EQ(job.history.front().what, "an adaptation");

  report("soon after", 2'001'000);
  EXPECT_EQ(job.history.back().what, "200");
  report("soon after", 2'011'000);
  EXPECT_EQ(job.history.back().what, "soon after");
}

TEST(policy, starts_again_after_one_of_its_components_has_gone) {
  monitored_rig run(4, [](registry& types) { types.policy<diarist>("diarist"); });
  run.submit(idle_job);
  run.adapt(
      {change::add_branch("work", parse_job("{twig: {type: discard, input: work}}", "branch", "/").root)});
  ASSERT_TRUE(run.set_policy("diarist", "{type: diarist, component: [work, twig]}"));
  run.adapt({change::remove_branch("twig")});
  ASSERT_EQ(run.history().size(), 2U);
  run.kill("controller", 1s);
  run.cluster.run_for(10s);
  EXPECT_EQ(run.status().policies.at(0).restarts, 0U);
  EXPECT_THAT(run.status().policies[0].note, HasSubstr("rounds"));
}

TEST(policy, may_not_undo_what_another_has_just_done_to_a_broker) {
  job_record job;
  cluster_state cluster;
  cluster.nodes[1].info.name = "a";
  ASSERT_TRUE(set_policy(job.policies, "adds", options::scalar("any")));
  ASSERT_TRUE(set_policy(job.policies, "drops", options::scalar("any")));
  const auto is_made = [&](const std::string& name, std::int64_t at) {
    const policy_outcome round{.policy = name,
                               .edition = job.policies.by_name.at(name).edition,
                               .proposals = {{.broker = broker_change{"a", name == "drops"}}}};
    return settle(job, round, cluster, {}, at).broker.has_value();
  };
  EXPECT_TRUE(is_made("adds", 10'000));
  EXPECT_FALSE(is_made("drops", 39'000));
  EXPECT_TRUE(is_made("drops", 40'000));
}

TEST(policy, that_hangs_is_disabled_and_others_go_on) {
  const auto released = std::make_shared<std::atomic<bool>>(false);
  const auto thread = std::make_shared<std::atomic<pid_t>>(0);
  scripted_rig run({{"hangs",
                     [released, thread](const cluster_view&, proposals&) {
                       *thread = gettid();
                       thread->notify_all();
                       released->wait(false);
                     }},
                    {"two", wants_tasks(2)}});
  run.submit(slow_chain + "policies: [{type: hangs, timeout: 100ms}, {type: two}]");
  EXPECT_EQ(run.until_disabled().note, "disabled: it did not return within its `timeout` of 100 ms");
  EXPECT_EQ(run.finish(), undisturbed(slow_chain));
  EXPECT_THAT(run.history(), ElementsAre("split work to 2 tasks"));
  thread->wait(0);
  EXPECT_EQ(sched_getscheduler(*thread), SCHED_IDLE);
  *released = true;
  released->notify_all();
}

TEST(policy, entries_are_checked_at_submit) {
  monitored_rig run;
  const std::map<std::string, std::string> mistakes{
      {"[{type: autoscal}]", "unknown policy type 'autoscal'; did you mean 'autoscale'?"},
      {"[{type: autoscale, max_task: 4}]", "did you mean 'max_tasks'?"},
      {"[{type: autoscale, min_tasks: 5, max_tasks: 4}]",
       "policy 'autoscale': option 'max_tasks': must be from min_tasks"},
      {"[{type: switch, window: 2m}]", "must be from 500ms to 50s"},
      {"[{type: autoscale, horizon: 0s}]", "must be at least 1s"},
      {"[{type: balance}, {type: balance}]", "there are two of that name"},
      {"[{type: balance, advise: perhaps}]", "option 'advise'"},
      {"[balance]", "it is a map"}};
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { run.submit(idle_job + "policies: " + mistake.first); },
                testing::ThrowsMessage<std::runtime_error>(
                    testing::AllOf(HasSubstr("job.yaml:8"), HasSubstr(mistake.second))));
  }
}

}  // namespace
}  // namespace meander::test
