// Late and bad records on live input, and the watermark that makes them late.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <meander/meander.hpp>

#include "tests/sim/rig.hpp"
#include "tests/sim/seeds.hpp"

namespace meander::test {

struct timed_reading {
  std::int64_t k = 0;
  std::int64_t v = 0;
  std::int64_t t = 0;
};
MEANDER_FIELDS(timed_reading, k, v, t)

/// A live source whose record v has the time 10 v. From 50 on, every `late_every`th has the time 0 instead,
/// and record 20 has `stray`, if that is given.
struct timed_readings {
  struct options {
    std::int64_t count = 600;
    std::int64_t late_every = 5;
    std::optional<std::int64_t> stray;
  };
  static constexpr event_time_rule event_time{};

  explicit timed_readings(const options& chosen) : given(chosen) {}
  void read(source_batch<timed_reading>& out) {
    for (; next < given.count && !out.full(); ++next) {
      const bool is_late = next >= 50 && next % given.late_every == 0;
      const std::int64_t time = next == 20 ? given.stray.value_or(200) : is_late ? 0 : 10 * next;
      out.emit({next % 23, next, time}, time);
    }
    if (next == given.count) out.finish();
  }
  std::int64_t position() const { return next; }
  void restore(std::int64_t position) { next = position; }

  options given;
  std::int64_t next = 0;
};
MEANDER_FIELDS(timed_readings::options, count, late_every, stray)

struct stamps_pages {
  struct options {
    std::int64_t watermark = 0;
  };

  explicit stamps_pages(const options& chosen) : given(chosen) {}
  void process(const timed_reading& in, state<std::int64_t>& /*unused*/, output<timed_reading>& out) const {
    out.emit({in.k, given.watermark, in.t});
  }

  options given;
};
MEANDER_FIELDS(stamps_pages::options, watermark)

namespace {

using testing::HasSubstr;
using testing::StartsWith;

const std::string windows_job = R"yaml(
checkpoint_interval: 100ms
components:
  in: {type: timed_readings, rate: 100, node: n1}
  sums: {type: aggregate, input: in, key: k, window: {size: 100ms}, compute: {n: "count(*)"}, node: n2}
  out: {type: file_sink, input: sums, path: out.jsonl, shared: true, node: n1}
)yaml";

const std::string none_late = "in.late_every=1000";

struct late_rig : rig {
  explicit late_rig(const simulation_settings& settings = {})
      : rig(settings, [](registry& types) { types.source<timed_readings>("timed_readings"); }) {}

  std::string rejects() {
    for (const instant limit = cluster.time().now() + 60s;; cluster.run_for(100ms)) {
      const auto lines = cluster.rejects("job");
      if (lines) return *lines;
      if (cluster.time().now() > limit) throw std::runtime_error(lines.error().message);
    }
  }
  component_status component(const std::string& name) {
    const job_status job = status();
    return *std::ranges::find(job.components, name, &component_status::name);
  }
  void until_late(std::uint64_t count) {
    until("late records", [&](const job_status& job) { return job.components[1].total().late >= count; });
  }
};

/// The dead letters of windows_job's late records before `end`.
std::string late_letters(int end = 600) {
  std::string lines;
  for (int v = 50; v < end; v += 5) {
    lines += fmt::format(
        R"({{"component":"sums","place":"record {} of 'in'",)"
        R"("cause":"it came too late: the watermark had passed its window","record":{{"k":{},"v":{},"t":0}}}})"
        "\n",
        v + 1, v % 23, v);
  }
  return lines;
}

TEST(late_records, are_kept_once_through_faults_and_changes_of_layout) {
  for (std::uint64_t seed = 1; seed <= seed_count(4); ++seed) {
    late_rig it({.seed = seed, .nodes = 4});
    it.submit(windows_job, {"in.count=1000"});
    it.until_late(10);
    it.adapt({change::split("sums", 3)});
    it.kill("n2", 300ms);
    it.until_late(60);
    // The faults find these under way.
    const std::uint64_t merging = it.request({change::merge("sums", 2)});
    it.cluster.run_for(seed * 15ms);
    it.kill("n3", 300ms);
    it.until_outcome(merging);
    it.until_late(120);
    const std::uint64_t splitting = it.request({change::split("sums", 5)});
    it.cluster.run_for(seed * 25ms);
    it.wipe("n4");
    it.until_outcome(splitting);
    it.finish();
    EXPECT_EQ(it.rejects(), late_letters(1000)) << "seed " << seed;
    EXPECT_EQ(it.component("sums").kept_rejects, 190U) << "seed " << seed;
  }
}

TEST(late_records, can_be_read_at_once_and_outlast_the_job_and_a_node) {
  late_rig it({.nodes = 4});
  it.submit(windows_job, {"checkpoint_interval=1h"});
  it.until_late(10);
  EXPECT_THAT(it.rejects(), StartsWith(late_letters(100)));
  it.finish();
  it.wipe("n2");
  EXPECT_EQ(it.rejects(), late_letters());

  ASSERT_TRUE(it.cluster.remove("job"));
  it.cluster.run_for(5s);
  for (const char* node : {"n1", "n3", "n4"}) EXPECT_THAT(it.checkpoints(node), testing::IsEmpty()) << node;
}

TEST(late_records, are_only_counted_if_the_job_says_drop) {
  for (const std::string where : {"", "in.", "sums."}) {
    late_rig it;
    it.submit(windows_job, {"in.count=100", where + "on_late=drop"});
    it.finish();
    EXPECT_EQ(it.component("sums").total().late, 10U);
    EXPECT_EQ(it.rejects(), "");
  }
}

TEST(late_records, stop_the_job_at_the_bound_and_none_is_lost) {
  late_rig it;
  it.submit(windows_job, {"in.count=200", "max_rejects=12"});
  const job_status stopped = it.until_end();
  EXPECT_EQ(stopped.state, job_state::failed);
  EXPECT_THAT(stopped.reason, HasSubstr("more late records than `max_rejects` allows (12)"));

  it.submit(windows_job,
            {"in.count=200", "max_rejects=12", "on_late={dead_letter: late.jsonl, shared: true}"},
            submit_mode::resume);
  it.finish();
  EXPECT_NE(it.rejects(), "");
  EXPECT_EQ(it.rejects() + it.output("late.jsonl"), late_letters(200));
}

TEST(skipped_records, are_kept_while_there_is_room) {
  for (const int room : {1000, 5}) {
    late_rig it;
    it.submit(chain_job,
              {"on_error=skip", "work.type=picky", "work.tasks=2", fmt::format("max_rejects={}", room)});
    it.until_checkpoint();
    it.kill("n2", 300ms);
    it.finish();
    EXPECT_EQ(it.component("work").total().rejected, 29U);
    const std::string letters = it.rejects();
    EXPECT_EQ(std::ranges::count(letters, '\n'), std::min(room, 29));
    EXPECT_THAT(letters, HasSubstr(R"("cause":"a multiple of seven","record":{"k":0,"v":28}})"));
  }
}

TEST(a_wrong_clock, makes_others_late_only_with_max_ahead_none) {
  constexpr timestamp year_9000 = 221'845'392'000'000;
  const std::string timed_by_map = R"yaml(
components:
  in: {type: timed_readings, rate: 100, max_ahead: none}
  sums: {type: aggregate, input: timed, window: {size: 100ms}, compute: {n: "count(*)"}}
  timed: {type: map, input: in, time: t}
  out: {type: file_sink, input: sums, path: out.jsonl, shared: true}
)yaml";
  for (const auto& [job, maker] : {std::pair(windows_job, "in"), std::pair(timed_by_map, "timed")}) {
    for (const bool is_guarded : {true, false}) {
      late_rig it;
      it.submit(job, {"in.count=100", none_late, fmt::format("in.stray={}", year_9000),
                      fmt::format("{}.max_ahead={}", maker, is_guarded ? "" : "none")});
      it.until("the stray",
               [](const job_status& seen) { return seen.components.back().time.watermark > 300; });
      EXPECT_EQ(it.component(maker).time.too_far_ahead, is_guarded ? std::optional(year_9000) : std::nullopt);
      EXPECT_EQ(it.component(maker).time.watermark == year_9000, !is_guarded);
      it.finish();
      EXPECT_EQ(it.component("sums").total().late, is_guarded ? 0U : 79U) << maker;
    }
  }
}

