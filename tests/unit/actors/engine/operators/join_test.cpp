#include <random>
#include <set>

#include <boost/serialization/vector.hpp>

#include <meander/detail/keyed_store.hpp>

#include "actors/engine/operators/join/packed_cells.hpp"
#include "tests/support/messages.hpp"
#include "tests/unit/actors/engine/operators/fixtures.hpp"

namespace meander::test {
namespace {

blueprint join_of(const std::string& more,
                  std::vector<stream_facts> inputs = {{.timed = true}, {.timed = true}}) {
  catalog types;
  add_builtins(types);
  return configure(*types.find("join"), R"({"input": ["l", "r"], )" + more + "}", std::move(inputs));
}

struct arrival {
  std::uint16_t input;
  timestamp time;
  std::string json;
};

test_step step_of(const std::vector<arrival>& arrivals, timestamp watermark) {
  test_step step{.watermark = watermark};
  std::string lines;
  for (const arrival& each : arrivals) {
    lines += each.json + "\n";
    step.times.push_back(each.time);
    step.inputs.push_back(each.input);
  }
  step.rows = table_of(lines);
  return step;
}

TEST(join, prefixes_names_that_clash_and_gives_the_key_once) {
  operation_driver task(join_of(R"("key": "k", "within": "10ms")"));
  const auto out = task.process(step_of({{0, 0, R"({"k": 1, "v": "a", "r_v": [1, {"x": null}]})"},
                                         {1, 10, R"({"v": 2.5, "k": 1.0, "r_r_v": true})"},
                                         {1, 11, R"({"k": 1, "v": "too late"})"}},
                                        0));
  EXPECT_EQ(json_lines(out.rows),
            compact(R"({"k": 1, "v": "a", "r_v": [1, {"x": null}], "r_r_r_v": 2.5, "r_r_v": true})"));
  EXPECT_EQ(out.causes, std::vector<cause>{1});
}

TEST(join, keeps_unmatched_left_records_until_the_watermark_has_passed_their_span) {
  operation_driver task(
      join_of(R"("key": {"l": "a", "r": "b"}, "within": "10ms", "kind": "left", "fields": ["v"])"));
  const auto first = task.process(
      step_of({{0, 5, R"({"a": 1, "v": 0})"}, {0, 5, R"({"a": null})"}, {1, 5, R"({"v": 1})"}}, 15));
  EXPECT_EQ(json_lines(first.rows), "");
  const auto second = task.process(step_of({{1, 14, R"({"b": 1})"}, {1, 15, R"({"b": []})"}}, 16));
  EXPECT_EQ(json_lines(second.rows),
            compact("{\"a\": null, \"v\": null}\n{\"a\": 1, \"v\": 0, \"r_v\": null}"));
  EXPECT_EQ(second.timers.at(0).time, 15);
  EXPECT_EQ(second.late, std::vector<std::uint32_t>{0});
  EXPECT_EQ(second.rejected.size(), 1U);
}

TEST(join, repeats_no_pair_after_the_watermark_is_set_back) {
  operation_driver task(join_of(R"("key": "k", "within": "10ms")"));
  const auto first = task.process(step_of({{1, 5, R"({"k": 1, "r": 5})"}, {0, 3, R"({"k": 1, "l": 3})"}}, 6));
  EXPECT_EQ(json_lines(first.rows), compact(R"({"k": 1, "l": 3, "r": 5})"));
  task.save();
  task.restart();
  task.set_watermark_back(0);
  const auto second = task.process(step_of({{0, 4, R"({"k": 1, "l": 4})"}}, 6));
  EXPECT_EQ(json_lines(second.rows), compact(R"({"k": 1, "l": 4, "r": 5})"));
  EXPECT_EQ(json_lines(task.finish().rows), "");
}

TEST(join, fails_when_a_step_yields_more_than_max_pairs) {
  const arrival left{0, 0, R"({"k": 1})"};
  const arrival right{1, 0, R"({"k": 1})"};
  operation_driver task(join_of(R"("key": "k", "within": "10ms", "max_pairs": 4)"));
  EXPECT_EQ(task.process(step_of({left, left, right, right}, 0)).causes.size(), 4U);
  EXPECT_EQ(task.process(step_of({right, right}, 0)).causes.size(), 4U);
  EXPECT_THROW(task.process(step_of({left, left}, 0)), fatal_error);
}

TEST(join, partitions_each_input_by_its_own_key) {
  const blueprint design = join_of(R"("key": {"l": "a", "r": "b"}, "within": "1s")");
  std::array<key_group, 2> left{};
  std::array<key_group, 2> right{};
  design.partition_by_input.at(0)(*table_of("{\"a\": 1, \"b\": 2}\n{\"a\": 2, \"b\": 1}"), left);
  design.partition_by_input.at(1)(*table_of("{\"a\": 2, \"b\": 1}\n{\"a\": 1, \"b\": 2}"), right);
  EXPECT_EQ(left, right);
  EXPECT_NE(left[0], left[1]);
}

TEST(join, fails_for_keys_that_differ_only_in_their_type) {
  struct example {
    std::string left, right;
    bool is_refused;
  };
  for (const example& each : std::vector<example>{{R"("10115")", "10115", true},
                                                  {"1067", R"("01067")", true},
                                                  {R"("-2.5")", "7.0", true},
                                                  {"true", R"("False")", true},
                                                  {"1", "1.0", false},
                                                  {R"("unknown")", "1", true},
                                                  {"1", R"("2024-05-01")", true},
                                                  {R"("1")", "null", false}}) {
    const auto step =
        step_of({{0, 0, R"({"k": )" + each.left + "}"}, {1, 0, R"({"k": )" + each.right + "}"}}, 0);
    operation_driver strict(join_of(R"("key": "k", "within": "1s")"));
    if (each.is_refused) {
      EXPECT_TRUE(mentions(error_of<fatal_error>([&] {
                             strict.process(step);
                             strict.finish();
                           }),
                           "unlike types"))
          << each.left;
    } else {
      EXPECT_TRUE(strict.process(step).rejected.empty()) << each.left;
    }
    operation_driver lenient(join_of(R"("key": "k", "within": "1s", "mixed_keys": true)"));
    EXPECT_EQ(lenient.process(step).rows != nullptr, each.right == "1.0") << each.left;
  }
}

TEST(join, lets_a_stray_word_among_numeric_keys_pass) {
  operation_driver task(join_of(R"("key": "k", "within": "1s")"));
  task.process(step_of({{0, 0, R"({"k": "unknown"})"}, {1, 0, R"({"k": 1})"}}, 0));
  const auto out = task.process(step_of({{0, 0, R"({"k": 1})"}}, end_of_time));
  ASSERT_NE(out.rows, nullptr);
  EXPECT_EQ(out.rows->size(), 1U);
}

using timed_rows = std::multiset<std::pair<timestamp, std::string>>;

/// A record's field `n` is its index, and its key is that modulo 3.
timed_rows left_join_by_nested_loops(const std::array<std::vector<timestamp>, 2>& times, timestamp within) {
  timed_rows rows;
  for (std::size_t l = 0; l < times[0].size(); ++l) {
    const std::string head = "{\"k\":" + std::to_string(l % 3) + ",\"n\":" + std::to_string(l);
    const std::size_t before = rows.size();
    for (std::size_t r = l % 3; r < times[1].size(); r += 3) {
      if (std::abs(times[0][l] - times[1][r]) > within) continue;
      rows.emplace(std::max(times[0][l], times[1][r]), head + ",\"r_n\":" + std::to_string(r) + "}");
    }
    if (rows.size() == before) rows.emplace(times[0][l] + within, head + "}");
  }
  return rows;
}

TEST(join, agrees_with_nested_loops_however_the_inputs_interleave_and_ends_without_state) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    const timestamp within = seed % 7;
    std::array<std::vector<timestamp>, 2> times;
    for (auto& side : times) {
      for (timestamp time = 0; side.size() < 60; time += random() % 4) side.push_back(time);
    }

