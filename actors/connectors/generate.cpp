#include <algorithm>
#include <charconv>
#include <numeric>
#include <utility>

#include <meander/expression.hpp>
#include <meander/finite.hpp>
#include <meander/source.hpp>
#include <meander/time.hpp>

#include "actors/connectors/connector_types.hpp"
#include "actors/connectors/declared_types.hpp"
#include "actors/connectors/timed_source.hpp"

namespace meander {
namespace {

/// A record's place is n + 1, and places stay below 2^48.
constexpr std::int64_t max_count = (std::int64_t{1} << 48) - 1;
constexpr std::size_t batch_bytes = std::size_t{1} << 20;

struct generate_plan {
  std::int64_t count = max_count;
  shape_ptr fields;
  /// One for each field.
  std::vector<expression> formulas;
  std::optional<time_reader> time;
  declared_types types;
};

class generate final : public source_operation {
 public:
  explicit generate(generate_plan plan)
      : plan_(std::move(plan)), formulas_(plan_.formulas.begin(), plan_.formulas.end()) {}

  void restore(std::string_view position) override {
    const auto [end, error] = std::from_chars(position.begin(), position.end(), next_);
    if (error != std::errc{} || end != position.end() || next_ < 0) {
      throw fatal_error("the saved position is not one of a `generate` source");
    }
  }

  std::string position() const override { return std::to_string(next_); }

  void read(std::size_t limit, source_output& out) override {
    const auto left = static_cast<std::size_t>(std::max<std::int64_t>(plan_.count - next_, 0));
    const std::size_t most_rows = std::max<std::size_t>(batch_bytes / (formulas_.size() * sizeof(value)), 1);
    const std::size_t wanted = std::min({limit, left, most_rows});

    const auto rows = std::make_shared<table>();
    rows->add_shape(plan_.fields);
    rows->reserve(wanted, wanted * formulas_.size());
    for (const expression& formula : plan_.formulas) rows->borrow(formula.literals());
    out.places.reserve(wanted);
    if (plan_.time) out.times.reserve(wanted);
    const std::int64_t end = next_ + static_cast<std::int64_t>(wanted);
    const arena& memory = rows->memory();
    while (next_ < end && memory.bytes() < batch_bytes) {
      count_on(std::min(static_cast<std::size_t>(end - next_), evaluator::block_rows));
      if (add_block(*rows, out)) continue;
      for (std::size_t row = 0; row < numbers_.size() && memory.bytes() < batch_bytes; ++row)
        add_row(row, *rows, out);
    }

    if (rows->size() > 0) out.rows = rows;
    out.finished = next_ >= plan_.count;
  }

 private:
  void count_on(std::size_t count) {
    if (count != numbers_.size()) {
      numbers_.remove_last_rows(numbers_.size());
      number_cells_ = numbers_.add_rows(numbers_.add_shape(only_n_), count);
    }
    std::int64_t n = next_;
    for (value& cell : number_cells_) cell = value::integer(n++);
    for (evaluator& formula : formulas_) formula.bind(numbers_);
  }

  /// Adds a row for each of the numbers, or else none.
  bool add_block(table& rows, source_output& out) {
    if (!plan_.types.by_field().empty() || !std::ranges::all_of(formulas_, &evaluator::tries_together))
      return false;
    const std::size_t first = rows.size();
    const std::size_t count = numbers_.size();
    value* column = rows.add_rows(0, count).data();
    const auto fills_column = [&](evaluator& formula) {
      return formula.evaluate_together(numbers_, 0, count, column++, formulas_.size());
    };
    if (!std::ranges::all_of(formulas_, fills_column) || !read_times(rows, first, out.times)) {
      rows.remove_last_rows(count);
      return false;
    }
    out.places.resize(first + count);
    std::iota(out.places.begin() + first, out.places.end(), next_ + 1);
    next_ += count;
    return true;
  }

  /// Adds the time of each row from `first`, or else none.
  bool read_times(const table& rows, std::size_t first, std::vector<timestamp>& times) {
    if (!plan_.time) return true;
    try {
      for (std::size_t row = first; row < rows.size(); ++row) times.push_back(plan_.time->read(rows, row));
      return true;
    } catch (const record_error&) {
      times.resize(first);
      return false;
    }
  }

