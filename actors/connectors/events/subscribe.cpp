// The source's position is a cursor, so the job's own log says where to go on after a failure.

#include <algorithm>

#include <meander/event_bus.hpp>
#include <meander/expression.hpp>
#include <meander/json.hpp>
#include <meander/time.hpp>

#include "actors/connectors/connector_types.hpp"
#include "actors/connectors/declared_types.hpp"
#include "actors/connectors/formats/row_builder.hpp"
#include "actors/connectors/saved_bytes.hpp"
#include "actors/connectors/timed_source.hpp"

namespace meander {
namespace {

struct subscribe_plan {
  std::string where;
  std::string from;
  std::uint64_t count = UINT64_MAX;
  std::optional<time_reader> time;
  declared_types types;
};

struct subscribe_position {
  static constexpr std::uint64_t version = 1;

  std::string cursor;
  /// Events and gaps so far: the last one's place.
  std::uint64_t taken = 0;

  void serialize(auto& archive) { archive(cursor, taken); }
};

class subscribe_source final : public source_operation {
 public:
  subscribe_source(subscribe_plan plan, const task_context& task)
      : plan_(std::move(plan)), task_(task), at_{plan_.from} {}

  void restore(std::string_view position) override {
    if (!position.empty()) at_ = from_saved_bytes<subscribe_position>(position);
  }

  void start() override {
    subscriber_ = task_.events->subscribe(plan_.where, {.from = at_.cursor, .stop = task_.stop});
    at_.cursor = subscriber_->cursor();
  }

  std::string position() const override { return to_saved_bytes(at_); }

  void read(std::size_t limit, source_output& out) override {
    const std::uint64_t left = plan_.count - std::min(plan_.count, at_.taken);
    const delivery& news = subscriber_->take(std::chrono::seconds(1), std::min<std::uint64_t>(limit, left));
    for (const missed_events& gap : news.missed) out.rejected.push_back({++at_.taken, gap.text(), ""});
    row_builder builder(hints_);
    for (const std::string_view event : news.events) add_row(builder, event, out);
    if (builder.rows()->size() > 0 || is_time_to_log()) out.rows = builder.rows();
    at_.cursor = subscriber_->cursor();
    out.finished = at_.taken >= plan_.count;
  }

 private:
  /// While nothing matches, the cursor still has to be logged now and then. Otherwise it would fall behind
  /// the retention, and a recovery would report events as missed. Each time ends the source's idleness.
  bool is_time_to_log() {
    const auto idle_after = plan_.time ? plan_.time->rule().idle_after : std::nullopt;
    const auto interval = std::max<std::chrono::milliseconds>(
        std::chrono::seconds(5), 10 * idle_after.value_or(std::chrono::seconds(0)));
    const auto now = std::chrono::steady_clock::now();
    if (now - logged_at_ < interval) return false;
    logged_at_ = now;
    return true;
  }

  void add_row(row_builder& builder, std::string_view event, source_output& out) {
    table& rows = *builder.rows();
    const std::size_t row = rows.size();
    ++at_.taken;
    try {
      builder.add_parsed(
          plan_.types.convert(parse_json(event, rows.memory(), plan_.types.decimal_fields()), rows.memory()));
      if (plan_.time) out.times.push_back(plan_.time->read(rows, row));
      out.places.push_back(at_.taken);
    } catch (const record_error& error) {
      if (rows.size() > row) rows.remove_last_row();
      out.rejected.push_back({at_.taken, error.what(), std::string(event)});
    }
  }

  subscribe_plan plan_;
  const task_context& task_;
  subscribe_position at_;
  std::chrono::steady_clock::time_point logged_at_;
  input_hints hints_;
  std::unique_ptr<event_subscriber> subscriber_;
};

blueprint configure_subscribe(const component_setup& setup) {
  subscribe_plan plan{.time = time_reader::from(setup.options), .types = declared_types::from(setup.options)};
  if (const options where = setup.options["where"]) {
    plan.where = where.text();
    try {
      check_selector(plan.where);
    } catch (const expression_error& mistake) {
      where.fail(mistake.what());
    }
  }
  if (const options from = setup.options["from"]; from && from.one_of({"now", "beginning"}) == 1)
    plan.from = "0";
  if (const options count = setup.options["count"])
    plan.count = static_cast<std::uint64_t>(count.integer_between(1, INT64_MAX));
  blueprint design{.structure = structure::source,
                   .output = &table::table_type(),
                   .describe_place = [](std::uint64_t place) { return "event " + std::to_string(place); },
                   .state_layout = "subscribe",
                   .types = plan.types.for_plan()};
  set_timed_source(design, plan.time, look_ahead::impossible,
                   [plan](const auto& time, const task_context& task) {
                     if (task.events == nullptr)
                       throw fatal_error("there are no brokers here to subscribe to");
                     return std::make_unique<subscribe_source>(with_time(plan, time), task);
                   });
  return design;
}

}  // namespace

component_type subscribe_type() {
  std::vector<option_help> help = time_reader::help();
  help.insert(help.begin(), declared_types::help());
  help.insert(help.begin(), {{"where", "the selector; without it, every event"},
                             {"from", "where a new job starts: now (the default) or beginning"},
                             {"count", "ends after this many events; without it, never"}});
  return {"subscribe", "Takes the published events that match a selector", std::move(help),
          configure_subscribe};
}

}  // namespace meander
