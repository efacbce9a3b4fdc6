#include <gtest/gtest.h>

#include <meander/meander.hpp>

#include "tests/support/messages.hpp"
#include "tests/support/operation_driver.hpp"

namespace meander::test {
namespace {

using namespace std::chrono_literals;

struct entry {
  std::int64_t key = 0;
  std::int64_t n = 0;
};
MEANDER_FIELDS(entry, key, n)

using strings = std::vector<std::string>;
using numbers = std::vector<std::int64_t>;
using causes = std::vector<cause>;
using count = state<std::int64_t, std::int64_t>;

records_ptr entries(std::vector<entry> rows) {
  return std::make_shared<typed_records<entry>>(std::move(rows));
}

template <class T = std::int64_t>
std::vector<T> values(const records_ptr& rows) {
  const typed_view<T> view(rows.get());
  return {view.rows().begin(), view.rows().end()};
}

strings reasons(const step_output& out) {
  strings all;
  for (const auto& rejection : out.rejected)
    all.push_back(std::to_string(rejection.of) + " " + rejection.reason);
  return all;
}

struct components : testing::Test {
  blueprint plan(std::string_view settings = "{}", std::vector<stream_facts> inputs = {{}}) {
    return configure(*types.find("it"), settings, std::move(inputs));
  }
  std::string refusal(std::string_view settings, std::vector<stream_facts> inputs = {{}}) {
    return error_of<job_error>([&] { plan(settings, std::move(inputs)); });
  }

  catalog types;
  registry add{types};
};

TEST_F(components, an_exception_rejects_one_record_and_drops_what_it_emitted) {
  add.function("it", [](const entry& in, output<std::int64_t>& out) {
    out.emit(in.n);
    if (in.n == 1) throw std::runtime_error("one");
    if (in.n == 2) throw 2;
    if (in.n == 8) throw unavailable("later");
    if (in.n == 9) throw fatal_error("never");
    out.emit(-in.n);
  });
  operation_driver task(plan());
  const auto out = task.process(R"({"key":0,"n":3}
      {"key":0,"n":1}
      {"key":0}
      {"key":0,"n":2}
      {"key":0,"n":4})");
  EXPECT_EQ(values(out.rows), (numbers{3, -3, 4, -4}));
  EXPECT_EQ(out.causes, (causes{0, 0, 4, 4}));
  EXPECT_EQ(reasons(out),
            (strings{"1 one", "2 field 'n' is missing", "3 an exception that is not a std::exception"}));
  EXPECT_THROW(task.process({.rows = entries({{0, 8}})}), unavailable);
  EXPECT_THROW(task.process({.rows = entries({{0, 9}})}), fatal_error);
}

TEST_F(components, the_context_does_not_depend_on_where_steps_begin) {
  add.function("it", [](const entry& /*in*/, context& at) {
    if (at.is_late()) at.report_late();
    return std::to_string(at.record_id()) + " " + std::to_string(at.time()) + " " +
           std::to_string(at.random()());
  });
  operation_driver at_once(plan());
  operation_driver in_two(plan());
  const auto both = values<std::string>(at_once.process({.rows = entries({{}, {}}), .times = {5, 6}}).rows);
  in_two.process({.rows = entries({{}}), .times = {5}, .watermark = 7});
  const auto second = in_two.process({.rows = entries({{}}), .times = {6}});

  EXPECT_EQ(values<std::string>(second.rows), strings{both[1]});
  EXPECT_EQ(both[1].substr(0, 4), "2 6 ");
  EXPECT_NE(both[0].substr(4), both[1].substr(4));
  EXPECT_EQ(second.late, causes{0});
}

struct tuned {
  struct window {
    std::chrono::seconds size = 5s;
  };
  struct options {
    std::uint8_t level = 1;
    strings tags;
    window inner;
    std::optional<output_path> log;

    void check() const {
      if (level == 13) throw option_error("level", "is unlucky");
    }
  };

