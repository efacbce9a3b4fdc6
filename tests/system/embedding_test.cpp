// The runtime inside another program, and a plug-in built outside the project.

#include <fmt/core.h>

#include <atomic>
#include <random>

#include <meander/meander.hpp>

#include "actors/control/node/local_node.hpp"
#include "apps/forms/job_file.hpp"
#include "storage/base/memory_disk.hpp"
#include "tests/support/outcomes.hpp"
#include "tests/system/program.hpp"

namespace meander {

struct booking {
  std::int64_t key = 0;
  std::int64_t amount = 0;
};
MEANDER_FIELDS(booking, key, amount)

namespace {

/// Booking n has the amount n.
booking nth_booking(std::int64_t n) {
  return {n * n % 31, n};
}

std::string bookings_file(std::int64_t count, bool as_running_sums) {
  std::string text = "key,amount\n";
  std::map<std::int64_t, std::int64_t> sums;
  for (std::int64_t n = 0; n < count; ++n) {
    const booking next = nth_booking(n);
    text += fmt::format("{},{}\n", next.key, as_running_sums ? sums[next.key] += n : n);
  }
  return text;
}

void add_booking(const booking& in, state<std::int64_t>& sum, output<booking>& out) {
  out.emit({in.key, *sum += in.amount});
}

/// A real node on real RocksDB, whose input, output and data folder are on a disk that can lose power.
class power_cut : public testing::TestWithParam<memory_disk::unsynced> {
 protected:
  static constexpr std::int64_t records = 30'000;

  power_cut() {
    add_builtins(types_);
    registry own(types_);
    own.keyed("sum", &booking::key, add_booking);
    own.function("gate", [this](const booking& in, context& at) {
      while (in.amount == records - 1 && !may_end && wait_for(std::chrono::milliseconds(5), at.task().stop)) {
      }
      return in;
    });
    EXPECT_TRUE(machine->make_folders("/work"));
    const auto input = must(machine->open("/work/in.csv", disk::access::write));
    EXPECT_TRUE(input->write(0, bookings_file(records, false)) && input->sync() &&
                machine->sync_folder("/work"));
  }

  submit_receipt boot() {
    node = must(local_node::open({.name = "local", .await_submit = true}, {types_},
                                 {.data_folder = "/data", .files = machine.get()}));
    std::optional<submit_receipt> receipt;
    await("the node takes the job", [&] {
      auto answer = node->submit(parse_job(job_, "job.yaml", "/work"), {submit_mode::rerun});
      if (!answer.failed_as(failure::kind::unavailable)) receipt = must(std::move(answer));
      return receipt.has_value();
    });
    return *receipt;
  }

  job_status job() const {
    job_status seen = must(node->status()).jobs.at(0);
    if (!seen.reason.empty() && (seen.faulty || has_ended(seen.state))) throw std::runtime_error(seen.reason);
    return seen;
  }

  void cut(std::uint64_t seed) {
    auto survivor = machine->after_power_cut(seed, GetParam());
    node.reset();
    machine = std::move(survivor);
  }

  std::string written() const {
    const auto file = machine->open("/work/out.csv", disk::access::read);
    if (!file) return "";
    std::string bytes(must((*file)->size()), '\0');
    bytes.resize(must((*file)->read(0, bytes)));
    return bytes;
  }

  std::atomic<bool> may_end = false;
  std::unique_ptr<memory_disk> machine = std::make_unique<memory_disk>();
  std::unique_ptr<local_node> node;

