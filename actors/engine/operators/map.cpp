#include <algorithm>
#include <numeric>

#include <meander/detail/column_evaluator.hpp>
#include <meander/detail/field_notes.hpp>
#include <meander/finite.hpp>
#include <meander/time.hpp>

#include "actors/engine/operators/column_times.hpp"
#include "actors/engine/operators/operator_types.hpp"

namespace meander {
namespace {

struct map_plan {
  /// The computed fields. With `keep`, the kept ones count as computed, and no other passes.
  shape names;
  std::vector<expression> formulas;
  bool passes_others = true;
  shape dropped;
  std::optional<time_reader> time;
  /// Otherwise the time is read from the input, which may have fields that the output lacks.
  bool time_is_computed = false;

  bool changes_fields() const { return !names.empty() || !dropped.empty() || !passes_others; }

  shape output_fields(const shape& input) const {
    shape fields;
    for (const std::string& name : input) {
      if (passes_others && !find_field(dropped, name)) fields.push_back(name);
    }
    for (const std::string& name : names) {
      if (!find_field(fields, name)) fields.push_back(name);
    }
    return fields;
  }
};

/// How rows of one shape are rewritten.
struct row_layout {
  struct source {
    bool computed;
    std::size_t index;  ///< Of a formula, or else of an input cell.
  };

  row_layout(const map_plan& plan, shape_ptr fields)
      : input(std::move(fields)), output(std::make_shared<const shape>(plan.output_fields(*input))) {
    for (const std::string& name : *output) {
      const auto formula = find_field(plan.names, name);
      sources.push_back({formula.has_value(), formula ? *formula : find_field(*input, name).value_or(0)});
    }
  }

  shape_ptr input;
  shape_ptr output;
  std::vector<source> sources;
};

class map final : public operation {
 public:
  explicit map(map_plan plan) : plan_(std::move(plan)) {
    if (!plan_.time) return;
    history_ = plan_.time->start_history();
    history_->find_order = [this] { return scanned_dates_; };
  }

  void restore(key_group /*group*/, std::string_view segment) override {
    if (history_) history_->restore(segment);
  }
  void save(state_writer& out) override {
    if (history_) out.put_whole(0, history_->save());
  }

  void process(const step_input& in, step_output& out) override {
    if (in.rows) take_rows(in, out);
    if (const auto doubt = in.ends() && history_ ? history_->doubt() : std::nullopt)
      throw fatal_error(*doubt);
  }

 private:
  void take_rows(const step_input& in, step_output& out) {
    const records_ptr rows = detail::columns_or_table(*in.rows);
    out.rows = plan_.changes_fields() ? compute(*rows, out) : rows;
    scanned_dates_ = in.dates;
    if (plan_.time && out.rows) assign_times(*rows, out);
  }

  /// Null if no row has results.
  records_ptr compute(const records& rows, step_output& out) {
    const auto* columns = detail::column_batch::of(rows);
    if (columns != nullptr && !columns->memory().are_many()) return map_rows(*columns, out);
    const auto ragged = rows.to_table();
    if (ragged->shapes().size() == 1) return map_rows(*detail::column_batch::from(ragged), out);
    return map_rows(*ragged, out);
  }

  /// `Rows` is a column_batch or a table.
  template <class Rows>
  records_ptr map_rows(const Rows& rows, step_output& out) {
    const auto memory = std::make_shared<arena>();
    std::vector<std::shared_ptr<const arena>> arenas{memory};
    std::vector<detail::evaluated_rows> results;
    for (const expression& formula : plan_.formulas) {
      results.push_back(detail::evaluate_rows(formula, rows, *memory));
      arenas.push_back(formula.literals());
    }
    records_ptr mapped = assemble(rows, results, arenas);
    if (std::ranges::all_of(results, [](const auto& each) { return each.failures.empty(); }))
      return rows.size() > 0 ? mapped : nullptr;
    for (cause row = 0; row < rows.size(); ++row) {
      if (const auto* failure = first_failure(layout_of(rows, row), results, row)) {
        out.rejected.push_back(*failure);
      } else {
        out.causes.push_back(row);
      }
    }
    return out.causes.empty() ? nullptr : mapped->select(out.causes);
  }

  /// In the order of the output's fields.
  static const step_output::rejection* first_failure(const row_layout& layout,
                                                     std::span<const detail::evaluated_rows> results,
                                                     cause row) {
    for (const auto [computed, index] : layout.sources) {
      if (!computed) continue;
      const auto& failures = results[index].failures;
      const auto found = std::ranges::lower_bound(failures, row, {}, &step_output::rejection::of);
      if (found != failures.end() && found->of == row) return &*found;
    }
    return nullptr;
  }

