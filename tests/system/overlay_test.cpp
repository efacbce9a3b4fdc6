// The broker overlay in real processes: each subscriber gets just what a plain filter gives of a week of
// earthquakes, while brokers come, go and die.

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include <meander/json.hpp>

#include "tests/system/pubsub_support.hpp"

namespace meander {
namespace {

double magnitude_in(const std::string& quake) {
  return std::stod(quake.substr(quake.find("\"mag\":") + 6));
}

bool is_from(const std::string& quake, const std::string& network) {
  return quake.find("\"net\":\"" + network + "\"") != std::string::npos;
}

struct quake_filter {
  std::string selector;
  bool (*passes)(const std::string&);
};

const quake_filter strong_quakes{
    "properties.mag >= 4.5 AND properties.net = 'us'",
    [](const std::string& quake) { return magnitude_in(quake) >= 4.5 && is_from(quake, "us"); }};
const quake_filter alaskan_quakes{"properties.net = 'ak'",
                                  [](const std::string& quake) { return is_from(quake, "ak"); }};
const quake_filter all_quakes{"properties.mag > -10", [](const std::string&) { return true; }};

/// What `meander broker status --json` prints.
class overlay_view {
 public:
  explicit overlay_view(const std::string& json) : root_(parse_json(json, memory_)) {}

  static value at(value object, std::string_view name) {
    for (const member& each : object.as_object()) {
      if (each.name == name) return each.content;
    }
    throw std::runtime_error("the status has no " + std::string(name));
  }
  value operator[](std::string_view name) const { return at(root_, name); }

  /// Such as "a b c".
  std::string brokers() const {
    std::string names;
    for (const value each : (*this)["brokers"].as_array())
      (names += names.empty() ? "" : " ") += at(each, "name").as_text();
    return names;
  }
  /// By "FROM>TO".
  std::map<std::string, std::int64_t> link_events() const {
    std::map<std::string, std::int64_t> counts;
    for (const value broker : (*this)["brokers"].as_array()) {
      for (const value link : at(broker, "links").as_array()) {
        const std::string way =
            std::string(at(broker, "name").as_text()) + ">" + std::string(at(link, "to").as_text());
        counts[way] = at(link, "events").as_integer();
      }
    }
    return counts;
  }
  std::int64_t sum(std::string_view name) const {
    std::int64_t total = 0;
    for (const value each : (*this)["brokers"].as_array()) total += at(each, name).as_integer();
    return total;
  }

 private:
  arena memory_;
  value root_;
};

/// On a loaded machine a link must not break by itself. A killed node's links close at once all the same.
cluster_options with_patient_links(cluster_options options) {
  options.flags.emplace_back("--heartbeat-timeout=10m");
  return options;
}

class quake_cluster : public process_cluster {
 public:
  quake_cluster(cluster_options options, const std::string& file)
      : process_cluster(with_patient_links(std::move(options))), file_(file) {
    std::ifstream lines(file);
    for (std::string line; std::getline(lines, line);) quakes_.push_back(line + '\n');
    if (quakes_.empty()) throw std::runtime_error("cannot read " + file);
  }

  /// Such as "b:a,c" for b with the neighbours a and c. All begin at the same moment.
  void join(const words& orders) {
    std::vector<std::unique_ptr<child_process>> running;
    for (const std::string& order : orders) {
      const std::string node = order.substr(0, 1);
      const words neighbors = order.size() > 2 ? words{"--neighbors=" + order.substr(2)} : words{};
      running.push_back(start(words{"broker", "join", node, "--at=" + http_address(node)} + neighbors));
    }
    for (const auto& each : running) ASSERT_TRUE(ended(end_of(*each), 0, {"in the overlay"}));
  }

  overlay_view await_rest(const std::string& brokers) {
    std::string json;
    await("the brokers " + brokers + " are at rest", [&] {
      const ending asked = client({"broker", "status", "--json"});
      json = asked.output;
      return asked.status == 0 && overlay_view(json)["at_rest"].as_boolean() &&
             overlay_view(json).brokers() == brokers;
    });
    return overlay_view(json);
  }

  std::string passing(bool (*passes)(const std::string&)) const {
    std::string lines;
    for (const std::string& quake : quakes_) lines += passes(quake) ? quake : "";
    return lines;
  }