    operation_driver task(
        join_of(R"("key": "k", "kind": "left", "within": ")" + std::to_string(within) + "ms\""));
    task.saved().longest_chain = 1;
    timed_rows joined;
    std::array<std::size_t, 2> next{};
    const auto reached = [&](int side) { return next[side] < 60 ? times[side][next[side]] : end_of_time; };
    while (next[0] < 60 || next[1] < 60) {
      std::vector<arrival> arrivals;
      for (const std::uint16_t side : {0, 1}) {
        for (auto left = random() % (side == seed % 2 ? 12 : 4); left > 0 && next[side] < 60; --left) {
          const std::size_t n = next[side]++;
          arrivals.push_back({side, times[side][n],
                              "{\"k\":" + std::to_string(n % 3) + ",\"n\":" + std::to_string(n) + "}"});
        }
      }
      const auto out = task.process(step_of(arrivals, std::min(reached(0), reached(1))));
      for (std::size_t row = 0; row < out.causes.size(); ++row) {
        const cause of = out.causes[row];
        std::string json;
        append_json(json, *out.rows->to_table(), row);
        joined.emplace(of < arrivals.size() ? arrivals[of].time : out.timers.at(of - arrivals.size()).time,
                       json);
      }
      task.save();
      if (random() % 3 == 0) task.restart();
    }
    ASSERT_EQ(joined, left_join_by_nested_loops(times, within)) << "seed " << seed;
    EXPECT_LT(bytes_in(task.saved()), 3 * 64U) << "three empty key groups, for seed " << seed;
  }
}

TEST(join, of_repeatable_input_goes_by_time_unless_version_0_1_0_began_the_job) {
  const auto pairs_of = [](task_context context) {
    operation_driver task(join_of(R"("key": "k", "within": "10ms")"), std::move(context));
    const auto early = task.process(step_of(
        {{0, 5, R"({"k": 1})"}, {0, 2, R"({"k": 2})"}, {1, 5, R"({"k": 1})"}, {1, 3, R"({"k": 2})"}}, 0));
    return json_lines(early.rows) + "|" + json_lines(task.finish().rows);
  };
  EXPECT_EQ(pairs_of({.has_repeatable_input = true}), "|" + compact("{\"k\": 2}\n{\"k\": 1}"));
  EXPECT_EQ(pairs_of({.rounds_numbers = true, .has_repeatable_input = true}),
            compact("{\"k\": 1}\n{\"k\": 2}") + "|");
}