  tuned(const options& chosen, const task_context& task)
      : summary(task.component + " " + std::to_string(chosen.level) + " " +
                std::to_string(chosen.tags.size()) + " " + std::to_string(chosen.inner.size.count())) {}
  std::string process(const entry& /*in*/) const { return summary; }

  std::string summary;
};
MEANDER_FIELDS(tuned::window, size)
MEANDER_FIELDS(tuned::options, level, tags, inner, log)

TEST_F(components, options_are_filled_and_checked_before_the_job_runs) {
  add.function<tuned>("it");
  const auto summary = [&](std::string_view settings) {
    return values<std::string>(operation_driver(plan(settings)).process({.rows = entries({{}})}).rows).at(0);
  };
  EXPECT_EQ(summary("{}"), "it 1 0 5");
  EXPECT_EQ(summary(R"({"level": 2, "tags": ["a", "b"], "inner": {"size": "1m"}})"), "it 2 2 60");
  EXPECT_EQ(plan(R"({"log": "a.txt"})").writes, strings{"/job/a.txt"});
  EXPECT_EQ(plan().fields, strings{"value"});
  EXPECT_EQ(types.find("it")->options.at(3).name, "log");

  EXPECT_EQ(refusal(R"({"level": 13})"), "option 'level': is unlucky");
  EXPECT_EQ(refusal(R"({"level": 256})"), "option 'level': expected a number from 0 to 255, not '256'");
  EXPECT_TRUE(
      refusal(R"({"inner": {"size": "5ms"}})").starts_with("option 'inner.size': the duration is finer"));
  EXPECT_TRUE(refusal(R"({"inner": {"sise": "5s"}})").starts_with("unknown option 'sise'"));
  EXPECT_TRUE(refusal("{}", {{.fields = strings{"keys", "n"}}}).starts_with("needs the field 'key'"));
}

TEST_F(components, keyed_state_survives_a_restart_until_it_is_cleared) {
  const auto key_of = [](const entry& in) {
    if (in.key < 0) throw record_error("no key");
    return std::tuple(std::string_view("site"), in.key);
  };
  add.keyed("it", key_of, [](const entry& in, state<std::int64_t>& sum, output<std::int64_t>& out) {
    if (in.n == 0) sum.clear();
    out.emit(*sum += in.n);
  });
  operation_driver task(plan());
  task.process({.rows = entries({{1, 5}, {2, 7}})});
  task.save();
  task.process({.rows = entries({{1, 100}})});
  task.restart();

  const auto rows = entries({{1, 1}, {-1, 1}, {2, 0}, {2, 3}});
  const auto out = task.process({.rows = rows});
  EXPECT_EQ(values(out.rows), (numbers{6, 0, 3}));
  EXPECT_EQ(reasons(out), strings{"1 no key"});
  EXPECT_EQ(task.plan().state_layout, "long by (text;int64;)");

  std::vector<key_group> typed(4, 99);
  std::vector<key_group> converted(4, 99);
  task.plan().partition(*rows, typed);
  task.plan().partition(*rows->to_table(), converted);
  EXPECT_EQ(typed, converted);
  EXPECT_EQ(typed[1], 0);
  EXPECT_TRUE(task.saved().chains.contains(typed[0]) && task.saved().chains.contains(typed[2]));
}

/// Sets a timer for n, on the clock if the key is 100 or more. A timer renews itself `key % 100` later.
struct renewing {
  static void set(count& slot, timestamp time) {
    slot.key() >= 100 ? slot.set_clock_timer(time) : slot.set_timer(time);
  }

