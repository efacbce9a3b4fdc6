#include <gtest/gtest.h>

#include <csignal>

#include <meander/error.hpp>

#include "apps/cli/commands/commands.hpp"
#include "apps/cli/commands/run_nodes.hpp"
#include "apps/forms/json_forms.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/setup/client_flags.hpp"
#include "apps/setup/config_file.hpp"
#include "apps/setup/node_flags.hpp"
#include "storage/base/subprocess.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/unit/apps/cli/transcript.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;
using strings = std::vector<std::string>;

/// Gives `body` the arguments that `words` make for these flags.
transcript with_flags(const parameters& flags, strings words,
                      const std::function<void(const arguments&)>& body) {
  words.insert(words.begin(), "probe");
  const auto run = [&](const arguments& given) {
    body(given);
    return exit_done;
  };
  return invoke(words, {{.name = "probe", .flags = flags, .run = run}});
}

TEST(command_line, refuses_wrong_usage_with_status_2) {
  const std::vector<std::pair<strings, std::string>> examples{
      {{}, "Usage"},
      {{"stauts"}, "did you mean 'status'"},
      {{"check"}, "needs JOB.yaml"},
      {{"check", "a", "b"}, "unexpected argument 'b'"},
      {{"check", "a", "--plugn=x"}, "did you mean '--plugin'"},
      {{"check", "a", "--set"}, "--set needs a value"},
      {{"check", "a", "--set", "--json"}, "--set needs a value"},
      {{"check", "--", "-absent.yaml"}, "-absent.yaml: cannot read"},
      {{"submit", "a", "--fresh", "--resume"}, "not both"},
      {{"submit", "a", "--drop-state", "x"}, "needs --resume"},
      {{"wait", "j", "--timeout", "soon"}, "--timeout: "},
      {{"status", "--at", "ftp://localhost:1"}, "--at: expected"},
      {{"migrate", "rivers/weekly"}, "needs --to"},
      {{"migrate", "rivers/weekly/one", "--to=b"}, "a task is a number"},
      {{"migrate", "rivers/weekly/65536", "--to=b"}, "a task is a number"},
      {{"migrate", "rivers/weekly", "--to=b", "--protocol=rolback"}, "rollback"},
      {{"split", "rivers", "--tasks=2"}, "JOB/COMPONENT"},
      {{"split", "rivers/weekly/0", "--tasks=2"}, "JOB/COMPONENT"},
      {{"split", "rivers/weekly"}, "--tasks N"},
      {{"split", "rivers/weekly", "--tasks=0"}, "--tasks: "},
      {{"split", "rivers/weekly", "--branch=b.yaml"}, "needs --mode configuration"},
      {{"split", "rivers/weekly", "--mode=configuration"}, "needs --branch"},
      {{"split", "rivers/weekly", "--mode=configuration", "--branch=absent"}, "cannot read the branch file"},
      {{"merge", "rivers/weekly", "--mode=configuration", "--tasks=1"}, "takes no --tasks"},
      {{"set", "rivers/high"}, "needs KEY=VALUE"},
      {{"set", "rivers/high", "where"}, "expected KEY=VALUE"},
      {{"abort", "rivers", "last"}, "last"},
      {{"tap", "rivers"}, "JOB/COMPONENT"}};
  for (const auto& [words, message] : examples)
    EXPECT_TRUE(ends(invoke(words), exit_usage, message)) << message;
}

TEST(command_line, a_repeated_flag_takes_one_value_each_time_as_it_is) {
  strings sets;
  with_flags({set_flag()}, {"--set", "a.keep=[x,y]", "--set=b.c=1", "--set", "[z]"},
             [&](const arguments& given) { sets = given.texts("set"); });
  EXPECT_EQ(sets, (strings{"a.keep=[x,y]", "b.c=1", "[z]"}));
}

TEST_F(client_commands, wait_succeeds_only_for_a_finished_job) {
  EXPECT_TRUE(ends(ask({"wait", "rivers", "--timeout=1ms"}), exit_failed, "still waiting: node b is down"));
  EXPECT_TRUE(ends(ask({"wait", "river"}), exit_failed, "did you mean 'rivers'"));
  put_job_in(job_state::failed, "a bad record");
  EXPECT_TRUE(ends(ask({"wait", "rivers"}), exit_failed, "failed: a bad record"));
  put_job_in(job_state::finished);
  node.edit([](auto& script) { script.elections = 3; });
  EXPECT_TRUE(ends(ask({"wait", "rivers"}), exit_done, "weekly: 3 late records; first: line 9"));
}

