#include <algorithm>
#include <charconv>
#include <utility>

#include <meander/detail/column_evaluator.hpp>
#include <meander/finite.hpp>
#include <meander/source.hpp>
#include <meander/time.hpp>

#include "actors/connectors/connector_types.hpp"
#include "actors/connectors/declared_types.hpp"
#include "actors/engine/operators/column_times.hpp"
#include "actors/engine/operators/projection.hpp"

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
  /// An integer is its own time, since there is neither a format nor a history.
  bool counts_milliseconds = false;
  declared_types types;
};

class generate final : public source_operation {
 public:
  explicit generate(generate_plan plan)
      : plan_(std::move(plan)), formulas_(plan_.formulas.begin(), plan_.formulas.end()) {
    for (evaluator& formula : formulas_) formula.bind({&only_n_, 1});
  }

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

    if (wanted > 0) compute(wanted, out);
    if (plan_.time && out.rows) assign_times(out);
    out.finished = next_ >= plan_.count;
  }

 private:
  static source_output::rejection rejection_at(std::uint64_t place, const record_error& error) {
    return {place, error.what(), "{\"n\":" + std::to_string(place - 1) + "}"};
  }

  /// The columns that can be computed whole, with their text in `lent`.
  ///
  /// A batch ends early once its text is large. A replay must end at the same row, whichever release made the
  /// log, and that row depends on the order in which an arena was filled. So text is made by column only if
  /// it is too little to end the batch in any order. An arena wastes at most half, and its last block.
  std::vector<std::optional<detail::column>> whole_columns(std::size_t count, detail::lenders& lent) const {
    const detail::column_batch numbers(only_n_, {detail::column::counting(next_, count)}, count, {});
    std::vector<std::optional<detail::column>> whole(formulas_.size());
    std::vector<std::size_t> with_text;
    std::size_t room = batch_bytes / 16 * 7;
    for (std::size_t field = 0; field < whole.size(); ++field) {
      if (plan_.types.by_field().contains((*plan_.fields)[field])) continue;
      const auto memory = std::make_shared<arena>();
      whole[field] = detail::evaluate_within(plan_.formulas[field], numbers, *memory, room);
      if (!whole[field] || memory->bytes() == 0) continue;
      room -= memory->bytes();
      with_text.push_back(field);
      lent.arenas.push_back(memory);
    }
    if (std::ranges::all_of(whole, [](const auto& each) { return each.has_value(); })) return whole;
    for (const std::size_t field : with_text) whole[field].reset();
    lent = {};
    return whole;
  }

  void compute(std::size_t count, source_output& out) {
    const auto first_place = static_cast<std::uint64_t>(next_) + 1;
    detail::lenders lent;
    projection made(plan_.fields, whole_columns(count, lent), count);
    for (const expression& formula : plan_.formulas) lent.arenas.push_back(formula.literals());
    arena& memory = made.memory();
    std::vector<value> cells(formulas_.size());
    std::size_t row = made.open_fields().empty() ? count : 0;
    for (; row < count && memory.bytes() < batch_bytes; ++row) {
      const value n = value::integer(next_ + static_cast<std::int64_t>(row));
      try {
        for (const std::size_t field : made.open_fields()) {
          cells[field] = plan_.types.convert((*plan_.fields)[field],
                                             formulas_[field].evaluate(0, {&n, 1}, memory), memory);
        }
        made.add_row(row, cells);
      } catch (const record_error& error) {
        out.rejected.push_back(rejection_at(first_place + row, error));
      }
    }
    next_ += static_cast<std::int64_t>(row);

    std::vector<cause> kept;
    out.rows = std::move(made).finish(std::move(lent), kept);
    out.places.resize(out.rows ? out.rows->size() : 0);
    std::uint64_t place = first_place;
#pragma GCC unroll 8
    for (std::uint64_t& each : out.places) each = place++;
    for (std::size_t index = 0; index < kept.size(); ++index) out.places[index] = first_place + kept[index];
  }

  /// Leaves the rows that have a time, and rejects the rest.
  void assign_times(source_output& out) {
    const detail::column_batch& rows = *detail::column_batch::of(*out.rows);
    column_times times(plan_.time.value(), rows.fields());
    if (plan_.counts_milliseconds && copy_times(rows, times, out.times)) return;
    std::vector<std::uint32_t> timed;
    for (std::uint32_t row = 0; row < rows.size(); ++row) {
      try {
        out.times.push_back(times.read([&](std::size_t field) { return rows.columns()[field][row]; }));
        out.places[timed.size()] = out.places[row];
        timed.push_back(row);
      } catch (const record_error& error) {
        out.rejected.push_back(rejection_at(out.places[row], error));
      }
    }
    if (timed.size() == rows.size()) return;
    out.places.resize(timed.size());
    std::ranges::sort(out.rejected, {}, &source_output::rejection::place);
    out.rows = timed.empty() ? nullptr : rows.select(timed);
  }

  /// If the least and the greatest integer are times, so are all.
  bool copy_times(const detail::column_batch& rows, column_times& times,
                  std::vector<timestamp>& copied) const {
    const detail::column integers = detail::column_named(rows, plan_.time.value().field()).dense();
    if (!integers.is_all(detail::column::kind::integer)) return false;
    const std::span all(integers.data<std::int64_t>(), integers.size());
    const auto are_times = [&](std::int64_t least, std::int64_t most) {
      try {
        for (const std::int64_t bound : {least, most})
          times.read([bound](std::size_t /*field*/) { return value::integer(bound); });
      } catch (const record_error&) {
        return false;
      }
      return true;
    };
    if (!are_times(integers.least(), integers.most()) &&
        !are_times(std::ranges::min(all), std::ranges::max(all)))
      return false;
    copied.assign(all.begin(), all.end());
    return true;
  }

  generate_plan plan_;
  std::vector<evaluator> formulas_;
  const shape_ptr only_n_ = std::make_shared<const shape>(shape{"n"});
  std::int64_t next_ = 0;
};

/// The plan without the fields that a scan has no use for.
generate_plan plan_for_scan(const generate_plan& whole, const scan_request& request) {
  generate_plan plan = whole;
  if (request.time) {
    plan.time = request.time;
    plan.counts_milliseconds = false;
  }
  const shape wanted = plan.time ? shape{plan.time->field()} : request.fields;
  plan.formulas.clear();
  shape fields;
  for (std::size_t field = 0; field < whole.fields->size(); ++field) {
    if (!is_wanted((*whole.fields)[field], wanted)) continue;
    fields.push_back((*whole.fields)[field]);
    plan.formulas.push_back(whole.formulas[field]);
  }
  if (fields.empty()) {
    plan.formulas = whole.formulas;
  } else {
    plan.fields = std::make_shared<const shape>(std::move(fields));
  }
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
  plan.counts_milliseconds = !setup.options["time_format"];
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
          .types = types,
          .takes_any_limit = true};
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
