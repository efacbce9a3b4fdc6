#include <cmath>
#include <map>

#include <meander/expression.hpp>
#include <meander/spend.hpp>

#include "components.hpp"
#include "row_reading.hpp"
#include "row_rewriting.hpp"
#include "synthesis.hpp"

namespace meander::atmosphere {
namespace {

constexpr double most_effort = 100'000;
/// Bounds a task's memory when a stream mixes truncations.
constexpr std::size_t most_transforms_kept = 4;

struct spec2grid_plan {
  view wanted;
  row_rewriter rewriter;
  std::optional<expression> passes;
  std::optional<expression> spend_ms;
};

class spec2grid final : public operation {
 public:
  spec2grid(spec2grid_plan plan, std::stop_token stop) : plan_(std::move(plan)), stop_(std::move(stop)) {
    if (plan_.passes) passes_.emplace(*plan_.passes);
    if (plan_.spend_ms) spend_ms_.emplace(*plan_.spend_ms);
  }

  void process(const step_input& in, step_output& out) override {
    if (!in.rows) return;
    plan_.rewriter.rewrite(*in.rows->to_table(), plan_.wanted, out, std::bind_front(&spec2grid::fill, this));
  }

 private:
  struct transform {
    transform(std::size_t truncation, const view& wanted)
        : engine(truncation), part(wanted.part_of(engine.grid())) {}

    synthesis engine;
    grid_part part;
  };

  void fill(const table& rows, std::size_t row, std::span<value> cells, arena& memory) {
    read_numbers(rows, row, "coefficients", coefficients_);
    transform& chosen = transform_for(coefficients_.size());
    if (spend_ms_) spend(std::chrono::microseconds(std::lround(1000 * effort(spend_ms_, rows, row))));
    for (long pass = std::lround(effort(passes_, rows, row)); pass > 1 && !stop_.stop_requested(); --pass)
      chosen.engine.run(coefficients_, chosen.part.rows, [](std::span<const double>) {});

    const auto points = memory.new_values(chosen.part.rows.size() * chosen.part.columns.size());
    auto next = points.begin();
    chosen.engine.run(coefficients_, chosen.part.rows, [&](std::span<const double> circle) {
      for (const std::size_t column : chosen.part.columns) {
        if (!std::isfinite(circle[column]))
          throw record_error("the grid's values are too large for a double");
        *next++ = value::real(circle[column]);
      }
    });
    cells[0] = value::array(points);
    if (plan_.wanted.cuts_grids()) write_placement(chosen.engine.grid(), chosen.part, cells, memory);
  }

  transform& transform_for(std::size_t count) {
    const auto truncation = truncation_of(count);
    if (!truncation) {
      throw record_error("'coefficients' has " + std::to_string(count) +
                         " numbers, but a triangular truncation T has (T + 1)(T + 2), such as 506 at T21");
    }
    if (transforms_.size() == most_transforms_kept && !transforms_.contains(*truncation)) transforms_.clear();
    return transforms_.try_emplace(*truncation, *truncation, plan_.wanted).first->second;
  }

  /// The value of one of the options that model a costlier transform.
  double effort(std::optional<evaluator>& option, const table& rows, std::size_t row) {
    if (!option) return 0;
    option->bind(rows);
    scratch_.clear();
    const value amount = option->evaluate(rows, row, scratch_);
    if (!amount.is_number() || !(amount.as_number() >= 0 && amount.as_number() <= most_effort))
      throw record_error("'passes' and 'spend_ms' must give a number from 0 to 100000, not " +
                         mention(amount));
    return amount.as_number();
  }

  spec2grid_plan plan_;
  std::stop_token stop_;
  std::optional<evaluator> passes_;
  std::optional<evaluator> spend_ms_;
  arena scratch_;
  std::vector<double> coefficients_;
  std::map<std::size_t, transform> transforms_;
};

blueprint configure_spec2grid(const component_setup& setup) {
  const view wanted(setup.options["view"]);
  spec2grid_plan plan{wanted, {"coefficients", wanted.cuts_grids() ? placed_grid_fields : shape{"grid"}}};
  const known_fields known = setup.input_fields();
  require_field(setup.options["input"], "coefficients", known);
  if (const auto passes = setup.options["passes"]) plan.passes = expression::from_option(passes, known);
  if (const auto spent = setup.options["spend_ms"]) plan.spend_ms = expression::from_option(spent, known);
  return {.structure = structure::stateless,
          .output = &table::table_type(),
          .fields = known ? known_fields(plan.rewriter.rewritten(*known)) : std::nullopt,
          .make = [plan](const task_context& task) { return std::make_unique<spec2grid>(plan, task.stop); }};
}

}  // namespace

component_type spec2grid_type() {
  return {"spec2grid",
          "Replaces spherical-harmonic coefficients by their values on a Gaussian grid",
          {view::help(),
           {"passes", "an expression for how often to do the work, to model a costlier transform"},
           {"spend_ms", "an expression for further processor time to use for each field"}},
          configure_spec2grid};
}

}  // namespace meander::atmosphere
