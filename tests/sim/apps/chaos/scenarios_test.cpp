// The scenario files, on the simulator.

#include "apps/chaos/scenario.hpp"
#include "tests/sim/rig.hpp"
#include "tests/sim/seeds.hpp"

namespace meander::test {
namespace {

/// The scenario's job as `meander chaos` would pace it, writing to the rig's output. Nothing if it needs a
/// plug-in.
std::optional<job_description> job_of(const scenario& plan) {
  catalog builtins;
  add_builtins(builtins);
  const double seconds = std::chrono::duration<double>(plan.length > 0s ? plan.length : 2500ms).count();
  std::vector<std::string> overrides = plan.set;
  overrides.insert(overrides.end(), {"job=job", "checkpoint_interval=200ms"});
  for (const options& entry : read_job_file(plan.job, plan.set).root["components"].entries()) {
    const std::string type = entry["type"].text();
    if (builtins.find(type) == nullptr) return std::nullopt;
    if (type == "generate") {
      overrides.push_back(entry.name() + ".rate=" + std::to_string(entry["count"].number() / seconds));
    } else if (type == "file_sink") {
      overrides.insert(overrides.end(),
                       {entry.name() + ".path=/shared/out.jsonl", entry.name() + ".shared=true"});
    }
  }
  return read_job_file(plan.job, overrides);
}

/// Strikes the faults and requests the adaptations, each at its time from now. Returns how many struck.
std::size_t play_timeline(rig& it, const scenario& plan) {
  const instant start = it.cluster.time().now();
  const auto time_to = [&](duration at) { return start + at - it.cluster.time().now(); };
  auto next = plan.adaptations.begin();
  const auto adapt_until = [&](duration at) {
    for (; next != plan.adaptations.end() && next->at <= at; ++next) {
      it.cluster.run_for(time_to(next->at));
      it.request({next->wanted});
    }
  };
  std::size_t struck = 0;
  for (const timed_fault& each : plan.faults) {
    adapt_until(each.at);
    const auto outcome = it.cluster.play({{time_to(each.at), each.strike}}, "job");
    if (!outcome) throw std::runtime_error(outcome.error().message);
    struck += *outcome;
  }
  adapt_until(duration::max());
  return struck;
}

void play_scenario(const scenario& plan, const job_description& job) {
  const bool corrupts = std::ranges::any_of(plan.faults, [](const timed_fault& each) {
    return each.strike.what == fault::kind::disk && each.strike.disk == disk_fault::corrupt;
  });
  rig plain({.nodes = plan.nodes});
  ASSERT_TRUE(plain.cluster.submit(job, {}));
  const std::string expected = plain.finish();
  ASSERT_NE(expected, "");

  for (std::uint64_t seed = 1; seed <= seed_count(8); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    rig it(
        {.seed = seed, .nodes = plan.nodes, .embedded_store = plan.store == scenario::store_kind::embedded});
    ASSERT_TRUE(it.cluster.submit(job, {}));
    it.until("the start", &job_status::started);
    EXPECT_EQ(play_timeline(it, plan) > 0, !plan.faults.empty());
    const job_status last = it.until_end();
    EXPECT_EQ(
        std::ranges::count(last.history, adaptation_entry::outcome::committed, &adaptation_entry::state) > 0,
        !plan.adaptations.empty());
    if (corrupts && last.reason.find("damaged") != std::string::npos) {
      EXPECT_TRUE(expected.starts_with(it.output()));
    } else {
      EXPECT_TRUE(it.finish() == expected);
    }
  }
}

/// Together they would take a sanitized build too long for one test.
constexpr std::size_t portions = 4;
class scenario_files : public testing::TestWithParam<std::size_t> {};
INSTANTIATE_TEST_SUITE_P(portion, scenario_files, testing::Range<std::size_t>(0, portions));

TEST_P(scenario_files, leave_the_output_as_it_is) {
  const std::string folder = MEANDER_SCENARIOS "/";
  const auto names = system_disk().list(MEANDER_SCENARIOS);
  std::size_t playable = 0;
  for (const std::string& name : *names) {
    if (!name.ends_with(".yaml")) continue;
    SCOPED_TRACE(name);
    const scenario plan = read_scenario(folder + name);
    const auto job = plan.job.empty() ? std::nullopt : job_of(plan);
    if (job && playable++ % portions == GetParam()) play_scenario(plan, *job);
  }
  EXPECT_GE(playable, 8U);
}

}  // namespace
}  // namespace meander::test