TEST(a_wrong_watermark, can_be_set_back_and_open_windows_stay) {
  for (std::uint64_t seed = 1; seed <= seed_count(4); ++seed) {
    late_rig it({.seed = seed});
    it.submit(windows_job, {none_late, "in.stray=86400000", "sums.tasks=2"});
    it.until_late(30);
    EXPECT_EQ(it.component("sums").time.watermark, 86'400'000);
    const std::uint64_t aid = it.request({change::set("in", "watermark", "1970-01-01T00:00:00Z")});
    it.cluster.run_for(seed * 20ms);
    it.kill(seed % 2 == 0 ? "n1" : "n2", 300ms);
    if (it.until_outcome(aid).state != adaptation_entry::outcome::committed)
      it.adapt({change::set("in", "watermark", "1970-01-01T00:00:00Z")});
    it.until("a right watermark", [](const job_status& job) {
      return job.components.back().time.watermark.value_or(end_of_time) < 6000;
    });

    const std::string windows = it.finish();
    const std::string letters = it.rejects();
    // Each record has a window to itself.
    EXPECT_EQ(std::ranges::count(windows + letters, '\n'), 600) << "seed " << seed;
    EXPECT_THAT(windows, HasSubstr("1970-01-01T00:00:05.900Z")) << "seed " << seed;
    EXPECT_THAT(windows, HasSubstr("1970-01-02T00:00:00Z")) << "the stray's own window";
  }
}

TEST(a_wrong_watermark, is_set_back_only_where_it_is_made) {
  late_rig it;
  it.submit(windows_job);
  EXPECT_THAT(it.attempt({change::set("sums", "watermark", "1970-01-01")}).detail,
              HasSubstr("gives live input"));
  EXPECT_THAT(it.attempt({change::set("in", "watermark", "soon")}).detail, HasSubstr("takes a time"));
  it.until_late(1);
  EXPECT_THAT(it.attempt({change::set("in", "watermark", "2024-01-01")}).detail,
              HasSubstr("only be set back"));
}

TEST(an_option_called_watermark, is_set_like_any_other) {
  rig it({}, [](registry& types) {
    types.keyed<stamps_pages>("stamps_pages", &timed_reading::k);
    types.source<timed_readings>("timed_readings");
  });
  it.submit(R"yaml(
components:
  in: {type: timed_readings, rate: 100}
  pages: {type: stamps_pages, input: in}
  out: {type: file_sink, input: pages, path: out.jsonl, shared: true}
)yaml");
  it.adapt({change::set("pages", "watermark", "7")});
  it.adapt({change::set("pages", "watermark", "8")});
  EXPECT_THAT(it.finish(), testing::EndsWith("\"v\":8,\"t\":5990}\n"));
}

}  // namespace
}  // namespace meander::test
