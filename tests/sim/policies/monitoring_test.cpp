#include "actors/control/monitor/monitor.hpp"
#include "actors/control/monitor/monitor_messages.hpp"
#include "actors/control/node/node_codec.hpp"
#include "actors/runtime/machine_gauge.hpp"
#include "apps/forms/view_json.hpp"
#include "tests/sim/policies/monitored_rig.hpp"

namespace meander::test {
namespace {

/// `work` is 40% busy, and half of the records have the key 7.
const std::string measured_job = R"yaml(
components:
  numbers: {type: generate, rate: 40, fields: {k: "CASE WHEN n % 2 = 0 THEN 7 ELSE 100 + n END", v: 10000}, node: n1}
  work: {type: chores, input: numbers, node: n2}
  few: {type: filter, input: work, where: "k = 7", node: n2}
  out: {type: discard, input: few, node: n3}
)yaml";

TEST(monitoring, measures_tasks_and_nodes) {
  monitored_rig run;
  run.submit(measured_job);
  run.cluster.run_for(6s);
  const cluster_view view = run.view();
  const timestamp since = view.time() - 4000;
  const component_facts& work = *view.component("work");

  EXPECT_NEAR(work.total(&task_reading::records_in, since), 40, 1);
  EXPECT_NEAR(view.component("few")->total(&task_reading::records_out, since), 20, 1);
  EXPECT_NEAR(work.total(&task_reading::busy, since), 0.4, 0.02);
  EXPECT_NEAR(work.total(&task_reading::cpu, since), 0.4, 0.02);
  EXPECT_GT(work.total(&task_reading::bytes_out, since), 40 * 16);
  EXPECT_GT(work.tasks[0].history.latest().state_bytes, 100 * 8);
  EXPECT_LT(view.component("numbers")->total(&task_reading::blocked, since), 0.1);
  EXPECT_EQ(view.component("numbers")->rate, 40);
  ASSERT_EQ(work.tasks[0].hot_keys.size(), 1U);
  EXPECT_EQ(work.tasks[0].hot_keys[0].key, "7");
  EXPECT_NEAR(work.tasks[0].hot_keys[0].share, 0.5, 0.05);
  EXPECT_NEAR(view.node("n2")->own_load(), 0.4, 0.05);
  EXPECT_EQ(view.node("n2")->foreign_load(), 0);
  EXPECT_GE(view.job().history.latest().latency_p50_ms, 10);
  EXPECT_EQ(view.job().bottleneck, "");

  const auto read_back = read_cluster_facts(json_text(view.cluster()));
  ASSERT_TRUE(read_back) << read_back.error().message;
  EXPECT_EQ(json_text(**read_back), json_text(view.cluster()));
  EXPECT_TRUE((*run.cluster.view(view.time() + 1000))->nodes[0].history.readings.empty());
}

TEST(monitoring, shows_foreign_load_and_the_back_pressure_that_it_causes) {
  monitored_rig run;
  run.submit(measured_job);
  run.strike({.what = fault::kind::load, .node = "n2"});
  run.cluster.run_for(6s);
  const cluster_view view = run.view();
  const timestamp since = view.time() - 3000;

  EXPECT_NEAR(view.node("n2")->foreign_load(), 0.7, 0.06);
  EXPECT_EQ(view.job().bottleneck, "work");
  EXPECT_GT(view.component("work")->total(&task_reading::busy, since),
            2.9 * view.component("work")->total(&task_reading::cpu, since));
  EXPECT_GT(view.component("numbers")->total(&task_reading::blocked, since), 0.8);
  EXPECT_GT(view.component("work")->total(&task_reading::backlog, since), 0);
}

TEST(monitoring, measures_an_idle_link_and_keeps_two_minutes) {
  monitored_rig run;
  run.submit(idle_job);
  run.strike({.what = fault::kind::delay,
              .node = "n1",
              .peer = "n3",
              .added_delay = 20ms,
              .bytes_per_second = 1'000'000});
  run.cluster.run_for(130s);
  run.cluster.heal();
  const cluster_view view = run.view();

  EXPECT_NEAR(view.link("n1", "n3")->history.typical(&link_reading::bandwidth), 1e6, 0.1e6);
  EXPECT_NEAR(view.link("n3", "n1")->history.typical(&link_reading::round_trip_ms), 41, 3);
  EXPECT_GT(view.link("n1", "n2")->history.typical(&link_reading::bandwidth), 20e6);
  EXPECT_NEAR(view.node("n3")->history.seconds(), 120, 2);
}

TEST(monitoring, the_system_gauge_counts_this_process_but_for_injected_load) {
  const machine_gauge gauge = system_gauge("/");
  const machine_totals before = gauge();
  spend(50ms);
  const machine_totals after = gauge();
  disown_processor_time(1h);
  const machine_totals disowned = gauge();
  disown_processor_time(-1h);

  EXPECT_GE(after.own_time - before.own_time, 50ms);
  EXPECT_GT(after.all_time, before.all_time);
  EXPECT_LT(disowned.own_time, before.own_time);
  EXPECT_GT(after.memory_bytes, 0U);
  EXPECT_GT(after.free_memory_bytes, 0U);
  EXPECT_GT(after.disk_bytes, after.free_disk_bytes);
}

/// Nodes with a real monitor and router each, and nothing else, which keeps 20,000 links affordable.
class monitor_crowd {
 public:
  static constexpr std::size_t watched = 4;

