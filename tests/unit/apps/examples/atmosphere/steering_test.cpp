#include <map>

#include "tests/unit/apps/examples/atmosphere/fixtures.hpp"

namespace meander::atmosphere {
namespace {

using namespace std::chrono_literals;

struct placed_grid {
  numbers grid;
  numbers latitudes;
  numbers longitudes;
  std::vector<int> whole;
};
MEANDER_FIELDS(placed_grid, grid, latitudes, longitudes, whole)

struct labelled {
  std::string time;
  std::string species;
  int level = 0;
  int cost = 0;
  numbers coefficients;
};
MEANDER_FIELDS(labelled, time, species, level, cost, coefficients)

/// A T21 grid whose points are 100 * row + column.
placed_grid reduced(std::initializer_list<setting> view) {
  plain_grid all;
  for (int point = 0; point < 32 * 64; ++point)
    all.grid.push_back(100 * (point - point % 64) / 64.0 + point % 64);
  test_component reduce = component("grid_reduce", {{"view", view}});
  reduce.feed(all);
  return reduce.take<placed_grid>().at(0);
}

TEST(grid_reduce, cuts_a_region_across_longitude_zero) {
  const placed_grid cut = reduced({{"north", 5}, {"south", -5}, {"west", -6}, {"east", 6}});
  EXPECT_THAT(cut.grid, ElementsAre(1563, 1500, 1501, 1663, 1600, 1601));
  EXPECT_THAT(cut.longitudes, ElementsAre(354.375, 0, 5.625));
  EXPECT_THAT(cut.latitudes,
              ElementsAre(testing::DoubleNear(2.7689, 1e-4), testing::DoubleNear(-2.7689, 1e-4)));
  EXPECT_THAT(cut.whole, ElementsAre(32, 64));
  EXPECT_EQ(reduced({{"north", 5}, {"south", -5}, {"west", 354}, {"east", 6}}).grid, cut.grid);
}

TEST(grid_reduce, thins_by_stride_and_never_shows_nothing) {
  EXPECT_THAT(reduced({{"stride", 30}}).grid, ElementsAre(0, 30, 60, 3000, 3030, 3060));
  EXPECT_THAT(reduced({{"north", 2}, {"south", 1}, {"west", 359}, {"east", 359.5}}).grid, ElementsAre(1500));
  EXPECT_EQ(reduced({{"west", -180}, {"east", 180}}).longitudes.size(), 64U);
}

TEST(grid_reduce, gives_the_same_bytes_whether_or_not_the_transform_has_the_view) {
  const setting view{"view", {{"north", 70}, {"south", -20}, {"west", 300}, {"east", 40}, {"stride", 2}}};
  std::vector<std::string> results;
  for (const setting& early : {view, setting{"view", {{"stride", 1}}}, setting{"view", {{"south", -40}}}}) {
    test_component transform = component("spec2grid", {early});
    test_component reduce = component("grid_reduce", {view});
    transform.feed(spectrum{random_numbers(506)});
    reduce.feed_json(transform.take_json().at(0));
    results.push_back(reduce.take_json().at(0));
  }
  EXPECT_THAT(results, testing::Each(results[0]));
}

TEST(grid_reduce, rejects_grids_that_do_not_add_up_and_wrong_views) {
  test_component reduce = component("grid_reduce", {{"view", {{"species", "o3"}}}});
  reduce.feed_json(R"({"species": "co", "grid": "not looked at"})");
  reduce.feed_json(R"({"grid": []})");
  reduce.feed_json(R"({"species": "o3", "grid": [1, 2, 3]})");
  reduce.feed_json(R"({"species": "o3", "grid": [1], "whole": [1e9, 2e9]})");
  reduce.feed_json(
      R"({"species": "o3", "grid": [1], "whole": [32, 64], "latitudes": [1], "longitudes": [0]})");
  reduce.feed_json(
      R"({"species": "o3", "grid": [1], "whole": [32, 64], "latitudes": [], "longitudes": [0]})");
  EXPECT_THAT(reduce.take_rejected(),
              ElementsAre(HasSubstr("'species' is missing"), HasSubstr("no Gaussian grid"),
                          HasSubstr("'whole'"), HasSubstr("not on the grid"), HasSubstr("0 latitudes")));

  const auto refused = [](const char* words) { return testing::ThrowsMessage<job_error>(HasSubstr(words)); };
  EXPECT_THAT([] { reduced({{"north", 91}}); }, refused("from -90 to 90"));
  EXPECT_THAT([] { reduced({{"north", 10}, {"south", 20}}); }, refused("north of"));
  EXPECT_THAT([] { reduced({{"level", 1}}); }, refused("'levels'"));
  EXPECT_THAT([] { component("atmosphere_model", {{"view", {{"species", "o4"}}}}); }, refused("o3"));
}

TEST(atmosphere_model, makes_nine_species_at_37_levels_of_which_one_is_costly) {
  test_component model = component("atmosphere_model", {{"steps", 2}});
  while (model.read()) continue;
  const auto fields = model.take<labelled>();
  ASSERT_EQ(fields.size(), 2U * 9 * 37);
  std::map<std::string, int> costs;
  for (const labelled& each : fields) costs[each.species] += each.cost;
  EXPECT_EQ(costs.size(), 9U);
  for (const auto& [species, cost] : costs) EXPECT_EQ(cost, 2 * 37 * (species == "ch4" ? 30 : 1));
  EXPECT_EQ(fields.back().time, "2000-01-01T02:00:00Z");
  EXPECT_EQ(fields[0].coefficients.size(), 506U);
  EXPECT_NE(fields[0].coefficients, fields[9 * 37].coefficients);

  test_component viewed =
      component("atmosphere_model", {{"steps", 2}, {"view", {{"species", "cfc12"}, {"levels", 37}}}});
  while (viewed.read()) continue;
  const auto seen = viewed.take<labelled>();
  ASSERT_EQ(seen.size(), 2U);
  EXPECT_EQ(seen[1].coefficients, fields.back().coefficients);
}

test_job viewer_job(std::initializer_list<setting> model, std::initializer_list<setting> reduce,
                    unsigned tasks) {
  job viewer("viewer");
  viewer.add("model", "atmosphere_model", model)
      .add("grids", "spec2grid")
      .tasks(tasks)
      .add("reduce", "grid_reduce", reduce)
      .add("out", "file_sink", {{"path", "out.jsonl"}});
  return {viewer.description(), plugin_types()};
}

TEST(steering, a_view_travels_upstream_each_time_that_it_is_set) {
  test_cluster cluster(viewer_job({{"truncation", 3}, {"levels", 4}, {"rate", 40}},
                                  {{"steer", std::vector<std::string>{"model", "grids"}}}, 2));
  // Of the fields that the model makes in two seconds, once the view has arrived.
  const auto share_shown = [&] {
    cluster.run_for(2s);
    const test_status before = cluster.status();
    cluster.run_for(2s);
    const test_status after = cluster.status();
    const auto taken = [&](const char* name) {
      return static_cast<double>(after.component(name).records_in - before.component(name).records_in);
    };
    return taken("out") / taken("grids");
  };
  const auto last_line = [&] {
    const std::string text = cluster.read_file("out.jsonl");
    return text.substr(text.rfind('\n', text.size() - 2) + 1);
  };

  ASSERT_EQ(
      cluster.adapt({change::set("reduce", "view.species", "co"), change::set("reduce", "view.north", "0")}),
      "");
  EXPECT_GT(share_shown(), 0.8);
  EXPECT_THAT(last_line(), testing::AllOf(HasSubstr(R"("species":"co")"), HasSubstr(R"("latitudes":[-)")));

  cluster.kill("reduce/0", 1s);
  cluster.run_for(5s);
  ASSERT_EQ(cluster.adapt({change::set("reduce", "view.species", "o3")}), "");
  EXPECT_GT(share_shown(), 0.8);
  EXPECT_THAT(last_line(), HasSubstr(R"("species":"o3")"));

  ASSERT_EQ(cluster.adapt({{.component = "reduce", .settings = options::map().set("view", {})}}), "");
  EXPECT_GT(share_shown(), 0.8);
  EXPECT_THAT(last_line(), testing::Not(HasSubstr(R"("latitudes":[-)")));
}

TEST(steering, output_has_the_same_bytes_with_any_tasks_and_under_faults) {
  const auto job_of = [](unsigned tasks) {
    return viewer_job({{"truncation", 5}, {"levels", 2}, {"steps", 3}}, {{"view", {{"stride", 2}}}}, tasks);
  };
  const auto output_of = [&](unsigned tasks) {
    test_cluster cluster(job_of(tasks));
    EXPECT_EQ(cluster.run_to_end().component("out").records_in, 9U * 2 * 3);
    return cluster.read_file("out.jsonl");
  };
  EXPECT_EQ(output_of(1), output_of(3));
  EXPECT_EQ(check_under_faults(job_of(2), {.seeds = 3}), "");
}

}  // namespace
}  // namespace meander::atmosphere