  const row_layout& layout_of(const detail::column_batch& /*rows*/, cause /*row*/) const {
    return layouts_[0];
  }
  const row_layout& layout_of(const table& rows, cause row) const { return layouts_[rows.shape_index(row)]; }

  records_ptr assemble(const detail::column_batch& rows, std::span<const detail::evaluated_rows> results,
                       std::span<const std::shared_ptr<const arena>> arenas) {
    lay_out({&rows.fields(), 1});
    std::vector<detail::column> columns;
    columns.reserve(layouts_[0].sources.size());
    for (const auto [computed, index] : layouts_[0].sources)
      columns.push_back(computed ? results[index].values : rows.columns()[index]);
    detail::lenders lent = rows.memory();
    lent.arenas.insert(lent.arenas.end(), arenas.begin(), arenas.end());
    return std::make_shared<detail::column_batch>(layouts_[0].output, std::move(columns), rows.size(),
                                                  std::move(lent));
  }

  /// Rows that differ in their fields have no columns to share.
  records_ptr assemble(const table& rows, std::span<const detail::evaluated_rows> results,
                       std::span<const std::shared_ptr<const arena>> arenas) {
    lay_out(rows.shapes());
    auto mapped = std::make_shared<table>();
    std::vector<std::uint32_t> output_shapes;
    for (const row_layout& layout : layouts_) output_shapes.push_back(mapped->add_shape(layout.output));
    for (const auto& lender : arenas) mapped->borrow(lender);
    mapped->borrow_from(rows);
    if (!layouts_.empty()) mapped->reserve(rows.size(), rows.size() * layouts_[0].sources.size());
    for (cause row = 0; row < rows.size(); ++row) {
      const value* const input = rows.cells(row).data();
      value* cell = mapped->add_row(output_shapes[rows.shape_index(row)]).data();
      for (const auto [computed, index] : layout_of(rows, row).sources)
        *cell++ = computed ? results[index].values[row] : input[index];
    }
    return mapped;
  }

  void lay_out(std::span<const shape_ptr> shapes) {
    if (std::ranges::equal(shapes, layouts_, {}, {}, &row_layout::input)) return;
    layouts_.clear();
    for (const shape_ptr& fields : shapes) layouts_.emplace_back(plan_, fields);
  }

  /// Leaves those of the mapped rows that have a time, and rejects the rest.
  void assign_times(const records& input, step_output& out) {
    time_reader& time = plan_.time.value();
    const records& dated = plan_.time_is_computed ? *out.rows : input;
    if (const auto* batch = detail::column_batch::of(dated)) {
      column_times times(time, batch->fields());
      keep_timed(out, [&](std::size_t row) {
        return times.read([&](std::size_t field) { return batch->columns()[field][row]; });
      });
    } else {
      keep_timed(out, [&time, rows = dated.to_table()](std::size_t row) { return time.read(*rows, row); });
    }
  }

  void keep_timed(step_output& out, const auto& time_of) const {
    const std::size_t size = out.rows->size();
    if (out.causes.empty()) {
      out.causes.resize(size);
      std::iota(out.causes.begin(), out.causes.end(), 0);
    }
    const auto rejected_before = std::ssize(out.rejected);
    std::vector<std::uint32_t> timed;
    timed.reserve(size);
    out.times.reserve(size);
    for (std::uint32_t row = 0; row < size; ++row) {
      const cause of = out.causes[row];
      try {
        out.times.push_back(time_of(plan_.time_is_computed ? row : of));
        out.causes[timed.size()] = of;
        timed.push_back(row);
      } catch (const record_error& error) {
        out.rejected.push_back({of, error.what()});
      }
    }
    out.causes.resize(timed.size());
    std::ranges::inplace_merge(out.rejected, out.rejected.begin() + rejected_before, {},
                               &step_output::rejection::of);
    if (timed.size() < size) out.rows = timed.empty() ? nullptr : out.rows->select(timed);
  }

