#include "tests/sim/harness/random_job.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "tests/support/json_options.hpp"

namespace meander::test {

// A job lasts about 0.4 s, in steps of 5 to 20 ms.
random_job::random_job(dice& random) : rate_(random.pick(std::array{50, 100, 400})) {
  records_ = rate_ * random.between(30, 50) / 100;
}

random_job random_job::repeatable(dice& random) {
  random_job job(random);
  for (std::int64_t source = random.one_in(2) ? 1 : random.between(2, 3); source > 0; --source) {
    // Time runs forward with jitter, some of it beyond max_delay.
    const std::string fields =
        fmt::format(R"("k": "n * {} % 19", "v": "(n * {} + 3) % 101", "t": "n * 9 + n * n % 7 * 6")",
                    random.between(1, 18), random.between(1, 100));
    const std::int64_t share = source == 1 ? 1 : random.between(1, 3);
    const char* const type = (job.records_ + source) % 3 == 0 ? "generate_unscanned" : "generate";
    job.components_.push_back(
        {fmt::format("s{}", source),
         fmt::format(
             R"("type": "{}", "count": {}, "rate": {}, "fields": {{{}}}, "time": "t", "max_delay": "{}ms")",
             type, job.records_ / share, job.rate_ / random.between(1, share), fields,
             random.between(0, 20))});
  }
  for (std::int64_t left = random.between(2, 4); left > 0; --left) {
    job.add_inner(random);
    if (random.one_in(8)) job.add_loop(random);
    if (random.one_in(16)) job.add_spool();
  }
  job.add_sinks(random);
  return job;
}

random_job random_job::live(dice& random) {
  random_job job(random);
  std::string inputs;
  const auto add_source = [&](const std::string& name, const std::string& settings) {
    job.components_.push_back(
        {name, fmt::format(R"({}, "rate": {})", settings, job.rate_), false, false, true});
    inputs += fmt::format(R"({}"{}")", inputs.empty() ? "" : ", ", name);
  };
  const auto add_generated = [&] {
    add_source("g", fmt::format(R"("type": "generate", "count": {}, "fields": {{"k": "n % 9", "v": "n", )"
                                R"("from": "'g'", "sequence": "n", "chain": "0"}})",
                                job.records_));
  };
  const std::uint64_t generated = random.below(4);
  if (generated == 0) add_generated();
  job.senders_ = random.one_in(2) ? std::vector<std::string>{"a"} : std::vector<std::string>{"a", "b"};
  for (const std::string& name : job.senders_) add_source(name, fmt::format(R"("type": "live_{}")", name));
  if (generated == 1) add_generated();
  if (random.one_in(2)) {
    job.components_.push_back({"rekey",
                               fmt::format(R"("type": "rekey", "repeatable": false, "input": [{}])", inputs),
                               true, false, true});
    inputs = R"("rekey")";
  }
  job.shuffles_ = random.one_in(3);
  if (job.shuffles_) {
    job.components_.push_back({"shuffle",
                               fmt::format(R"("type": "shuffle", "ordered": false, "input": [{}])", inputs),
                               true, false, true});
    inputs = R"("shuffle")";
  }
  job.components_.push_back({"tally", fmt::format(R"("type": "tally", "input": [{}])", inputs), true});
  job.add_sinks(random);
  return job;
}

void random_job::add_inner(dice& random) {
  const std::string name = fmt::format("c{}", components_.size());
  // Mostly the newest, which makes the graph deep.
  const std::size_t first = random.one_in(4) ? random.below(components_.size()) : components_.size() - 1;
  const std::size_t second = random.one_in(2) ? random.below(components_.size()) : first;
  components_[first].consumed = components_[second].consumed = true;
  const std::string inputs =
      first == second ? fmt::format(R"("{}")", components_[first].name)
                      : fmt::format(R"(["{}", "{}"])", components_[first].name, components_[second].name);
  component made{.name = name, .parallel = true};
  const std::string summed = R"x("type": "aggregate", "key": "k", "compute": {"v": "sum(v % 100)"})x";
  // Both put out much at once, and so in many fragments. Two in one job would take too long.
  if (random.one_in(first == second ? 5 : 2) && !std::exchange(multiplies_, true)) {
    const std::string join =
        fmt::format(R"("type": "join", "key": "k", "within": "{}ms", "kind": "{}", "fields": ["v"])",
                    random.between(0, 150), random.one_in(2) ? "inner" : "left");
    made.settings = first != second ? join : summed + R"(, "window": {"size": "120ms", "every": "20ms"})";
    made.settings += R"(, "input": )" + inputs;
    return components_.push_back(std::move(made));
  }
  switch (random.below(12)) {
    case 0:
      made.settings = R"("type": "filter", "where": "v % 3 <> 1")";
      break;
    case 1:
    case 2:
      made.settings = R"("type": "fan_out")";
      break;
    case 3:
    case 4:
      made.settings = R"("type": "chain")";
      break;
    case 5:
      made.settings = R"("type": "timers")";
      break;
    case 6: {
      constexpr std::array windows{R"({"size": "40ms"})", R"({"size": "60ms", "every": "20ms"})",
                                   R"({"gap": "30ms"})"};
      made.settings = fmt::format(R"({}, "window": {})", summed, random.pick(windows));
      if (random.one_in(2)) {
        made.settings +=
            fmt::format(R"(, "on_late": {{"dead_letter": {}}})", new_output(random, name + "-late"));
      }
      break;
    }
    case 7:
      made.settings = random.one_in(2) ? summed : R"("type": "number")";
      made.parallel = made.settings == summed;
      break;
    case 8:
    case 9:
      if (multiplies_) {
        // Like `stir` it logs its results, but it is quick enough for so many records.
        made.settings = R"("type": "picky", "on_error": "skip", "repeatable": false)";
        break;
      }
      made.settings = fmt::format(R"("type": "stir", "on_error": "skip", "operation": "{}"{})",
                                  random.one_in(2) ? "first" : "second",
                                  random.one_in(3) ? R"(, "repeatable": true)" : "");
      break;
    case 10:
      // After some components a source can scan for these times, and after others they go through a spool.
      made.settings = R"("type": "map", "fields": {"t": "v % 200"}, "time": "t", "time_format": "%Q")";
      made.parallel = false;
      break;
    default:
      made.settings =
          fmt::format(R"("type": "picky", "on_error": {{"dead_letter": {}}})", new_output(random, name));
  }
  made.has_files = made.settings.find("dead_letter") != std::string::npos;
  made.settings += R"(, "input": )" + inputs;
  components_.push_back(std::move(made));
}

/// Records go round while their value, halved each time, is not small.
void random_job::add_loop(dice& random) {
  const std::string head = fmt::format("h{}", components_.size());
  components_.back().consumed = true;
  const std::string inputs = fmt::format(R"("input": ["{}", "{}_back"])", components_.back().name, head);
  const char* type =
      random.one_in(2) ? R"("type": "shrink")" : R"("type": "map", "fields": {"v": "v % 64 / 2"})";
  components_.push_back(
      {head + "_back",
       fmt::format(R"("type": "filter", "where": "v % 3 <> 1 AND v > 2", "input": "{}")", head), true, false,
       true});
  components_.push_back({head, fmt::format("{}, {}", type, inputs), true});
}

/// No source can scan past a component that is not repeatable.
void random_job::add_spool() {
  for (
      const char* settings :
      {R"("type": "picky", "on_error": "skip", "repeatable": false)",
       R"("type": "map", "fields": {"t": "v % 200"}, "time": "t", "time_format": "%Q")",
       R"x("type": "aggregate", "key": "k", "compute": {"v": "sum(v % 100)"}, "window": {"size": "9ms"})x"}) {
    components_.back().consumed = true;
    components_.push_back({fmt::format("c{}", components_.size()),
                           fmt::format(R"({}, "input": "{}")", settings, components_.back().name)});
  }
}

void random_job::add_sinks(dice& random) {
  for (std::size_t index = 0, count = components_.size(); index < count; ++index) {
    if (components_[index].consumed) continue;
    const std::string input = components_[index].name;
    const std::string settings = fmt::format(R"("type": "file_sink", "input": "{}", "path": {})", input,
                                             new_output(random, input + "-out"));
    components_.push_back({input + "_out", settings, false, true});
  }
}

std::string random_job::new_output(dice& random, const std::string& name) {
  const bool shared = random.one_in(2);
  outputs_.push_back(fmt::format("/{}/{}.jsonl", shared ? "shared" : "own", name));
  return fmt::format(R"("{}", "shared": {})", outputs_.back(), shared);
}

job_description random_job::plainest() const {
  return describe(R"("replicas": 1)", std::vector<std::string>(components_.size()));
}

job_description random_job::laid_out(dice& random, std::size_t nodes, std::size_t replicas) const {
  std::vector<std::string> layouts;
  for (const component& each : components_) {
    std::string layout;
    if (each.parallel)
      layout += fmt::format(R"(, "tasks": {})", random.one_in(12) ? 7 : random.between(1, 3));
    if (each.has_files) {
      layout += R"(, "node": "n1")";
    } else if (random.one_in(3)) {
      layout += fmt::format(R"(, "node": "n{}")", random.below(nodes) + 1);
    }
    layouts.push_back(layout);
  }
  return describe(
      fmt::format(R"("replicas": {}, "recovery": "{}", "checkpoint_interval": "{}ms")", replicas,
                  random.one_in(3) ? "regenerate" : "log", random.pick(std::array{40, 100, 100, 250})),
      layouts);
}

std::string random_job::text() const {
  std::string all;
  for (const component& each : components_) all += fmt::format("  {}: {}\n", each.name, each.settings);
  return all;
}

job_description random_job::describe(const std::string& settings,
                                     const std::vector<std::string>& layouts) const {
  std::string members;
  for (std::size_t index = 0; index < components_.size(); ++index) {
    members += fmt::format(R"({}"{}": {{{}{}}})", index == 0 ? "" : ", ", components_[index].name,
                           components_[index].settings, layouts[index]);
  }
  return {options_of(
              fmt::format(R"({{"job": "job", "audit": true, {}, "components": {{{}}}}})", settings, members)),
          "/"};
}

}  // namespace meander::test
