#include <algorithm>
#include <cmath>
#include <numeric>

#include <meander/expression.hpp>

#include "components.hpp"
#include "row_reading.hpp"
#include "row_rewriting.hpp"

namespace meander::atmosphere {
namespace {

/// Finding a grid's latitudes takes time in the square of this.
constexpr double most_grid_rows = 1 << 14;

struct reduction_plan {
  view wanted;
  row_rewriter rewriter{"grid", placed_grid_fields};
  std::vector<std::string> steered;
};

/// Leaves in `wanted` the indexes that are also `present`, and returns the place of each among those.
std::vector<std::size_t> keep_present(std::vector<std::size_t>& wanted,
                                      const std::vector<std::size_t>& present, std::size_t count) {
  std::vector<std::optional<std::size_t>> place_of(count);
  for (std::size_t place = 0; place < present.size(); ++place) place_of[present[place]] = place;
  std::erase_if(wanted, [&](std::size_t index) { return !place_of[index]; });
  std::vector<std::size_t> places(wanted.size());
  std::ranges::transform(wanted, places.begin(), [&](std::size_t index) { return *place_of[index]; });
  return places;
}

class grid_reduce final : public operation {
 public:
  explicit grid_reduce(reduction_plan plan)
      : plan_(std::move(plan)), description_(plan_.wanted.description()) {}

  void process(const step_input& in, step_output& out) override {
    steer(out);
    if (!in.rows) return;
    plan_.rewriter.rewrite(*in.rows->to_table(), plan_.wanted, out,
                           std::bind_front(&grid_reduce::fill, this));
  }

  void save(state_writer& out) override {
    if (!plan_.steered.empty()) out.put_whole(0, asked_for_);
  }
  void restore(key_group /*group*/, std::string_view segment) override { asked_for_ = segment; }

 private:
  void steer(step_output& out) {
    if (plan_.steered.empty() || asked_for_ == description_) return;
    asked_for_ = description_;
    control_event& event = out.events.emplace_back();
    event.reason = "the view is " + (description_.empty() ? "everything" : description_);
    for (const std::string& component : plan_.steered) {
      event.changes.push_back({.what = change::kind::set,
                               .component = component,
                               .settings = options::map().set("view", plan_.wanted.option())});
    }
  }

  void fill(const table& rows, std::size_t row, std::span<value> cells, arena& memory) {
    const auto points = required_array(rows, row, "grid");
    const grid_part present =
        find_field(rows.fields(row), "whole") ? read_placement(rows, row) : whole_grid(points.size());
    if (points.size() != present.rows.size() * present.columns.size()) {
      throw record_error("'grid' has " + std::to_string(points.size()) + " numbers, but there are " +
                         std::to_string(present.rows.size()) + " latitudes and " +
                         std::to_string(present.columns.size()) + " longitudes");
    }

    grid_part kept = viewed_;
    const auto row_places = keep_present(kept.rows, present.rows, grid_->rows());
    const auto column_places = keep_present(kept.columns, present.columns, grid_->columns());
    const auto reduced = memory.new_values(row_places.size() * column_places.size());
    auto next = reduced.begin();
    for (const std::size_t row_place : row_places) {
      for (const std::size_t column_place : column_places) {
        const value point = points[row_place * present.columns.size() + column_place];
        if (!point.is_number()) throw record_error("'grid' must hold numbers, not " + mention(point));
        *next++ = point;
      }
    }
    cells[0] = value::array(reduced);
    write_placement(*grid_, kept, cells, memory);
  }

  void use_grid(std::size_t rows) {
    if (!grid_ || grid_->rows() != rows) viewed_ = plan_.wanted.part_of(grid_.emplace(rows));
  }

  grid_part whole_grid(std::size_t points) {
    const auto rows = gaussian_grid::rows_for_points(points);
    if (!rows) {
      throw record_error("'grid' has " + std::to_string(points) +
                         " numbers, which no Gaussian grid has; that of T21 has 64 x 32");
    }
    use_grid(*rows);
    grid_part all{std::vector<std::size_t>(grid_->rows()), std::vector<std::size_t>(grid_->columns())};
    std::iota(all.rows.begin(), all.rows.end(), 0);
    std::iota(all.columns.begin(), all.columns.end(), 0);
    return all;
  }

  grid_part read_placement(const table& rows, std::size_t row) {
    read_numbers(rows, row, "whole", numbers_);
    if (numbers_.size() != 2 || numbers_[0] < 2 || numbers_[0] > most_grid_rows ||
        std::fmod(numbers_[0], 2) != 0)
      throw record_error("'whole' must be the rows and columns of a Gaussian grid, as in [32, 64]");
    use_grid(static_cast<std::size_t>(numbers_[0]));
    return {read_indexes(rows, row, "latitudes", &gaussian_grid::row_at),
            read_indexes(rows, row, "longitudes", &gaussian_grid::column_at)};
  }

  std::vector<std::size_t> read_indexes(const table& rows, std::size_t row, const std::string& field,
                                        std::optional<std::size_t> (gaussian_grid::*index_at)(double) const) {
    read_numbers(rows, row, field, numbers_);
    std::vector<std::size_t> indexes;
    for (const double degrees : numbers_) {
      const auto index = std::invoke(index_at, *grid_, degrees);
      if (!index)
        throw record_error("'" + field + "' has " + mention(value::real(degrees)) +
                           ", which is not on the grid");
      indexes.push_back(*index);
    }
    return indexes;
  }

  reduction_plan plan_;
  std::string description_;
  /// The view that was last sent upstream. It is state, so that a replay asks at the same step.
  std::string asked_for_;
  // For the latest record.
  std::optional<gaussian_grid> grid_;
  grid_part viewed_;
  std::vector<double> numbers_;
};

blueprint configure_grid_reduce(const component_setup& setup) {
  reduction_plan plan{view(setup.options["view"])};
  for (const options& component : setup.options["steer"].items()) {
    if (component.text() == setup.name) component.fail("name components upstream, not this one");
    plan.steered.push_back(component.text());
  }
  const known_fields known = setup.input_fields();
  require_field(setup.options["input"], "grid", known);
  return {.structure = plan.steered.empty() ? structure::stateless : structure::sequential,
          .output = &table::table_type(),
          .fields = known ? known_fields(plan.rewriter.rewritten(*known)) : std::nullopt,
          .make = [plan](const task_context&) { return std::make_unique<grid_reduce>(plan); }};
}

}  // namespace

component_type grid_reduce_type() {
  return {"grid_reduce",
          "Keeps the species, levels, region and resolution that a viewer looks at",
          {view::help(), {"steer", "components upstream that are to take this view whenever it changes"}},
          configure_grid_reduce};
}

}  // namespace meander::atmosphere