TEST(join, puts_out_each_pair_once_though_an_edit_changes_its_kind_of_input) {
  const blueprint design = join_of(R"("key": "k", "within": "10ms")");
  for (const bool was_repeatable : {false, true}) {
    operation_driver before(design, {.has_repeatable_input = was_repeatable});
    std::size_t pairs =
        before.process(step_of({{0, 1, R"({"k": 1})"}, {1, 2, R"({"k": 1})"}}, 0)).causes.size();
    before.save();
    operation_driver after(design, {.has_repeatable_input = !was_repeatable});
    after.saved() = before.saved();
    after.restart();
    pairs += after.process(step_of({{1, 3, R"({"k": 1})"}}, end_of_time)).causes.size();
    EXPECT_EQ(pairs, 2U) << was_repeatable;
  }
}

TEST(join, makes_a_cause_of_each_row_at_a_timer_unless_version_0_1_0_began_the_job) {
  const auto causes_of = [](bool is_from_0_1_0) {
    operation_driver task(join_of(R"("key": "k", "within": "10ms")"), {.rounds_numbers = is_from_0_1_0});
    const arrival later{0, 5, R"({"k": "a"})"};
    task.process(step_of({later, later, {1, 2, R"({"k": "a"})"}}, 0));
    const step_output out = task.finish();
    std::vector<std::string> keys;
    for (const cause of : out.causes) keys.push_back(out.timers.at(of).key);
    return keys;
  };
  const std::string key("\4a\0\0", 4);
  EXPECT_EQ(causes_of(true), (std::vector{key, key}));
  EXPECT_EQ(causes_of(false), (std::vector{key, key + std::string("\0\0\0\1", 4)}));
}

/// A key's rows as version 0.1.0 saved them: a left one at time 5, and right ones at 2 and 1. The last
/// arrived first.
struct released_rows {
  void save(boost::archive::binary_oarchive& archive, unsigned /*version*/) const {
    const auto put_row = [&](timestamp time, std::uint64_t arrival, bool matched) {
      archive << time << arrival << matched
              << joining::pack_cells(std::array{value::text("a"), value::integer(time)});
    };
    archive << std::uint64_t{3} << std::uint64_t{1};
    put_row(5, 1, true);
    archive << true << shape{"k", "v"} << std::uint64_t{2};
    put_row(1, 0, true);
    archive << true << shape{"k", "w"};
    put_row(2, 2, false);
    archive << false;
  }
  void load(boost::archive::binary_iarchive& /*archive*/, unsigned /*version*/) {}
  BOOST_SERIALIZATION_SPLIT_MEMBER()
};

TEST(join, goes_on_from_the_rows_and_timers_that_version_0_1_0_saved) {
  const std::string key("\4a\0\0", 4);
  detail::keyed_store<std::string, released_rows> released;
  released.touch(key);
  for (const timestamp time : {5, 11}) released.set_timer(key, detail::timer_kind::event_time, time);

  operation_driver task(join_of(R"("key": "k", "within": "10ms")"), {.rounds_numbers = true});
  released.save(task.saved());
  const auto after_a_crash = [&](test_step step) {
    task.restart();
    task.save();
    task.restart();
    std::string lines = json_lines(task.process(std::move(step)).rows);
    task.save();
    return lines;
  };
  EXPECT_EQ(after_a_crash({.watermark = 6}), compact(R"({"k": "a", "v": 5, "w": 2})"));
  EXPECT_EQ(after_a_crash(step_of({{0, 12, R"({"k": "a", "v": 12})"}}, 12)),
            compact(R"({"k": "a", "v": 12, "w": 2})"));
  EXPECT_EQ(after_a_crash({.watermark = end_of_time}), "");
}

TEST(join, refuses_wrong_options) {
  const auto refusal = [](const std::string& more,
                          stream_facts right = {shape{"k", "v"}, true}) -> std::string {
    return error_of<job_error>([&] { join_of(more, {{.timed = true}, std::move(right)}); });
  };
  for (const auto& [message, part] : std::vector<std::pair<std::string, std::string>>{
           {refusal(R"("key": "k", "within": "1s")", {}), "'r' has none"},
           {refusal(R"("key": "k")"), "within"},
           {refusal(R"("within": "1s")"), "key"},
           {refusal(R"("key": "kk", "within": "1s")"), "did you mean 'k'"},
           {refusal(R"("key": {"l": "k", "x": "k"}, "within": "1s")"), "'x'"},
           {refusal(R"("key": {"l": "k", "r": ["k", "v"]}, "within": "1s")"), "one key has 1 fields"},
           {refusal(R"("key": "k", "within": "1s", "kind": "outer")"), "left"},
           {refusal(R"("key": "k", "within": "1s", "fields": ["v", "v"])"), "twice"}}) {
    EXPECT_TRUE(mentions(message, part));
  }
}

}  // namespace
}  // namespace meander::test