  void subscribe(const std::string& node, const quake_filter& filter) {
    readers_.push_back({start_subscriber(*this, node, {filter.selector}), passing(filter.passes)});
  }

  /// Publishes a quake every few milliseconds from now on, but never the last hundred.
  void start_flow(const std::string& node) {
    const std::string pipe = *this / "quakes.pipe";
    ASSERT_EQ(::mkfifo(pipe.c_str(), 0600), 0);
    const int inlet = ::open(pipe.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC);
    publisher_ = start({"publish", pipe, "--id=quakes", "--at=" + http_address(node)});
    flow_ = std::jthread([this, inlet](const std::stop_token& stop) {
      for (std::size_t next = 0; !stop.stop_requested();
           std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
        if (next + 100 < quakes_.size() && ::write(inlet, quakes_[next].data(), quakes_[next].size()) > 0)
          ++next;
      }
      ::close(inlet);
    });
    await("events flow", [&] { return !readers_.back().process->output().empty(); });
  }

  /// Publishes the whole file, of which the overlay must drop what it has had, and checks every subscriber.
  void finish(const std::string& node) {
    flow_ = {};
    publisher_.reset();
    ASSERT_TRUE(ended(client({"publish", file_, "--id=quakes"}, node), 0));
    for (const reader& each : readers_) {
      await("a subscriber has its events", [&] {
        return each.process->output().size() >= each.expected.size() || !each.process->running();
      });
    }
    // Any repeat would have come before a later event of the same publisher.
    write("last.jsonl", passing(all_quakes.passes) + last_quakes);
    ASSERT_TRUE(ended(client({"publish", "last.jsonl", "--id=quakes"}, node), 0));
    for (const reader& each : readers_) {
      ASSERT_TRUE(each.process->wait_for_text("\"last\"")) << each.process->errors();
      const std::string output = each.process->output();
      EXPECT_TRUE(same_bytes(output.substr(0, output.find("{\"last\"")), each.expected));
    }
  }

  void unsubscribe_all() { readers_.clear(); }

 private:
  struct reader {
    std::unique_ptr<child_process> process;
    std::string expected;
  };

  static constexpr const char* last_quakes = R"({"last":1,"properties":{"mag":9,"net":"us"}}
{"last":2,"properties":{"mag":1,"net":"ak"}}
)";

  std::string file_;
  words quakes_;
  std::vector<reader> readers_;
  std::unique_ptr<child_process> publisher_;
  std::jthread flow_;
};

class overlay_processes : public testing::Test {
 protected:
  void SetUp() override {
    const char* folder = std::getenv("MEANDER_TEST_DATA");
    if (folder == nullptr) GTEST_SKIP() << "MEANDER_TEST_DATA is not set";
    file = std::string(folder) + "/earthquakes.jsonl";
  }

