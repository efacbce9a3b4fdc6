#include <meander/testing/test_component.hpp>

#include <algorithm>

#include <meander/json.hpp>

#include "actors/engine/plan/node_files.hpp"
#include "actors/simulation/kit/segment_chains.hpp"
#include "actors/simulation/kit/test_files.hpp"
#include "storage/base/memory_disk.hpp"

namespace meander {
namespace {

void append_as_json(std::vector<std::string>& lines, const records& batch) {
  const auto rows = batch.to_table();
  for (std::size_t row = 0; row < rows->size(); ++row) append_json(lines.emplace_back(), *rows, row);
}

}  // namespace

struct test_component::parts {
  struct progress {
    timestamp watermark = no_time;
    timestamp clock = 0;
    std::uint64_t records = 0;
    bool source_finished = false;
  };

  /// Not done on construction, so that the test can write input files first.
  void start() {
    if (task || reader) return;
    if (plan.structure == structure::source) {
      auto made = plan.make_source(context);
      if (position) made->restore(*position);
      made->start();
      reader = std::move(made);
      return;
    }
    auto made = plan.make(context);
    saved.restore_into(*made);
    made->start();
    // The runtime, too, saves a new component before its first record.
    if (!std::exchange(has_started, true)) made->save(saved);
    task = std::move(made);
  }

  void step(step_input in) {
    if (plan.structure == structure::source) throw job_error("a source has no input; call read()");
    if (now.watermark == end_of_time) throw job_error("the component's input has ended");
    start();
    in.previous_watermark = now.watermark;
    in.watermark = now.watermark = std::max(now.watermark, in.watermark);
    in.clock = now.clock = std::max(now.clock, in.clock);
    step_output out;
    task->process(in, out);
    if (out.rows) emitted.push_back(out.rows);
    for (auto& each : out.rejected) rejected.push_back(std::move(each.reason));
    if (!out.late.empty()) append_as_json(late, *in.rows->select(out.late));
  }

  memory_disk storage;
  node_files files{storage, {.roots = {"/"}}};
  task_context context{.job = "test", .files = &files};
  blueprint plan;
  std::unique_ptr<operation> task;
  std::unique_ptr<source_operation> reader;
  bool has_started = false;
  progress now;

  segment_chains saved;
  std::optional<std::string> position;
  progress when_saved;

  std::vector<records_ptr> emitted;
  std::vector<std::string> rejected;
  std::vector<std::string> late;
};

test_component::test_component(catalog types, const std::string& type,
                               std::initializer_list<setting> settings)
    : parts_(std::make_unique<parts>()) {
  if (types.find(type) == nullptr && types.find("file_source") == nullptr) add_builtins(types);
  const component_type* found = types.find(type);
  if (found == nullptr) throw job_error("unknown type '" + type + "'; " + suggest(type, types.names()));

  options chosen = options::map();
  for (const setting& each : settings) chosen.set(each.name, each.content);
  std::vector<std::string> declared;
  for (const option_help& each : found->options) declared.push_back(each.name);
  chosen.belonging_to("component '" + type + "'").allow_only(declared);

  (void)parts_->storage.make_folders(test_folder);
  parts_->context.component = type;
  parts_->plan = found->configure({type, chosen, {stream_facts{.timed = true}}, test_folder});
}

test_component::test_component(test_component&&) noexcept = default;
test_component& test_component::operator=(test_component&&) noexcept = default;
test_component::~test_component() = default;

void test_component::feed_record(records_ptr record, timestamp time) {
  const std::uint64_t origin = ++parts_->now.records;
  const std::size_t timed = time == no_time ? 0 : 1;
  parts_->step({.rows = std::move(record),
                .times = {&time, timed},
                .row_watermarks = {&no_time, timed},
                .origins = {&origin, 1}});
}

void test_component::feed_json(std::string_view object, timestamp time) {
  auto row = std::make_shared<table>();
  const value parsed = parse_json(object, row->memory());
  if (parsed.type() != value::kind::object) throw record_error("a record must be a JSON object");
  shape fields;
  for (const member& each : parsed.as_object()) fields.emplace_back(each.name);
  const auto cells = row->add_row(row->add_shape(std::make_shared<const shape>(std::move(fields))));
  std::ranges::transform(parsed.as_object(), cells.begin(), &member::content);
  feed_record(std::move(row), time);
}

void test_component::advance_watermark(timestamp to) {
  parts_->step({.watermark = to});
}

void test_component::advance_clock(timestamp to) {
  parts_->step({.clock = to});
}

void test_component::end_input() {
  advance_watermark(end_of_time);
}

bool test_component::read(std::size_t limit) {
  if (parts_->plan.structure != structure::source) throw job_error("only a source can read; call feed()");
  if (parts_->now.source_finished) return false;
  parts_->start();
  source_output out;
  parts_->reader->read(limit, out);
  if (out.rows) parts_->emitted.push_back(out.rows);
  for (auto& each : out.rejected) parts_->rejected.push_back(std::move(each.reason));
  parts_->now.source_finished = out.finished;
  return !out.finished;
}

std::vector<records_ptr> test_component::take_batches() {
  return std::exchange(parts_->emitted, {});
}

std::vector<std::string> test_component::take_json() {
  std::vector<std::string> lines;
  for (const records_ptr& batch : take_batches()) append_as_json(lines, *batch);
  return lines;
}

std::vector<std::string> test_component::take_rejected() {
  return std::exchange(parts_->rejected, {});
}

std::vector<std::string> test_component::take_late() {
  return std::exchange(parts_->late, {});
}

void test_component::checkpoint() {
  parts_->start();
  if (parts_->reader) {
    parts_->position = parts_->reader->position();
    parts_->reader->durable(*parts_->position);
  } else {
    parts_->task->save(parts_->saved);
  }
  parts_->when_saved = parts_->now;
}

void test_component::crash() {
  parts_->task.reset();
  parts_->reader.reset();
  parts_->now = parts_->when_saved;
  parts_->start();
}

void test_component::write_file(const std::string& path, std::string_view bytes) {
  write_test_file(parts_->storage, path, bytes);
}

std::string test_component::read_file(const std::string& path) {
  auto bytes = read_test_file(parts_->storage, path);
  if (!bytes) throw fatal_error(bytes.error().message);
  return std::move(*bytes);
}

}  // namespace meander