TEST_F(client_commands, submit_tells_how_the_job_took_off) {
  const strings submit{"submit", folder.write("j.yaml", "job: rivers\ncomponents: {}\n"), "--resume"};
  EXPECT_TRUE(ends(ask(submit), exit_done, "step 17, replicas: 2\nrivers: waiting: node b is down"));
  put_job_in(job_state::stopped, "the state does not fit");
  EXPECT_TRUE(ends(ask(submit), exit_failed, "the state does not fit"));
  node.edit([](auto& script) {
    script.refusal = failure{failure::kind::invalid, "j.yaml:2: no components"};
  });
  EXPECT_TRUE(ends(ask(submit), exit_usage, "j.yaml:2: no components"));
}

TEST_F(client_commands, stop_returns_only_once_the_job_has_stopped) {
  EXPECT_TRUE(ends(ask({"stop", "rivers", "--timeout=1ms"}), exit_failed, "timed out"));
  put_job_in(job_state::stopped);
  EXPECT_TRUE(ends(ask({"stop", "rivers"}), exit_done, "rivers: stopped"));
}

TEST_F(client_commands, status_keeps_control_characters_from_the_terminal) {
  put_job_in(job_state::failed, "a\x1b[2J\nb");
  EXPECT_NE(ask({"status"}).out.find("failed: a\\x1b[2J\\x0ab\n"), std::string::npos);
  EXPECT_EQ(read_cluster_status(ask({"status", "--json"}).out)->jobs[0].reason, "a\x1b[2J\nb");
}

TEST(terminal, shows_only_printable_text) {
  EXPECT_EQ(printable("m³/s 水 🌊"), "m³/s 水 🌊");
  EXPECT_EQ(printable("\x7f\xc2\x9b\xc0\x80\xe6\xb0"), "\\x7f\\xc2\\x9b\\xc0\\x80\\xe6\\xb0");
}

TEST(json_forms, status_has_the_documented_names) {
  const std::string text = json_text(sample_status());
  for (const char* part :
       {R"({"controller":"a")", R"({"name":"b","state":"down")",
        R"({"name":"rivers","state":"waiting","reason")", R"("step":812,"stable_step":790)",
        R"("operation":"keyed","sink":false,"records_in":5130)",
        R"({"node":"a","restarts":1,"records_in":5120,"records_out":96)", R"("digest":"f00000000000001f")",
        R"("records_in":100,"records_out":0,"rejected":0,"late":0})"}) {
    EXPECT_NE(text.find(part), std::string::npos) << part << " in " << text;
  }
}

class node_config : public testing::Test {
 protected:
  transcript read(const std::string& yaml, const strings& words = {}) {
    const std::string path = folder.write("node.yaml", yaml);
    return with_flags(node_flags(), words, [&](const arguments& given) {
      setup = read_node_setup(with_config_file(given, path, node_flags()));
    });
  }

  const std::string least = "name: a\ndata: state\n";
  scratch_folder folder;
  node_setup setup;
};

TEST_F(node_config, gives_what_the_flags_leave_out) {
  const std::string yaml = least + "label: {zone: east}\nfiles: [.]\nheartbeat-timeout: 400ms\n" +
                           "etcd: ['http://127.0.0.1:1', 'http://127.0.0.1:2,http://127.0.0.1:3']\n";
  ASSERT_TRUE(ends(read(yaml, {"--name", "b"}), exit_done, ""));
  EXPECT_EQ(setup.settings.name, "b");
  EXPECT_EQ(setup.data_folder, setup.settings.file_roots->at(0) + "/state");
  EXPECT_EQ(setup.settings.labels.at("zone"), "east");
  EXPECT_EQ(setup.links.heartbeat_interval, 100ms);
  EXPECT_EQ(setup.etcd->endpoints.size(), 3U);
}

TEST_F(node_config, by_default_allows_only_loopback_and_no_files) {
  ASSERT_TRUE(ends(read(least), exit_done, ""));
  EXPECT_EQ(setup.settings.file_roots, strings{});
  EXPECT_EQ(setup.links.listen, "127.0.0.1:7400");
  EXPECT_EQ(to_string(setup.http.listen), "127.0.0.1:7480");
}

