#include <cmath>
#include <fstream>
#include <numbers>
#include <sstream>

#include <meander/json.hpp>
#include <meander/time.hpp>

#include "apps/examples/flood/routing.hpp"
#include "tests/unit/apps/examples/flood/fixtures.hpp"

namespace meander::flood {
namespace {

using namespace std::chrono_literals;

numbers forecast_of(const river_reach& reach, const hydrograph& readings) {
  auto [lower, diagonal, upper, rhs] = forecast_system(reach, readings);
  return solver_rig().solve({lower, diagonal, upper, rhs}, solver_rig::whole);
}

TEST(river_routing, keeps_a_steady_river_steady) {
  EXPECT_THAT(forecast_of({}, {{0, 25}}), testing::Each(testing::DoubleNear(25, 1e-9)));
}

TEST(river_routing, follows_the_exact_diffusive_wave) {
  // A wave of 1000 that passed the gauge three hours before the last reading.
  const river_reach reach{.length_km = 40, .cells = 400, .horizon = 0h};
  const auto gauge = [](double seconds) { return 1000 * std::exp(-std::pow(seconds / 3600 + 3, 2)); };
  hydrograph readings;
  for (timestamp seconds = -12 * 3600; seconds <= 0; seconds += 300) {
    readings.push_back({1000 * seconds, gauge(static_cast<double>(seconds))});
    forget_passed(reach, readings);
  }
  EXPECT_LT(readings.size(), 92U);
  const numbers forecast = forecast_of(reach, readings);

  // Hayami's response to a pulse, summed over the gauge's history.
  const auto exact = [&](double metres) {
    double flow = 0;
    for (int age = 5; age < 12 * 3600; age += 10) {
      const double spread = 4 * reach.diffusivity * age;
      flow += 10 * gauge(-age) * metres / (age * std::sqrt(std::numbers::pi * spread)) *
              std::exp(-std::pow(metres - reach.celerity * age, 2) / spread);
    }
    return flow;
  };
  for (std::size_t point = 20; point < 400; point += 20)
    EXPECT_NEAR(forecast[point], exact(100 * static_cast<double>(point)), 35) << point;
}

TEST(river_routing, rejects_a_reading_that_goes_back_in_time) {
  test_component routing(plugin_types(), "river_routing", {{"cells", 1}});
  routing.feed_json(R"({"site": "a", "flow": 1})", 1000);
  routing.feed_json(R"({"site": "b", "flow": 1})", 0);
  routing.feed_json(R"({"site": "a", "flow": 2})", 1000);
  EXPECT_EQ(routing.take_json().size(), 2U);
  EXPECT_THAT(routing.take_rejected(), ElementsAre(HasSubstr("is not after")));
  EXPECT_THROW(routing.feed_json(R"({"site": "a", "flow": 1})"), fatal_error);
}

struct warning {
  std::string alert;
  std::string issued;
  double flow = 0;
};
MEANDER_FIELDS(warning, alert, issued, flow)

TEST(flood_alert, is_raised_once_and_cleared_only_well_below) {
  test_component alerts(plugin_types(), "flood_alert", {{"above", 100}, {"clear_below", 50}, {"at_km", 1}});
  for (const int flow : {200, 202, 400, 120, 300, 98, 120}) {
    alerts.feed_json(
        R"({"site": "a", "issued": "", "valid": "", "gauge_flow": 0, "length_km": 2, "x": [0, )" +
        std::to_string(flow) + "]}");
  }
  EXPECT_THAT(alerts.take<warning>(),
              ElementsAre(testing::FieldsAre("raised", "", 101), testing::FieldsAre("cleared", "", 49)));
}

/// The job of config/jobs/flood.yaml, with fewer cells.
test_job flood_job(const std::string& readings, const std::string& operation, unsigned tasks) {
  job flood("flood");
  flood.add("gauges", "file_source", {{"path", "gauges.csv"}, {"time", "time"}})
      .add("flows", "map", {{"fields", {{"flow", "discharge_cfs"}}}})
      .add("routing", "river_routing", {{"cells", 40}})
      .add("solve", "tridiagonal", {{"operation", operation}, {"tasks", tasks}})
      .add("alerts", "flood_alert", {{"at_km", 8}, {"above", 500}, {"clear_below", 400}})
      .add("out", "file_sink", {{"path", "alerts.jsonl"}});
  return {flood.description(), plugin_types(), {{"gauges.csv", readings}}};
}

/// Such as "raised 2018-06-03T20:00:00Z".
std::vector<std::string> alerts_of(const test_job& flood) {
  test_cluster cluster(flood);
  EXPECT_EQ(cluster.run_to_end().reason, "");
  std::vector<std::string> found;
  std::istringstream lines(cluster.read_file("alerts.jsonl"));
  for (std::string line; std::getline(lines, line);) {
    arena memory;
    const auto fields = parse_json(line, memory).as_object();
    found.push_back(std::string(fields[1].content.as_text()) + " " +
                    std::string(fields[2].content.as_text()));
  }
  return found;
}

TEST(flood_job, warns_before_a_wave_arrives_with_either_operation) {
  // The wave's front passes the gauge at 02:02 and its back at 05:02. Each needs 89 minutes for 8 km, so it
  // is an hour away after 29.
  std::string readings = "time,site,discharge_cfs\n";
  for (timestamp minute = 0; minute < 480; minute += 5)
    readings += format_time(60'000 * minute) + ",a," + (minute > 120 && minute <= 300 ? "950\n" : "20\n");
  const auto expected = ElementsAre("raised 1970-01-01T02:35:00Z", "cleared 1970-01-01T05:35:00Z");
  EXPECT_THAT(alerts_of(flood_job(readings, "farm", 2)), expected);
  EXPECT_THAT(alerts_of(flood_job(readings, "data_parallel", 3)), expected);
}

TEST(flood_job, finds_the_three_floods_of_dead_run_in_june_2018) {
  const char* data = std::getenv("MEANDER_TEST_DATA");
  if (data == nullptr) GTEST_SKIP() << "MEANDER_TEST_DATA is not set";
  std::ifstream file(std::string(data) + "/river/deadrun_5min_2018-06.csv");
  // The gauge passed 500 at 18:40 and 21:25 on the 3rd, and at 09:35 on the 11th.
  using testing::StartsWith;
  EXPECT_THAT(alerts_of(flood_job(std::string(std::istreambuf_iterator<char>(file), {}), "farm", 2)),
              ElementsAre(StartsWith("raised 2018-06-03T20"), StartsWith("cleared"),
                          StartsWith("raised 2018-06-03T21"), StartsWith("cleared"),
                          StartsWith("raised 2018-06-11T10"), StartsWith("cleared")));
}

}  // namespace
}  // namespace meander::flood
