#include <algorithm>
#include <numeric>

#include <meander/detail/field_notes.hpp>
#include <meander/expression.hpp>
#include <meander/finite.hpp>
#include <meander/time.hpp>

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
  explicit map(map_plan plan)
      : plan_(std::move(plan)), formulas_(plan_.formulas.begin(), plan_.formulas.end()) {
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
  using table_ptr = std::shared_ptr<const table>;

  void take_rows(const step_input& in, step_output& out) {
    const auto rows = in.rows->to_table();
    const auto mapped = plan_.changes_fields() ? compute(*rows, out) : pass_on(rows, out);
    scanned_dates_ = in.dates;
    if (plan_.time) {
      out.rows = assign_times(*rows, mapped, out);
    } else if (mapped->size() > 0) {
      out.rows = mapped;
    }
  }

  static table_ptr pass_on(table_ptr rows, step_output& out) {
    out.causes.resize(rows->size());
    std::iota(out.causes.begin(), out.causes.end(), 0);
    return rows;
  }

  table_ptr compute(const table& rows, step_output& out) {
    auto mapped = std::make_shared<table>();
    bind_shapes(rows, *mapped);
    out.causes.reserve(rows.size());
    for (cause first = 0; first < rows.size(); first += evaluator::block_rows) {
      const std::size_t count = std::min(evaluator::block_rows, rows.size() - first);
      if (add_block(rows, first, count, *mapped, out)) continue;
      for (cause row = first; row < first + count; ++row) add_row(rows, row, *mapped, out);
    }
    return mapped;
  }

  /// Returns those of the mapped rows that have a time, and rejects the rest.
  records_ptr assign_times(const table& rows, const table_ptr& mapped, step_output& out) {
    time_reader& time = plan_.time.value();
    const auto rejected_before = std::ssize(out.rejected);
    std::vector<std::uint32_t> timed;
    timed.reserve(mapped->size());
    out.times.reserve(mapped->size());
    for (std::uint32_t row = 0; row < mapped->size(); ++row) {
      const cause of = out.causes[row];
      try {
        out.times.push_back(plan_.time_is_computed ? time.read(*mapped, row) : time.read(rows, of));
        out.causes[timed.size()] = of;
        timed.push_back(row);
      } catch (const record_error& error) {
        out.rejected.push_back({of, error.what()});
      }
    }
    out.causes.resize(timed.size());
    std::ranges::inplace_merge(out.rejected, out.rejected.begin() + rejected_before, {},
                               &step_output::rejection::of);
    if (timed.empty()) return nullptr;
    return timed.size() == mapped->size() ? mapped : mapped->select(timed);
  }

  /// Adds all of these rows, a field at a time, or else none. A table with one bad row often has more.
  bool add_block(const table& rows, cause first, std::size_t count, table& mapped, step_output& out) {
    if (layouts_.size() > 1 || !out.rejected.empty()) return false;
    const row_layout& layout = layouts_[0];
    const std::size_t width = layout.sources.size();
    const std::size_t input_width = layout.input->size();
    const value* const input = rows.cells(first).data();
    value* column = mapped.add_rows(output_shapes_[0], count).data();
    for (const auto [computed, index] : layout.sources) {
      if (!computed) {
        for (std::size_t row = 0; row < count; ++row) column[row * width] = input[row * input_width + index];
      } else if (!fill_column(formulas_[index], rows, first, count, column, width, mapped.memory())) {
        mapped.remove_last_rows(count);
        return false;
      }
      ++column;
    }
    out.causes.resize(mapped.size());
    std::iota(out.causes.end() - count, out.causes.end(), first);
    return true;
  }

  /// Sets every `width`th of `column`. Returns false if a row has no result.
  static bool fill_column(evaluator& formula, const table& rows, cause first, std::size_t count,
                          value* column, std::size_t width, arena& memory) {
    if (formula.evaluate_together(rows, first, count, column, width)) return true;
    const std::size_t input_width = rows.fields(first).size();
    const value* const input = rows.cells(first).data();
    try {
      for (std::size_t row = 0; row < count; ++row)
        column[row * width] = formula.evaluate(0, {input + row * input_width, input_width}, memory);
      return true;
    } catch (const record_error&) {
      return false;
    }
  }

  void add_row(const table& rows, cause row, table& mapped, step_output& out) {
    const auto cells = mapped.add_row(output_shapes_[rows.shape_index(row)]);
    try {
      fill(cells, rows, row, mapped.memory());
      out.causes.push_back(row);
    } catch (const record_error& error) {
      mapped.remove_last_row();
      out.rejected.push_back({row, error.what()});
    }
  }

  void bind_shapes(const table& rows, table& mapped) {
    if (!std::ranges::equal(rows.shapes(), layouts_, {}, {}, &row_layout::input)) {
      layouts_.clear();
      for (const shape_ptr& fields : rows.shapes()) layouts_.emplace_back(plan_, fields);
    }
    output_shapes_.clear();
    for (const row_layout& layout : layouts_) output_shapes_.push_back(mapped.add_shape(layout.output));
    for (evaluator& formula : formulas_) {
      formula.bind(rows);
      mapped.borrow(formula.evaluated().literals());
    }
    mapped.borrow_from(rows);
    if (!layouts_.empty()) mapped.reserve(rows.size(), rows.size() * layouts_[0].sources.size());
  }

  void fill(std::span<value> cells, const table& rows, std::size_t row, arena& memory) {
    const std::uint32_t shape_index = rows.shape_index(row);
    const auto input = rows.cells(row);
    auto cell = cells.begin();
    for (const auto& [computed, index] : layouts_[shape_index].sources) {
      *cell++ = computed ? formulas_[index].evaluate_in_turn(rows, row, memory) : input[index];
    }
  }

  map_plan plan_;
  std::vector<evaluator> formulas_;
  std::shared_ptr<time_history> history_;
  date_order scanned_dates_ = date_order::unknown;
  // For each shape of the latest input.
  std::vector<row_layout> layouts_;
  std::vector<std::uint32_t> output_shapes_;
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
