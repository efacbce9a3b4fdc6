// How much of a component's state an adaptation copies, and to where.

#include <gmock/gmock.h>

#include <map>
#include <set>

#include "actors/control/node/node_codec.hpp"
#include "actors/stream/checkpoint/checkpoint_messages.hpp"
#include "actors/stream/exchange/exchange_messages.hpp"
#include "actors/stream/log/log_messages.hpp"
#include "storage/base/codec.hpp"
#include "storage/checkpoint/checkpoint_store.hpp"
#include "tests/sim/rig.hpp"
#include "tests/sim/seeds.hpp"

namespace meander::test {
namespace {

using testing::Each;
using testing::Lt;
using testing::Pair;
using testing::SizeIs;

constexpr std::size_t node_count = 5;

/// Lasts eight seconds, and has state in most key groups from the first second on.
const std::vector<std::string> many_keys{"numbers.count=4000", "numbers.rate=500", "numbers.fields.k=n % 400",
                                         "replicas=2"};

/// Runs an adaptation, and notes every key group of `work` that each node's disk has meanwhile.
class state_copies : public testing::Test {
 protected:
  void start(std::uint64_t seed, const log_bounds& bounds = {}) {
    it = std::make_unique<rig>(simulation_settings{.seed = seed, .nodes = node_count, .bounds = bounds});
    it->submit(chain_job, many_keys);
    it->until("all keys", [](const job_status& job) { return job.components[1].total().in > 600; });
    groups_on.clear();
    note_groups();
  }

  void adapt(const change& wanted) {
    const std::uint64_t aid = it->request({wanted});
    const step_number step = it->until("the commit", [&](const job_status& job) {
                                 note_groups();
                                 return job.history.size() >= aid && job.history[aid - 1].has_ended();
                               }).step;
    it->until("a later checkpoint", [&](const job_status& job) { return job.stable_step > step; });
    note_groups();
    const adaptation_entry entry = it->status().history.back();
    ASSERT_EQ(entry.state, adaptation_entry::outcome::committed) << entry.what << ": " << entry.detail;
  }

  std::string node_without_state() const {
    std::size_t number = 1;
    while (groups_on.contains("n" + std::to_string(number))) ++number;
    return "n" + std::to_string(number);
  }

  std::unique_ptr<rig> it;
  std::map<std::string, std::set<std::uint16_t>> groups_on;

 private:
  void note_groups() {
    for (std::size_t number = 1; number <= node_count; ++number) {
      const std::string node = "n" + std::to_string(number);
      for (const std::string_view key : it->checkpoints(node)) {
        const segment_id id = *decode<segment_id>(key.substr(1));
        if (id.component == "work" && id.group != segment_id::manifest_group)
          groups_on[node].insert(id.group);
      }
    }
  }
};

TEST_F(state_copies, of_a_move_go_to_its_target_alone) {
  for (std::uint64_t seed = 1; seed <= seed_count(4); ++seed) {
    start(seed);
    ASSERT_THAT(groups_on, SizeIs(2));
    adapt(change::migrate("work", node_without_state()));
    EXPECT_THAT(groups_on, SizeIs(3)) << "seed " << seed;
  }
}

TEST_F(state_copies, of_a_split_are_only_the_key_groups_that_a_node_takes_over) {
  for (std::uint64_t seed = 1; seed <= seed_count(4); ++seed) {
    start(seed);
    const auto before = groups_on;
    adapt(change::split("work", 4));
    std::erase_if(groups_on, [&](const auto& each) { return before.contains(each.first); });
    EXPECT_THAT(groups_on, SizeIs(testing::Ge(2))) << "seed " << seed;
    EXPECT_THAT(groups_on, Each(Pair(testing::_, SizeIs(Lt(before.at("n2").size()))))) << "seed " << seed;
  }
}

TEST_F(state_copies, arrive_whole_in_slices_of_any_size) {
  const std::string expected = undisturbed(chain_job, many_keys);
  for (const std::size_t bytes : {1, 2000}) {
    start(1, {.checkpoint_slice_bytes = bytes});
    adapt(change::split("work", 3));
    const step_number struck_at = it->status().step;
    it->kill("work/1", 200ms);
    it->until("the recovery", [&](const job_status& job) {
      return job.components[1].tasks[1].restarts > 0 && job.stable_step > struck_at;
    });
    adapt(change::merge("work", 2));
    EXPECT_EQ(it->finish(), expected) << bytes << " bytes";
  }
}

TEST_F(state_copies, travel_in_a_lane_without_records) {
  EXPECT_NE(lane_of(msg::fetched_segments{}), lane_of(msg::delivery{}));
  EXPECT_NE(lane_of(msg::fetched_segments{}), lane_of(msg::log_request{}));
  EXPECT_NE(lane_of(msg::fetched_segments{}), lane_of(msg::credit{}));
}

}  // namespace
}  // namespace meander::test