  map_plan plan_;
  std::shared_ptr<time_history> history_;
  date_order scanned_dates_ = date_order::unknown;
  /// For each shape of the latest input.
  std::vector<row_layout> layouts_;
};

void read_fields(const options& given, const known_fields& known, map_plan& plan) {
  const options computed = given["fields"];
  for (const options& kept : given["keep"].items()) {
    if (find_field(plan.names, kept.text())) kept.fail("'" + kept.text() + "' is listed twice");
    const options formula = computed[kept.text()];
    plan.names.push_back(kept.text());
    plan.formulas.push_back(formula ? expression::from_option(formula, known)
                                    : expression::from_field_option(kept, known));
  }
  for (const options& formula : computed.entries()) {
    if (find_field(plan.names, formula.name())) continue;
    plan.names.push_back(formula.name());
    plan.formulas.push_back(expression::from_option(formula, known));
  }
  for (const options& dropped : given["drop"].items()) {
    if (computed[dropped.text()]) dropped.fail("'" + dropped.text() + "' is both computed and dropped");
    require_field(dropped, dropped.text(), known);
    plan.dropped.push_back(dropped.text());
  }
  plan.passes_others = !given["keep"];
}

/// A field that is kept, or is given the value of another, has the members that that had.
void trace_members(const options& given, const map_plan& plan, const shape& input, shape& output) {
  for (const std::string& name : plan.dropped) detail::forget_members(name, output);
  for (const std::string& name : plan.names) detail::forget_members(name, output);
  for (std::size_t index = 0; index < plan.names.size(); ++index) {
    const std::string& name = plan.names[index];
    if (const auto path = given["fields"][name] ? detail::path_read_by(plan.formulas[index]) : name)
      std::ranges::copy(detail::members_under(name, *path, input), std::back_inserter(output));
  }
}

field_types output_types(const map_plan& plan, const field_types& input) {
  field_types types = plan.passes_others ? input : field_types();
  for (const std::string& name : plan.dropped) types.erase(name);
  for (std::size_t index = 0; index < plan.names.size(); ++index)
    types[plan.names[index]] = plan.formulas[index].type(input);
  return types;
}

/// Computes only the fields that are wanted, or that the map's own time comes from.
scan_stage stage_for_scan(const map_plan& whole, std::vector<std::string> wanted) {
  map_plan part;
  std::ranges::copy_if(whole.dropped, std::back_inserter(part.dropped),
                       [&](const std::string& name) { return is_wanted(name, wanted); });
  if (whole.time) wanted.push_back(whole.time->field());
  scan_stage stage{.time = whole.time};
  for (std::size_t index = 0; index < whole.names.size(); ++index) {
    const std::string& name = whole.names[index];
    const expression& formula = whole.formulas[index];
    const bool is_copy = formula.normal_form() == name && formula.fields() == shape{name};
    if (is_copy || !is_wanted(name, wanted)) continue;
    part.names.push_back(name);
    part.formulas.push_back(formula);
    stage.needs.insert(stage.needs.end(), formula.fields().begin(), formula.fields().end());
  }
  std::ranges::copy_if(wanted, std::back_inserter(stage.needs), [&](const std::string& path) {
    return std::ranges::none_of(part.names, [&](const std::string& name) { return is_wanted(name, {path}); });
  });
  if (part.changes_fields()) stage.make = [part](const task_context&) { return std::make_unique<map>(part); };
  return stage;
}

blueprint configure_map(const component_setup& setup) {
  const options& given = setup.options;
  if (given["keep"] && given["drop"]) given["drop"].fail("give `keep` or `drop`, not both");
  const known_fields known = setup.input_fields();
  map_plan plan;
  read_fields(given, known, plan);
  plan.time = time_reader::from(given);
  if (!given["fields"] && !given["keep"] && !given["drop"] && !plan.time) {
    given.fail("a map needs `fields`, `keep`, `drop` or `time`");
  }

  blueprint made{.structure = structure::stateless, .output = &table::table_type(), .may_block = false};
  if (known || !plan.passes_others) made.fields = plan.output_fields(known.value_or(shape{}));
  if (known) trace_members(given, plan, *known, made.fields.value());
  made.types = output_types(plan, setup.input_types());
  if (plan.time) {
    plan.time_is_computed = std::ranges::any_of(
        plan.names, [&](const std::string& name) { return is_wanted(name, {plan.time->field()}); });
    if (known && !plan.time_is_computed) {
      shape candidates = *known;
      candidates.insert(candidates.end(), plan.names.begin(), plan.names.end());
      plan.time->check_against(candidates);
    }
    // The watermark follows the latest time so far, which only a task that sees every record knows.
    made.structure = structure::sequential;
    made.takes_fragments = true;
    made.event_time = plan.time->rule();
  }
  made.make = [plan](const task_context&) { return std::make_unique<map>(plan); };
  made.for_scan = [plan](const shape& wanted) { return stage_for_scan(plan, wanted); };
  return made;
}

}  // namespace

component_type map_type() {
  std::vector<option_help> help = time_reader::help();
  help.insert(help.begin(), {{"fields", "fields to add or replace, each with its expression"},
                             {"keep", "the only fields to pass on, besides the computed ones"},
                             {"drop", "fields to leave out"}});
  return {"map", "Computes, keeps or drops fields, and can assign event time", std::move(help),
          configure_map};
}

}  // namespace meander