TEST_F(node_config, names_the_line_of_a_mistake) {
  const std::vector<std::pair<std::string, std::string>> examples{{"lisen: x", "did you mean 'listen'"},
                                                                  {"listen: nowhere", "nowhere"},
                                                                  {"http: [a, b]", "a single value"},
                                                                  {"insecure: maybe", "maybe"},
                                                                  {"label: [zone]", "K=V"},
                                                                  {"files: absent", "absent"},
                                                                  {"heartbeat-timeout: 1ms", "100ms"},
                                                                  {"drain-timeout: soon", "soon"},
                                                                  {"etcd-prefix: p", "needs --etcd"},
                                                                  {"listen: 0.0.0.0:7400", "meander certs"},
                                                                  {"http: 0.0.0.0:7480", "meander certs"},
                                                                  {"tls: absent", "ca.crt"}};
  for (const auto& [line, message] : examples) {
    const transcript seen = read(least + line);
    EXPECT_TRUE(ends(seen, exit_usage, message)) << line;
    EXPECT_TRUE(ends(seen, exit_usage, "node.yaml:3: ")) << line;
  }
  EXPECT_TRUE(ends(read(least, {"--name=../a"}), exit_usage, "cannot name a node"));
}

TEST_F(node_config, beyond_loopback_needs_all_credentials_or_insecure) {
  const std::string exposed = least + "listen: 0.0.0.0:7400\nhttp: 0.0.0.0:7480\n";
  ASSERT_TRUE(ends(invoke({"certs", folder / "tls", "a"}), exit_done, "ca.crt token a.crt a.key"));
  EXPECT_TRUE(ends(read(exposed + "ca: tls/ca.crt\ncert: tls/a.crt\nkey: tls/a.key"), exit_usage, "a token"));
  EXPECT_TRUE(ends(read(exposed + "token-file: tls/token"), exit_usage, "mutual TLS"));
  EXPECT_TRUE(ends(read(exposed + "insecure: true"), exit_done, ""));
  ASSERT_TRUE(ends(read(exposed + "tls: tls"), exit_done, ""));
  EXPECT_EQ(setup.http.token + "\n", folder.read("tls/token"));
  EXPECT_TRUE(setup.links.tls->key.ends_with("/tls/a.key"));
}

TEST(local_nodes, get_the_names_and_labels_that_the_job_asks_for) {
  const scratch_folder folder;
  checked_job job;
  job.graph.components = {{.name = "x", .required_labels = {{"zone", "east"}}},
                          {.name = "y", .nodes = {"n2", "edge"}, .required_labels = {{"zone", "west"}}}};
  strings seen;
  for (const planned_node& node : plan_nodes(job, options::scalar("3"), folder.path()).nodes) {
    seen.push_back(node.name + " " + node.labels.at("zone"));
  }
  EXPECT_EQ(seen, (strings{"edge west", "n2 west", "n3 east"}));
  EXPECT_THROW(plan_nodes(job, options::scalar("2"), folder.path()), job_error);
}

TEST(local_nodes, keep_their_places_from_run_to_run) {
  const scratch_folder folder;
  record_layout(folder.path(), {{"b"}, {"a"}});
  checked_job job;
  job.graph.components = {{.name = "x", .nodes = {"a", "c"}}};
  const auto nodes = plan_nodes(job, options::scalar("3"), folder.path()).nodes;
  EXPECT_EQ((strings{nodes[0].name, nodes[1].name, nodes[2].name}), (strings{"b", "a", "c"}));
  EXPECT_THROW(plan_nodes(job, options::scalar("2"), folder.path()), job_error);

  EXPECT_NO_THROW(check_same_layout(folder.path(), nodes, submit_mode::rerun));
  EXPECT_THROW(check_same_layout(folder.path(), {{"b"}}, submit_mode::rerun), command_failed);
  EXPECT_THROW(check_same_layout(folder.path(), {}, submit_mode::resume), command_failed);
  EXPECT_NO_THROW(check_same_layout(folder.path(), {}, submit_mode::fresh));
}

TEST(subprocess, logs_its_output_and_tells_how_it_ended) {
  const scratch_folder folder;
  const auto quitter = subprocess::start({{"/bin/sh", "-c", "echo a; echo b >&2; exit 3"}, folder / "log"});
  EXPECT_EQ((*quitter)->await_end(60s), "exited with status 3");
  EXPECT_EQ(folder.read("log"), "a\nb\n");

  const auto sleeper = subprocess::start({{"/bin/sleep", "600"}, folder / "log"});
  EXPECT_EQ((*sleeper)->await_end(0s), std::nullopt);
  (*sleeper)->signal(SIGKILL);
  EXPECT_EQ((*sleeper)->await_end(60s), "was killed by signal 9");
  EXPECT_FALSE(subprocess::start({{folder / "absent"}, folder / "log"}));
}

}  // namespace
}  // namespace meander
