#include <algorithm>
#include <charconv>
#include <numeric>

#include <meander/time.hpp>
#include <meander/typed_records.hpp>

#include "components.hpp"
#include "grib_file.hpp"
#include "menu.hpp"
#include "model.hpp"
#include "view.hpp"

namespace meander::atmosphere {

struct model_field {
  std::int64_t step = 0;
  std::string time;
  std::string species;
  std::int64_t level = 0;
  std::int64_t cost = 1;
  std::int64_t truncation = 0;
  std::vector<double> coefficients;
};
MEANDER_FIELDS(model_field, step, time, species, level, cost, truncation, coefficients)

namespace {

const std::vector<std::string> model_species{"o3",   "n2o", "ch4",   "co",   "no2",
                                             "hno3", "h2o", "cfc11", "cfc12"};
constexpr std::int64_t costly_factor = 30;
constexpr timestamp model_start = 946'684'800'000;  // The year 2000.
constexpr timestamp model_step_ms = 2 * 3'600'000;
/// Takes the time almost to the year 9999.
constexpr std::int64_t most_model_steps = 35'000'000;
constexpr std::size_t model_batch_bytes = std::size_t{1} << 20;

struct model_plan {
  view wanted;
  std::uint64_t steps = most_model_steps;
  std::size_t truncation = 21;
  std::vector<std::string> species = model_species;
  std::size_t levels = 37;
  std::string costly = "ch4";
  /// A GRIB file, or empty.
  std::string initial;
  std::optional<menu> offered;

  std::uint64_t fields_per_step() const { return species.size() * levels; }
};

std::optional<spectral_field> read_initial_field(const std::string& path, files* node_files) {
  if (path.empty()) return std::nullopt;
  try {
    const grib_piece first = grib_file(node_files->open_to_read(path)).next(0);
    if (!first.fault.empty()) throw record_error(first.fault);
    return decode_grib(first.message, [](std::string_view, double) { return true; });
  } catch (const record_error& error) {
    throw fatal_error(path + " message 1: " + error.what());
  }
}

/// Its position counts the fields that are not viewed too, so it keeps its meaning when the view changes.
class model_source final : public source_operation {
 public:
  model_source(model_plan plan, files* node_files)
      : plan_(std::move(plan)),
        waves_(plan_.truncation, plan_.species.size(), read_initial_field(plan_.initial, node_files)) {}

  void restore(std::string_view position) override {
    const auto [end, error] = std::from_chars(position.begin(), position.end(), next_);
    if (error != std::errc{} || end != position.end())
      throw fatal_error("the saved position is not one of an `atmosphere_model`");
  }

  std::string position() const override { return std::to_string(next_); }

  void read(std::size_t limit, source_output& out) override {
    const std::size_t field_bytes = coefficient_count(plan_.truncation) * sizeof(double);
    limit = std::min(limit, std::max<std::size_t>(model_batch_bytes / field_bytes, 1));
    const std::uint64_t end = plan_.steps * plan_.fields_per_step();
    std::vector<model_field> fields;
    for (; next_ < end && fields.size() < limit; ++next_) {
      const std::size_t species = next_ / plan_.levels % plan_.species.size();
      const std::size_t level = next_ % plan_.levels;
      if (!plan_.wanted.shows(plan_.species[species], static_cast<double>(level + 1))) continue;
      fields.push_back(field(next_ / plan_.fields_per_step(), species, level));
      out.places.push_back(next_ + 1);
    }
    if (!fields.empty()) out.rows = std::make_shared<typed_records<model_field>>(std::move(fields));
    if (out.rows && plan_.offered) out.rows = plan_.offered->attached_to(*out.rows);
    out.finished = next_ >= end;
  }

 private:
  model_field field(std::uint64_t step, std::size_t species, std::size_t level) const {
    return {.step = static_cast<std::int64_t>(step),
            .time = format_time(model_start + static_cast<timestamp>(step) * model_step_ms),
            .species = plan_.species[species],
            .level = static_cast<std::int64_t>(level + 1),
            .cost = plan_.species[species] == plan_.costly ? costly_factor : 1,
            .truncation = static_cast<std::int64_t>(plan_.truncation),
            .coefficients = waves_.coefficients(step, species, level)};
  }

  model_plan plan_;
  drifting_waves waves_;
  std::uint64_t next_ = 0;
};

blueprint configure_model(const component_setup& setup) {
  const options& given = setup.options;
  model_plan plan{view(given["view"])};
  if (given["steps"]) plan.steps = given["steps"].integer_between(0, most_model_steps);
  if (given["truncation"]) plan.truncation = given["truncation"].integer_between(0, 1279);
  if (given["species"])
    plan.species.resize(given["species"].integer_between(1, static_cast<std::int64_t>(model_species.size())));
  if (given["levels"]) plan.levels = given["levels"].integer_between(1, 1000);
  if (given["costly"]) plan.costly = plan.species[given["costly"].one_of(plan.species)];
  if (given["initial"]) plan.initial = setup.path(given["initial"]);
  plan.wanted.require_among(plan.species, plan.levels);
  if (given["menu"] && given["menu"].boolean()) {
    plan.offered = menu{plan.species, std::vector<std::int64_t>(plan.levels)};
    std::iota(plan.offered->levels.begin(), plan.offered->levels.end(), 1);
  }

  blueprint made{
      .structure = structure::source,
      .output = &typed_records<model_field>::typed(),
      .fields = field_names<model_field>(),
      .make_source =
          [plan](const task_context& task) { return std::make_unique<model_source>(plan, task.files); },
      .repeatable = true,
      .describe_place = [](std::uint64_t place) { return "field " + std::to_string(place); },
      .state_layout =
          std::to_string(plan.species.size()) + " species at " + std::to_string(plan.levels) + " levels",
      .pinned = !plan.initial.empty(),
      .reads = plan.initial.empty() ? std::vector<std::string>() : std::vector{plan.initial}};
  if (plan.offered) menu::declare(made);
  return made;
}

}  // namespace

component_type atmosphere_model_type() {
  return {"atmosphere_model",
          "Makes spectral fields of several species and levels, one time step after another",
          {{"steps", "how many time steps of two hours; endless without"},
           {"truncation", "21 by default, which gives grids of 64 x 32"},
           {"species", "how many, up to the default of 9"},
           {"levels", "how many; 37 by default"},
           {"costly", "the species whose field `cost` is 30 and not 1; ch4 by default"},
           {"initial", "a GRIB file whose first field every species starts from"},
           menu::help(),
           view::help()},
          configure_model};
}

}  // namespace meander::atmosphere