  std::string file;
};

TEST_F(overlay_processes, at_rest_each_event_crosses_just_the_links_that_lead_to_a_match) {
  quake_cluster cluster({.nodes = {"a", "b", "c", "d", "e"}}, file);
  for (const char* order : {"a", "b:a", "c:b", "d:b", "e:a,c"}) cluster.join({order});
  cluster.subscribe("d", alaskan_quakes);
  cluster.subscribe("b", strong_quakes);
  cluster.await_rest("a b c d e");
  cluster.finish("a");

  const auto lines = [&](const quake_filter& filter) {
    return std::int64_t(count_lines(cluster.passing(filter.passes)));
  };
  std::map<std::string, std::int64_t> expected;
  for (const char* way : {"b>a", "b>c", "c>b", "d>b", "a>e", "e>a", "c>e", "e>c"}) expected[way] = 0;
  // Each filter also passes one of the two last events.
  expected["a>b"] = lines(strong_quakes) + lines(alaskan_quakes) + 2;
  expected["b>d"] = lines(alaskan_quakes) + 1;
  EXPECT_EQ(cluster.await_rest("a b c d e").link_events(), expected);

  cluster.unsubscribe_all();
  await("the subscriptions have ended",
        [&] { return cluster.await_rest("a b c d e").sum("subscriptions") == 0; });
  cluster.await_rest("a b c d e");
  ASSERT_TRUE(ended(cluster.client({"publish", file}, "a"), 0));
  const overlay_view after = cluster.await_rest("a b c d e");
  EXPECT_EQ(after.link_events(), expected);
  EXPECT_EQ(after.sum("published"), 2 * lines(all_quakes) + 2);
  EXPECT_EQ(after.sum("log_reads"), 0);
}

TEST_F(overlay_processes, brokers_join_at_the_same_moment_and_leave_while_events_flow) {
  quake_cluster cluster({.nodes = {"a", "b", "c", "d", "e"}}, file);
  cluster.join({"b"});
  cluster.subscribe("e", strong_quakes);
  cluster.subscribe("c", alaskan_quakes);
  cluster.subscribe("b", all_quakes);
  cluster.start_flow("b");
  cluster.join({"a", "c:b", "d", "e"});
  EXPECT_EQ(cluster.await_rest("a b c d e")["epoch"].as_integer(), 5);
  for (const char* node : {"b", "c"}) EXPECT_TRUE(ended(cluster.client({"broker", "leave", node}), 0));
  cluster.await_rest("a d e");
  cluster.join({"b:e"});
  cluster.finish("d");
}

TEST_F(overlay_processes, a_cut_vertex_and_the_publishers_broker_are_killed_with_the_controller_frozen) {
  quake_cluster cluster({.nodes = {"z"}, .etcd = etcd_options{}, .flags = {"--allow-faults"}}, file);
  for (const char* node : {"a", "b", "c", "d"}) cluster.start_node(node);
  ASSERT_TRUE(ended(cluster.client({"fault", "crash-at", "b", "broker.forwarded"}), 0));
  cluster.freeze(cluster.status().controller);
  for (const char* order : {"a", "b:a", "c:b", "d:b"}) cluster.join({order});
  cluster.subscribe("d", strong_quakes);
  cluster.subscribe("c", all_quakes);
  cluster.await_rest("a b c d");
  cluster.start_flow("a");
  ASSERT_TRUE(cluster.process("b").wait());
  EXPECT_THAT(cluster.await_rest("a c d").link_events(), testing::SizeIs(4));

  cluster.destroy("a");
  cluster.finish("d");
}

class a_claimant_process : public overlay_processes, public testing::WithParamInterface<const char*> {};

TEST_P(a_claimant_process, is_killed_between_two_writes_and_blocks_no_one) {
  quake_cluster cluster({.nodes = {"a", "b", "c", "d"}, .flags = {"--allow-faults"}}, file);
  cluster.join({"a", "b"});
  cluster.subscribe("d", alaskan_quakes);
  cluster.subscribe("b", all_quakes);
  cluster.start_flow("a");
  ASSERT_TRUE(ended(cluster.client({"fault", "crash-at", "c", GetParam()}), 0));
  EXPECT_TRUE(ended(cluster.client({"broker", "join", "c"}, "a"), 1, {"'c'"}));
  ASSERT_TRUE(cluster.process("c").wait());
  cluster.join({"d"});
  cluster.finish("b");

  // It remembers that it was asked to join.
  cluster.start_node("c");
  cluster.await_rest("a b c d");
}

INSTANTIATE_TEST_SUITE_P(writes, a_claimant_process,
                         testing::Values("broker.leased", "broker.claimed", "broker.matrices-written",
                                         "broker.advanced"));

TEST_F(overlay_processes, a_durable_subscriber_is_told_what_passed_the_retention) {
  quake_cluster cluster(with_brokers({"a", "b"}, {"--broker-retention-mib=1"}), file);
  cluster.await_rest("a b");
  const words subscribe{"subscribe", "TRUE", "--durable=away"};
  ASSERT_TRUE(ended(cluster.client(subscribe + words{"--count=0"}, "a"), 0));
  ASSERT_TRUE(ended(cluster.client({"publish", file}, "a"), 0));
  // A log drops whole batches, and this one stays however the file was cut.
  cluster.write("more.jsonl", numbered_events(0, 3));
  ASSERT_TRUE(ended(cluster.client({"publish", "more.jsonl"}, "a"), 0));
  const overlay_view status = cluster.await_rest("a b");
  const std::int64_t dropped = overlay_view::at(status["logs"].as_array()[0], "start").as_integer();
  std::string kept = cluster.passing(all_quakes.passes) + numbered_events(0, 3);
  for (std::int64_t line = 0; line < dropped; ++line) kept.erase(0, kept.find('\n') + 1);

  const ending resumed =
      cluster.client(subscribe + words{"--count=" + std::to_string(count_lines(kept))}, "b");
  EXPECT_TRUE(ended(resumed, 0, {"missed", "'a'"}));
  EXPECT_TRUE(same_bytes(resumed.output, kept));
}

TEST(a_restored_broker_folder, loses_no_event_that_the_other_holder_has) {
  process_cluster cluster(with_brokers({"a", "b"}));
  const auto await_rest = [&] {
    await("both brokers are at rest", [&] {
      return mentions(cluster.client({"broker", "status"}).output, {"2 brokers, at rest"});
    });
  };
  const auto publish = [&](std::size_t count) {
    cluster.write("events.jsonl", numbered_events(0, count));
    ASSERT_TRUE(ended(cluster.client({"publish", "events.jsonl", "--id=numbers"}, "b"), 0));
  };
  await_rest();
  publish(11);
  cluster.kill("b");
  std::filesystem::copy(cluster / "b.data", cluster / "backup", std::filesystem::copy_options::recursive);
  cluster.start_node("b");
  await_rest();
  publish(31);

  cluster.freeze("a");
  cluster.destroy("b");
  cluster.kill("a");
  std::filesystem::rename(cluster / "backup", cluster / "b.data");
  cluster.launch("b");
  cluster.start_node("a");
  await_rest();
  publish(32);
  const ending read = cluster.client({"subscribe", "TRUE", "--from=0", "--count=32"}, "b");
  EXPECT_TRUE(ended(read, 0));
  EXPECT_EQ(read.output, numbered_events(0, 32));
  // After a loss, the publisher would have had to send more than the last event.
  EXPECT_EQ(overlay_view(cluster.client({"broker", "status", "--json"}).output).sum("published"), 1);
}

TEST(broker_command, removes_the_last_broker_only_by_force) {
  process_cluster cluster({.nodes = {"a"}});
  ASSERT_TRUE(ended(cluster.client({"broker", "join", "a"}), 0));
  EXPECT_TRUE(ended(cluster.client({"broker", "leave", "a"}), 1, {"last broker", "--force"}));
  EXPECT_TRUE(ended(cluster.client({"broker", "accept-loss", "a"}), 1, {"no log"}));
  EXPECT_TRUE(ended(cluster.client({"broker", "join", "a", "--force"}), 2, {"only for `broker leave`"}));
  EXPECT_TRUE(ended(cluster.client({"broker", "leave", "a", "--force"}), 0, {"out of the overlay"}));
}

TEST(forget_command, removes_the_only_copy_of_events_only_by_force) {
  process_cluster cluster(with_brokers({"a", "b"}, {"--broker-replicas=1"}));
  await("both are brokers", [&] {
    return mentions(cluster.client({"broker", "status"}).output, {"2 brokers, at rest"});
  });
  cluster.kill("b");
  await("the refusal", [&] { return ended(cluster.client({"forget", "b"}), 1, {"only copy", "--force"}); });
  await("its removal", [&] { return ended(cluster.client({"forget", "b", "--force"}), 0); });
}

TEST(broker_command, joins_at_start_and_explains_mistakes) {
  process_cluster cluster({.nodes = {"a"}, .flags = {"--broker"}});
  cluster.start_node("b", node_options{.flags = {"--broker-neighbors=a"}});
  await("both are brokers", [&] {
    return mentions(cluster.client({"broker", "status"}).output, {"2 brokers, at rest"});
  });
  EXPECT_TRUE(mentions(cluster.client({"broker", "status"}).output, {"Epoch 2", "HOLDERS", "a,b", "join b"}));

  EXPECT_TRUE(ended(cluster.client({"broker", "join", "bb"}), 1, {"no node 'bb'", "'b'"}));
  EXPECT_TRUE(ended(cluster.client({"broker", "join", "b", "--neighbors=x"}), 1, {"no broker 'x'"}));
  EXPECT_TRUE(ended(cluster.client({"broker", "join", "b", "--neighbors=b"}), 2, {"its own neighbor"}));
  EXPECT_TRUE(ended(cluster.client({"broker", "leave"}), 2, {"NODE"}));
  EXPECT_TRUE(ended(cluster.client({"broker", "jion", "b"}), 2, {"join"}));
  EXPECT_TRUE(ended(cluster.client({"broker", "join", "b"}), 0, {"epoch 2"}));
}

}  // namespace
}  // namespace meander