  void add_row(std::size_t row, table& rows, source_output& out) {
    const std::int64_t n = next_++;
    const auto place = static_cast<std::uint64_t>(next_);
    const auto cells = rows.add_row(0);
    arena& memory = rows.memory();
    try {
      for (std::size_t cell = 0; cell < cells.size(); ++cell) {
        const value computed = formulas_[cell].evaluate_in_turn(numbers_, row, memory);
        cells[cell] = plan_.types.convert((*plan_.fields)[cell], computed, memory);
      }
      if (plan_.time) out.times.push_back(plan_.time->read(rows, rows.size() - 1));
      out.places.push_back(place);
    } catch (const record_error& error) {
      rows.remove_last_row();
      out.rejected.push_back({place, error.what(), "{\"n\":" + std::to_string(n) + "}"});
    }
  }

  generate_plan plan_;
  std::vector<evaluator> formulas_;
  const shape_ptr only_n_ = std::make_shared<const shape>(shape{"n"});
  /// The next block of values of n. It is small so that it stays in the cache.
  table numbers_;
  std::span<value> number_cells_;
  std::int64_t next_ = 0;
};

/// The plan without the fields that a scan has no use for.
generate_plan plan_for_scan(const generate_plan& whole, const scan_request& request) {
  generate_plan plan = whole;
  if (request.time) plan.time = request.time;
  const shape wanted = plan.time ? shape{plan.time->field()} : request.fields;
  plan.formulas.clear();
  shape fields;
  for (std::size_t field = 0; field < whole.fields->size(); ++field) {
    if (!is_wanted((*whole.fields)[field], wanted)) continue;
    fields.push_back((*whole.fields)[field]);
    plan.formulas.push_back(whole.formulas[field]);
  }
  if (fields.empty()) return with_time(whole, plan.time);
  plan.fields = std::make_shared<const shape>(std::move(fields));
  return plan;
}

blueprint configure_generate(const component_setup& setup) {
  generate_plan plan;
  if (const auto count = setup.options["count"]) plan.count = count.integer_between(0, max_count);
  shape fields;
  for (const options& field : setup.options["fields"].entries()) {
    fields.push_back(field.name());
    plan.formulas.push_back(expression::from_option(field, shape{"n"}));
  }
  if (fields.empty()) {
    fields.emplace_back("n");
    plan.formulas.push_back(expression::parse("n"));
  }
  plan.fields = std::make_shared<const shape>(fields);
  plan.time = time_reader::from(setup.options);
  if (plan.time) plan.time->check_against(fields);
  plan.types = declared_types::from(setup.options);
  for (const options& entry : setup.options["types"].entries()) {
    if (!find_field(fields, entry.name()))
      entry.fail("there is no such field; " + suggest(entry.name(), fields));
  }
  field_types types = plan.types.for_plan();
  for (std::size_t index = 0; index < fields.size(); ++index)
    types.try_emplace(fields[index], plan.formulas[index].type({{"n", data_type::integer}}));

  return {.structure = structure::source,
          .output = &table::table_type(),
          .fields = fields,
          .event_time = plan.time ? std::optional(plan.time->rule()) : std::nullopt,
          .make_source = [plan](const task_context&) { return std::make_unique<generate>(plan); },
          .repeatable = true,
          .finite = std::cmp_less_equal(plan.count, most_generated_finite_records),
          .make_skimmer =
              [plan](const task_context&, const scan_request& request) {
                return std::make_unique<generate>(plan_for_scan(plan, request));
              },
          .describe_place = [](std::uint64_t place) { return "n = " + std::to_string(place - 1); },
          .state_layout = "generate",
          .may_block = false,
          .types = types};
}

}  // namespace

component_type generate_type() {
  std::vector<option_help> help = time_reader::help();
  help.insert(help.begin(),
              {{"count", "how many records; endless without"},
               {"fields", "each field's expression over n = 0, 1, 2, ...; without, the field n"},
               declared_types::help()});
  return {"generate", "Makes records from a counter", std::move(help), configure_generate};
}

}  // namespace meander