  static void process(const entry& in, count& slot, output<std::string>& /*out*/) { set(slot, in.n); }
  static void on_timer(timer fired, count& slot, output<std::string>& out) {
    out.emit(std::to_string(slot.key()) + "@" + std::to_string(fired.time) + (fired.ending ? "!" : ""));
    set(slot, fired.time + slot.key() % 100);
  }
};

TEST_F(components, timers_fire_in_order_and_cannot_outlive_the_input) {
  add.keyed<renewing>("it", &entry::key);
  operation_driver task(plan());
  const auto rows = entries({{3, 4}, {2, 4}, {2, 4}, {0, 5}, {150, 40}});
  const auto first = task.process({.rows = rows, .watermark = 7, .clock = 40});
  EXPECT_EQ(values<std::string>(first.rows), (strings{"150@40", "2@4", "3@4", "2@6", "3@7"}));
  EXPECT_EQ(first.causes, (causes{5, 6, 7, 9, 10}));
  EXPECT_EQ(reasons(first), strings{"8 the timer for 5 set one for 5, which is not later"});

  task.save();
  task.restart();
  EXPECT_EQ(task.task().next_clock_timer(), 90);
  EXPECT_EQ(values<std::string>(task.finish().rows), (strings{"150@90!", "2@8!", "3@10!"}));
  EXPECT_EQ(task.task().next_clock_timer(), end_of_time);
}

struct total {
  void process(const entry& in, output<std::int64_t>& /*out*/) { sum += in.n; }
  void finish(output<std::int64_t>& out) const { out.emit(sum); }
  void save(output_archive& out) const { out << sum; }
  void restore(input_archive& in) { in >> sum; }

  std::int64_t sum = 0;
};

TEST_F(components, a_sequential_component_saves_restores_and_finishes) {
  add.sequential<total>("it");
  operation_driver task(plan());
  task.process({.rows = entries({{0, 1}, {0, 2}})});
  task.save();
  task.restart();
  const auto out = task.process({.rows = entries({{0, 4}}), .watermark = end_of_time});
  EXPECT_EQ(values(out.rows), numbers{7});
  EXPECT_EQ(out.causes, causes{1});
  EXPECT_THROW(task.task().restore(0, task.saved().chains[0][0] + "x"), fatal_error);
}

struct diary {
  void start() const { *calls += "start "; }
  void write(const entry& in) const { *calls += std::to_string(in.n) + " "; }
  void flush() const { *calls += "flush "; }
  void finish() const { *calls += "finish "; }
  void save(output_archive& /*out*/) const { *calls += "save "; }
  void restore(input_archive& /*in*/, unsigned version) const {
    *calls += "restore" + std::to_string(version) + " ";
  }

  std::string* calls;
};

TEST_F(components, a_sink_is_called_in_order) {
  std::string calls;
  add.sink("it", diary{&calls});
  operation_driver task(plan());
  task.save();
  task.process({.rows = entries({{0, 1}, {0, 2}})});
  task.save();
  task.process(test_step{});
  task.save();
  task.restart();
  task.finish();
  EXPECT_EQ(calls, "start save 1 2 flush save save restore0 start flush finish ");
  EXPECT_EQ(task.plan().output, nullptr);
}

TEST_F(components, a_generator_goes_on_from_its_position) {
  add.source("it", generator(5, [](std::int64_t n) { return n == 3 ? throw record_error("three") : n; }));
  EXPECT_TRUE(plan().repeatable);
  const auto source = plan().make_source({});
  source_output first;
  source->read(2, first);
  EXPECT_EQ(values(first.rows), (numbers{0, 1}));
  EXPECT_FALSE(first.finished);

  const auto successor = plan().make_source({});
  successor->restore(source->position());
  source_output rest;
  successor->read(10, rest);
  EXPECT_EQ(values(rest.rows), (numbers{2, 4}));
  EXPECT_EQ(rest.places, (std::vector<std::uint64_t>{3, 5}));
  EXPECT_EQ(rest.rejected.at(0).place, 4U);
  EXPECT_TRUE(rest.finished);
}

struct pairs {
  static constexpr event_time_rule event_time{.max_delay = 5ms};

  void read(source_batch<std::int64_t>& out) {
    for (int i = 0; i < 2; ++i) out.emit(i, next++);
  }
  std::int64_t position() const { return next; }
  void restore(std::int64_t position) { next = position; }
  void durable(std::int64_t position) const { *acknowledged = position; }

