// What a cluster turns away, with a message that names the cause, while its jobs go on.

#include <random>

#include "tests/system/sums_job.hpp"

namespace meander {
namespace {

/// A node that is no member of the test's cluster.
words outsider(const std::string& name, const std::string& data) {
  return {"node", "--name=" + name, "--data=" + data, "--listen=" + process_cluster::unused_address(),
          "--http=" + process_cluster::unused_address()};
}

testing::AssertionResult says(child_process& process, const std::string& phrase) {
  process.wait_for_text(phrase);
  return mentions(process.errors(), {phrase});
}

/// Returns once the other end has hung up.
void send_bytes(const std::string& address, const std::string& bytes) {
  const host_and_port parsed = *parse_address(address);
  const sockaddr_in target{AF_INET, htons(parsed.port), {::inet_addr(parsed.host.c_str())}, {}};
  const int link = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  ASSERT_EQ(::connect(link, reinterpret_cast<const sockaddr*>(&target), sizeof target), 0);
  ::send(link, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  ::shutdown(link, SHUT_WR);
  for (std::array<char, 1024> answer{}; ::read(link, answer.data(), answer.size()) > 0;) {
  }
  ::close(link);
}

/// Each test ends by checking that a job has not noticed.
class refusal : public testing::Test {
 protected:
  void TearDown() override {
    EXPECT_TRUE(restarted_only({}, before, cluster.await_progress(job.name)));
    EXPECT_TRUE(job.ends_unharmed(cluster));
  }

  process_cluster cluster{{.nodes = {"a", "b"}, .flags = {sample_plugin()}}};
  const sums_job job{.first_sums = {"a", "b"}, .second_sums = {"a"}, .live = true};
  const job_status before = job.start(cluster);
  const words joining{"--join=" + cluster.listen_address("a")};
};

TEST_F(refusal, of_a_node_with_another_build_of_a_plug_in_that_is_in_use) {
  EXPECT_TRUE(ended(cluster.meander(outsider("c", "other") + joining + words{sample_plugin("upgraded")}), 1,
                    {"another build of the plug-in 'sample'", "job 'sums'"}));
  EXPECT_EQ(cluster.status().nodes.size(), 2U);
}

TEST_F(refusal, of_a_node_of_another_cluster) {
  process_cluster other({.nodes = {"c"}});
  other.kill("c");

  const auto stray = other.start(outsider("c", "c.data") + joining);
  EXPECT_TRUE(says(*stray, "another cluster"));
  EXPECT_TRUE(says(cluster.process("a"), "another cluster"));
  EXPECT_EQ(cluster.status().nodes.size(), 2U);
}

TEST_F(refusal, of_a_second_node_of_one_name) {
  for (const char* name : {"a", "b"}) {
    const auto twin =
        cluster.start(outsider(name, std::string("twin-of-") + name) + joining + words{sample_plugin()});
    EXPECT_TRUE(says(*twin, "duplicate node name"));
  }
  EXPECT_EQ(cluster.status().nodes.size(), 2U);
}

TEST_F(refusal, of_a_data_folder_or_a_port_that_is_in_use) {
  EXPECT_TRUE(ended(cluster.meander(outsider("b", "b.data") + joining), 1, {"b.data", "another process"}));
  const std::string taken = cluster.listen_address("b");
  EXPECT_TRUE(ended(cluster.meander({"node", "--name=c", "--data=other", "--listen=" + taken,
                                     "--http=" + process_cluster::unused_address()}),
                    1, {taken, "in use"}));
}

TEST_F(refusal, of_a_second_job_of_one_name_and_of_a_wrong_job) {
  EXPECT_TRUE(ended(cluster.client({"submit", "sums.yaml"}, "b"), 1, {"'sums' is already running"}));
  EXPECT_TRUE(ended(cluster.client({"submit", "sums.yaml", "--set=job=other", "--set=first.type=agregate"}),
                    2, {"'agregate'", "'aggregate'"}));
  const std::string library = sample_plugin().substr(sample_plugin().find('/'));
  EXPECT_TRUE(ended(cluster.client({"submit", "sums.yaml", "--set=job=other", "--set=plugins=" + library}), 2,
                    {library}));
  EXPECT_EQ(cluster.status().jobs.size(), 1U);
}

TEST_F(refusal, of_garbage_on_either_port) {
  std::mt19937 random(7);
  std::string noise(100'000, '\0');
  std::ranges::generate(noise, [&] { return static_cast<char>(random()); });
  for (const std::string& garbage : {noise, std::string("GET / HTTP/1.1\r\n\r\n"), std::string()}) {
    send_bytes(cluster.listen_address("b"), garbage);
    send_bytes(cluster.http_address("b"), garbage);
  }
  EXPECT_TRUE(says(cluster.process("b"), "not a Meander node"));
  EXPECT_TRUE(ended(cluster.client({"status"}, "b"), 0));
}

TEST_F(refusal, of_files_outside_the_allowed_folders) {
  const scratch_folder outside;
  const std::string content = "line\nnot for jobs\n";
  outside.write("private.csv", content);
  cluster.write("allowed.csv", "line\nfor jobs\n");
  cluster.must({"ln", "-s", outside / "private.csv", "link.csv"});
  cluster.must({"ln", "-s", outside / "new.csv", "dangling.csv"});
  cluster.must({"ln", "-s", outside.path(), "folder"});
  cluster.write("copy.yaml", R"(
job: copy
components:
  in:  {type: file_source, path: allowed.csv}
  out: {type: file_sink, input: in, path: copy.csv, if_exists: replace}
)");
  const std::string by_parent = ".." + outside.path().substr(outside.path().rfind('/'));
  for (const std::string& change :
       {"in.path=" + outside / "private.csv", "in.path=" + by_parent + "/private.csv",
        std::string("in.path=link.csv"), std::string("in.path=folder/private.csv"),
        std::string("out.path=link.csv"), std::string("out.path=dangling.csv"),
        std::string("out.path=folder/new.csv")}) {
    const ending submitted = cluster.client({"submit", "copy.yaml", "--fresh", "--set=" + change});
    EXPECT_NE(submitted.status, 0) << change;
    EXPECT_TRUE(mentions(submitted.errors, {"outside the folders", "--files"})) << change;
    EXPECT_EQ(cluster.read("copy.csv"), "") << change;
  }
  EXPECT_EQ(cluster.must({"ls", outside.path()}), "private.csv\n");
  EXPECT_EQ(outside.read("private.csv"), content);

  EXPECT_TRUE(ended(cluster.client({"submit", "copy.yaml", "--fresh"}), 0));
  cluster.await_state("copy", job_state::finished);
  EXPECT_EQ(cluster.read("copy.csv"), "line\nfor jobs\n");
}

TEST(credentials, of_another_authority_or_none_are_refused_while_the_job_goes_on) {
  process_cluster cluster({.nodes = {}, .tls = true});
  ASSERT_TRUE(ended(
      cluster.meander({"certs", "tls", "a=" + own_loopback_address(), "b=" + own_loopback_address()}), 0));
  ASSERT_TRUE(ended(cluster.meander({"certs", "foreign", "c"}), 0));
  cluster.start_node("a");
  cluster.start_node("b");
  const sums_job job{.first_sums = {"a", "b"}, .second_sums = {"a"}};
  const job_status before = job.start(cluster);

  const words joining = outsider("c", "other") + words{"--join=" + cluster.listen_address("a")};
  EXPECT_TRUE(says(*cluster.start(joining + words{"--tls=foreign"}), "is not signed by"));
  EXPECT_TRUE(says(*cluster.start(joining), "TLS"));
  const words status{"status", "--at=https://" + cluster.http_address("a")};
  EXPECT_TRUE(ended(cluster.meander(status + words{"--tls=foreign"}), 1, {"is not trusted"}));
  EXPECT_TRUE(
      ended(cluster.meander(status + words{"--ca=tls/ca.crt", "--token-file=foreign/token"}), 1, {"token"}));

  EXPECT_EQ(cluster.status().nodes.size(), 2U);
  EXPECT_TRUE(restarted_only({}, before, cluster.await_progress(job.name)));
  EXPECT_TRUE(job.ends_unharmed(cluster));
}

TEST(unreachable, peer_is_named_and_joined_once_it_is_there) {
  process_cluster cluster({.nodes = {"a"}});
  cluster.kill("a");
  EXPECT_TRUE(says(cluster.launch("b"), "no link with " + cluster.listen_address("a")));
  EXPECT_TRUE(ended(cluster.client({"status"}, "a"), 1, {"cannot connect", cluster.http_address("a")}));

  cluster.start_node("a");
  cluster.await_node("b", true);
}

TEST(unreachable, store_is_named_and_used_once_it_is_there) {
  process_cluster cluster({.nodes = {}, .etcd = etcd_options{}});
  cluster.etcd().member(0).kill();
  EXPECT_TRUE(says(cluster.launch("a"), cluster.etcd().settings().endpoints[0]));

  cluster.etcd().start(0);
  cluster.await_node("a", true);
}

}  // namespace
}  // namespace meander