 private:
  catalog types_;
  std::string job_ = R"(
job: sums
checkpoint_interval: 15ms
components:
  in:   {type: file_source, path: in.csv, rate: 20000}
  held: {type: gate, input: in}
  sums: {type: sum, input: held, tasks: 3}
  out:  {type: file_sink, input: sums, path: out.csv}
)";
};

TEST_P(power_cut, at_any_moment_changes_no_byte) {
  constexpr std::uint64_t cuts = 40;
  const std::string expected = bookings_file(records, true);
  std::mt19937_64 random(1965);
  step_number stable = 0;
  for (std::uint64_t round = 0; round < cuts; ++round) {
    SCOPED_TRACE("cut " + std::to_string(round));
    EXPECT_GE(boot().from_step, stable) << "a step that was reported as stable is lost";
    // Every fourth cut comes while the job restores.
    const std::uint64_t bytes =
        round % 4 == 0 ? 0 : (round * expected.size() + random() % expected.size()) / (cuts + 1);
    await("the output is long enough", [&] {
      stable = job().stable_step;
      return written().size() >= bytes;
    });
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 5'000));
    cut(random());
    const std::string left = written();
    ASSERT_TRUE(same_bytes(left, expected.substr(0, left.size())));
  }
  EXPECT_GT(stable, 0U);

  may_end = true;
  boot();
  await("the job has finished", [&] { return job().state == job_state::finished; });
  cut(random());
  EXPECT_TRUE(same_bytes(written(), expected));
  EXPECT_EQ(boot().what, submit_receipt::outcome::already_finished);
}

INSTANTIATE_TEST_SUITE_P(with_unsynced_bytes, power_cut,
                         testing::Values(memory_disk::unsynced::dropped, memory_disk::unsynced::torn),
                         [](const auto& instance) { return instance.index == 0 ? "dropped" : "torn"; });

/// Has no end until it is given one.
struct endless_bookings {
  void read(source_batch<booking>& out) {
    if (!wait_for(std::chrono::milliseconds(1), out.stop())) return;
    for (int left = 10; left > 0 && next < end; --left) out.emit(nth_booking(next++));
    if (next == end) out.finish();
  }
  std::int64_t position() const { return next; }
  void restore(std::int64_t position) { next = position; }

  std::int64_t end = INT64_MAX;
  std::int64_t next = 0;
};

TEST(own_program, runs_stops_and_resumes_a_job) {
  const workspace here;
  std::atomic<std::int64_t> seen = 0;
  const auto run = [&](std::int64_t end) {
    std::stop_source stop;
    meander::job sums("sums");
    auto totals =
        sums.source("bookings", endless_bookings{end}).keyed("sum", &booking::key, add_booking).tasks(2);
    totals.add("file", "file_sink", {{"path", here / "out.csv"}});
    totals.sink("watch", [&](const booking&) {
      if (++seen == 500) stop.request_stop();
    });
    return sums.run({.data = here / "data", .stop = stop.get_token()});
  };

  const run_summary stopped = run(INT64_MAX);
  EXPECT_FALSE(stopped.finished);
  const auto before = static_cast<std::int64_t>(stopped.components.at(0).records_out);
  EXPECT_TRUE(same_bytes(here.read("out.csv"), bookings_file(before, true)));

  const std::int64_t all = before + 500;
  EXPECT_TRUE(run(all).finished);
  EXPECT_TRUE(run(all).finished);
  EXPECT_TRUE(same_bytes(here.read("out.csv"), bookings_file(all, true)));
  EXPECT_EQ(seen, all) << "after a clean stop nothing is done twice";
}

TEST(own_project, builds_a_plug_in_against_an_installation_which_runs_it) {
  const workspace here;
  here.write("CMakeLists.txt", R"(
cmake_minimum_required(VERSION 3.25)
project(Outside CXX)
find_package(Meander REQUIRED)
meander_add_plugin(squares squares.cpp)
)");
  here.write("squares.cpp", R"(
#include <meander/meander.hpp>

struct number { std::int64_t n; };
MEANDER_FIELDS(number, n)

MEANDER_PLUGIN(registry) {
  registry.function("square", [](const number& in) { return number{in.n * in.n}; });
}
)");
  here.write("job.yaml", R"(
job: squares
plugins: [squares]
components:
  numbers: {type: generate, count: 4, fields: {n: n}}
  squared: {type: square, input: numbers}
  out:     {type: file_sink, input: squared, path: "-", format: csv}
)");
  here.must({"cmake", "--install", build_folder(), "--prefix", here / "prefix"});
  here.must({"cmake", "-B", "build", "-DCMAKE_PREFIX_PATH=" + here / "prefix"});
  here.must({"cmake", "--build", "build"});
  here.must({"install", "-D", "build/squares.so", "prefix/lib/meander/squares.so"});
  EXPECT_EQ(here.must({here / "prefix/bin/meander", "run", "job.yaml"}), "n\n0\n1\n4\n9\n");
}

}  // namespace
}  // namespace meander