  std::int64_t* acknowledged;
  std::int64_t next = 10;
};

TEST_F(components, a_live_source_has_times_and_learns_what_is_durable) {
  std::int64_t acknowledged = 0;
  add.source("it", pairs{&acknowledged});
  EXPECT_FALSE(plan().repeatable);
  EXPECT_EQ(plan().event_time.value().max_delay.count(), 5);
  const auto source = plan().make_source({});
  source_output out;
  source->read(2, out);
  EXPECT_EQ(out.times, (numbers{10, 11}));
  source->durable(source->position());
  EXPECT_EQ(acknowledged, 12);
  EXPECT_THROW(source->read(1, out), fatal_error);
}

std::string spell(const options& tree) {
  if (tree.type() == options::kind::scalar) return tree.text();
  const bool is_map = tree.type() == options::kind::map;
  std::string text;
  for (const options& part : is_map ? tree.entries() : tree.items()) {
    text += (text.empty() ? "" : " ") + (is_map ? part.name() + ":" : "") + spell(part);
  }
  return "(" + text + ")";
}

TEST(job, describes_itself_as_a_job_file_would) {
  std::int64_t acknowledged = 0;
  std::string calls;
  job made("sum");
  made.set({"checkpoint_interval", 2s});
  const auto file =
      made.add("file", "file_source", {{"path", "a.csv"}, {"types", {{"n", "int"}}}, {"rate", 0.5}});
  const auto totals = file.sequential("total", total{}).dead_letter("bad.jsonl");
  totals.merge(made.source("pairs", pairs{&acknowledged}))
      .add("map", "map", {{"keep", strings{"a", "b"}}})
      .tasks(2);
  file.sink("out", diary{&calls}).on_error("skip");
  file.keyed("timers", &entry::key, renewing{});

  EXPECT_EQ(
      spell(made.description()),
      "(job:sum checkpoint_interval:2000ms components:("
      "file:(type:file_source path:a.csv types:(n:int) rate:0.5) "
      "total:(type:program.total input:(file) on_error:(dead_letter:bad.jsonl)) pairs:(type:program.pairs) "
      "map:(type:map input:(total pairs) keep:(a b) tasks:2) out:(type:program.out input:(file) "
      "on_error:skip) "
      "timers:(type:program.timers input:(file))))");
  EXPECT_EQ(made.own_types().names(),
            (strings{"program.out", "program.pairs", "program.timers", "program.total"}));
  EXPECT_THROW(file.add("map", "discard"), job_error);
}

TEST_F(components, a_rejected_record_asks_for_nothing) {
  add.function("it", [](const entry& in, context& at) {
    at.ask(change::split("", 2), std::to_string(in.n));
    if (in.n != 1) at.ask({change::merge("", 1), change::set("up", "rate", "5")}, "both");
    if (in.n == 2) throw record_error("two");
    return in.n;
  });
  const auto out = operation_driver(plan()).process({.rows = entries({{0, 1}, {0, 2}, {0, 2}, {0, 3}})});
  strings asked;
  for (const control_event& event : out.events)
    asked.push_back(event.reason + " " + std::to_string(event.changes.size()));
  EXPECT_EQ(asked, (strings{"1 1", "3 1", "both 2"}));
}

struct counts_by {
  struct options {
    std::int64_t stride = 1;
  };

  explicit counts_by(const options& chosen) : stride(chosen.stride) {}
  std::int64_t process(const entry& /*in*/) { return total += stride; }
  void save(output_archive& out) const { out << total; }
  void restore(input_archive& in) { in >> total; }

  std::int64_t stride;
  std::int64_t total = 0;
};
MEANDER_FIELDS(counts_by::options, stride)

TEST_F(components, sequential_state_is_carried_over_even_just_after_a_checkpoint) {
  add.sequential<counts_by>("it");
  operation_driver task(plan());
  task.process({.rows = entries({{}, {}})});
  task.save();
  task.set(plan(R"({"stride": 10})"));
  EXPECT_EQ(values(task.process({.rows = entries({{}})}).rows), numbers{12});
}

}  // namespace
}  // namespace meander::test
