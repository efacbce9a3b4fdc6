// A node goes on from the data folder that a released version left when it was killed. stored/make.sh shows
// what the folder holds.

#include <fmt/core.h>

#include "tests/system/pubsub_support.hpp"

namespace meander {
namespace {

class stored_folder : public testing::TestWithParam<const char*> {
 protected:
  stored_folder() {
    cluster.must({"tar", "--extract", "--gzip", "--no-same-owner", "--file",
                  fmt::format("{}/tests/system/stored/{}.tar.gz", build_folder(), GetParam())});
    cluster.start_node("a");
  }

  /// The next events of a durable subscription.
  std::string take(const std::string& name, const std::string& selector, std::uint64_t count) {
    const ending taken =
        cluster.client({"subscribe", selector, "--durable=" + name, fmt::format("--count={}", count)});
    EXPECT_TRUE(ended(taken, 0));
    return taken.output;
  }

  /// The events are as old as the archive.
  process_cluster cluster{with_brokers({}, {"--broker-retention=36500d", sample_plugin()})};
};

TEST_P(stored_folder, finishes_its_job_from_the_checkpoint) {
  const job_status job = cluster.await_state("finite", job_state::finished);
  cluster.must({"diff", "--recursive", "expected", "out"});
  const std::string reports = cluster.read("expected/hopping.jsonl");
  EXPECT_TRUE(same_bytes(take("reports", "river IS NOT NULL", count_lines(reports)), reports));

  EXPECT_EQ(component_of(job, "totals").tasks.size(), 3U);
  EXPECT_TRUE(mentions(cluster.client({"history", "finite"}).output, {"committed", "for the history"}));
  ASSERT_EQ(job.policies.size(), 1U);
  EXPECT_EQ(job.policies.front().type, "balance");
  EXPECT_TRUE(job.policies.front().advises);
}

TEST_P(stored_folder, resumes_typed_state_with_a_new_build_of_the_plugin) {
  cluster.await_job("typed", "waits for its own build", [](const job_status& seen) {
    return seen.reason.find("another build") != std::string::npos;
  });
  ASSERT_TRUE(ended(cluster.client({"submit", "typed.yaml", "--resume"}), 0));
  cluster.await_state("typed", job_state::finished);
  cluster.must({"diff", "--recursive", "expected_typed", "typed"});
}

TEST_P(stored_folder, keeps_the_places_of_its_publisher_and_subscribers) {
  // The first 100 were published before, and 40 of them acknowledged.
  constexpr int events = 150;
  cluster.write("events.jsonl", numbered_events(0, events));
  ASSERT_TRUE(ended(cluster.client({"publish", "events.jsonl", "--id=counter"}), 0));
  EXPECT_TRUE(same_bytes(take("numbers", "n IS NOT NULL", events - 40), numbered_events(40, events)));

  std::string sums;
  for (int n = 0; n < events; ++n) sums += fmt::format("{{\"sum\":{}}}\n", n * (n + 1) / 2);
  cluster.await_job("live", "has summed the events",
                    [&](const job_status&) { return cluster.lines("live.jsonl") >= events; });
  EXPECT_TRUE(same_bytes(cluster.read("live.jsonl"), sums));
}

TEST_P(stored_folder, goes_on_rounding_its_sums_so_that_a_replay_repeats) {
  cluster.write("events.jsonl", "{\"n\":0.1}\n{\"n\":0.1}\n");
  ASSERT_TRUE(ended(cluster.client({"publish", "events.jsonl"}), 0));
  cluster.await_job("live", "has summed the events",
                    [&](const job_status&) { return cluster.lines("live.jsonl") >= 102; });
  EXPECT_TRUE(cluster.read("live.jsonl").ends_with("{\"sum\":4950.1}\n{\"sum\":4950.200000000001}\n"));
}

INSTANTIATE_TEST_SUITE_P(released, stored_folder, testing::Values("0.1.0"));

}  // namespace
}  // namespace meander