  explicit monitor_crowd(node_id size) {
    for (node_id id = 1; id <= size; ++id) {
      const auto& line = lines_.emplace_back(std::make_unique<direct_line>(*this, id));
      message_router& router = *routers_.emplace_back(
          std::make_shared<message_router>(node_info{id}, process_, line.get(), node_codec, time_, none_));
      router.spawn(
          std::make_unique<monitor>(router, monitor::settings{interval, [] { return machine_totals{}; },
                                                              [] { return std::vector<address>{}; }}));
      router.open_box({id, role::supervisor},
                      [this, id](const envelope& letter) { note_summaries(letter, heard_by_[id]); });
      for (node_id peer = 1; peer <= size; ++peer) tell(id, msg::link_up{{peer}});
    }
  }
  ~monitor_crowd() {
    for (const auto& router : routers_) router->close();
    time_.settle();
  }

  /// The first `size` nodes are members.
  void form(node_id size, node_id controller) {
    msg::roster roster{.controller = controller};
    for (node_id id = 1; id <= size; ++id) roster.members.push_back({id});
    for (node_id id = 1; id <= routers_.size(); ++id) tell(id, roster);
    run_for(4 * interval);
  }
  void lose(node_id lost) {
    routers_[lost - 1]->close();
    for (node_id id = 1; id <= routers_.size(); ++id) tell(id, msg::link_down{lost});
    run_for(4 * interval);
  }

  /// Over the next `watched` intervals: the most messages of summaries that a monitor gets, and whose
  /// summaries reach `root`.
  std::pair<std::size_t, std::vector<node_id>> watch(node_id root) {
    std::map<node_id, std::size_t> received;
    std::size_t most = 0;
    heard_by_.clear();
    time_.observe([&](const envelope& letter) {
      std::vector<node_id> nodes;
      note_summaries(letter, nodes);
      if (!nodes.empty()) most = std::max(most, ++received[letter.to.node]);
    });
    run_for(static_cast<int>(watched) * interval);
    time_.observe({});
    return {most, heard_by_[root]};
  }

 private:
  static constexpr duration interval = 500ms;

  struct direct_line final : network {
    direct_line(monitor_crowd& crowd, node_id own) : crowd(crowd), own(own) {}
    std::string address() const override { return {}; }
    void start(network_listener& /*listener*/) override {}
    void connect(const std::string& /*address*/) override {}
    void stop_connecting(const std::string& /*address*/) override {}
    void join_cluster(std::uint64_t /*cluster*/) override {}
    void send(node_id peer, lane /*priority*/, std::string frame) override {
      crowd.time_.after(
          1ms, [this, peer, frame = std::move(frame)] { crowd.routers_[peer - 1]->received(own, frame); });
    }

    monitor_crowd& crowd;
    node_id own;
  };

  static void note_summaries(const envelope& letter, std::vector<node_id>& nodes) {
    const auto* batch = letter.content.get_if<msg::summaries>();
    if (batch == nullptr) return;
    for (const node_summary& each : batch->nodes) nodes.push_back(each.node);
  }
  void tell(node_id id, message news) {
    routers_[id - 1]->send({{id}, {id, role::monitor}, std::move(news)});
  }
  void run_for(duration span) {
    time_.run_until([] { return false; }, time_.now() + span);
  }

  timeline time_{1};
  simulated_process process_{time_};
  failpoints none_;
  std::vector<std::unique_ptr<direct_line>> lines_;
  std::vector<std::shared_ptr<message_router>> routers_;
  std::map<node_id, std::vector<node_id>> heard_by_;
};

TEST(monitoring, among_200_nodes_no_monitor_gets_more_than_eight_messages_of_summaries_an_interval) {
  monitor_crowd crowd(200);
  const auto expect_tree = [&](node_id root, std::size_t live) {
    const auto [most, heard] = crowd.watch(root);
    // Delays move a message across either end of the watch.
    const std::size_t children = std::min(relay_fan_in, live - 1);
    EXPECT_LE(most, children * (monitor_crowd::watched + 1));
    EXPECT_GE(most, children * (monitor_crowd::watched - 1));
    EXPECT_EQ(std::set(heard.begin(), heard.end()).size(), live);
  };
  crowd.form(5, 3);
  expect_tree(3, 5);
  crowd.form(200, 77);
  expect_tree(77, 200);
  // A relay just below the root, with 72 nodes under it.
  crowd.lose(1);
  expect_tree(77, 199);
}

TEST(monitoring, summaries_pass_relays_in_a_whole_cluster) {
  monitored_rig run(12);
  run.submit(idle_job);
  run.cluster.run_for(3s);
  const cluster_view view = run.view();
  ASSERT_EQ(view.nodes().size(), 12U);
  for (const node_facts& node : view.nodes()) EXPECT_GE(node.history.seconds(), 2) << node.name;
}

}  // namespace
}  // namespace meander::test
