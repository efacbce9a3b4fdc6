// The sources, workers and checking sinks of the cases in parallel_modules.py.

#include <algorithm>
#include <cmath>

#include <meander/meander.hpp>
#include <meander/parallel.hpp>
#include <meander/spend.hpp>

namespace meander::bench {

struct count_option {
  std::int64_t count = 0;
};
MEANDER_FIELDS(count_option, count)

struct tasks {
  using options = count_option;
  static constexpr bool repeatable = true;

  explicit tasks(const options& chosen) : count(chosen.count) {}
  void read(source_batch<std::int64_t>& out) {
    for (; next < count && !out.full(); ++next) out.emit(next);
    if (next == count) out.finish();
  }
  std::int64_t position() const { return next; }
  void restore(std::int64_t position) { next = position; }

  std::int64_t count;
  std::int64_t next = 0;
};

struct successor {
  struct options {
    std::chrono::microseconds spend{0};
  };

  explicit successor(const options& chosen) : work(chosen.spend) {}
  std::int64_t process(const std::int64_t& task) const {
    if (work.count() > 0) spend(work);
    return task + 1;
  }

  std::chrono::microseconds work;
};
MEANDER_FIELDS(successor::options, spend)

/// Fails the job unless it gets 1, 2, 3 and so on.
struct in_sequence {
  void write(const std::int64_t& result) {
    if (result != ++last)
      throw fatal_error("result " + std::to_string(last) + " is " + std::to_string(result));
  }
  void save(output_archive& out) const { out << last; }
  void restore(input_archive& in) { in >> last; }

  std::int64_t last = 0;
};

struct numbered_system {
  std::int64_t id = 0;
  std::vector<double> lower;
  std::vector<double> diagonal;
  std::vector<double> upper;
  std::vector<double> rhs;
};
MEANDER_FIELDS(numbered_system, id, lower, diagonal, upper, rhs)

/// Endless systems of `count` rows that each sum to 1, so that every unknown is the id after any number of
/// steps.
struct systems {
  using options = count_option;
  static constexpr bool repeatable = true;

  explicit systems(const options& chosen) : rows(chosen.count) {}
  void read(source_batch<numbered_system>& out) {
    const auto filled = [this](double number) { return std::vector<double>(rows, number); };
    ++last;
    numbered_system made{last, filled(-1), filled(3), filled(-1), filled(static_cast<double>(last))};
    made.diagonal.front() = made.diagonal.back() = 2;
    out.emit(std::move(made));
  }
  std::int64_t position() const { return last; }
  void restore(std::int64_t position) { last = position; }

  std::size_t rows;
  std::int64_t last = 0;
};

struct numbered_solution {
  std::int64_t id = 0;
  std::vector<double> x;
};
MEANDER_FIELDS(numbered_solution, id, x)

struct solved_in_sequence : in_sequence {
  void write(const numbered_solution& result) {
    in_sequence::write(result.id);
    const auto is_right = [&](double x) { return std::abs(x / static_cast<double>(result.id) - 1) < 1e-12; };
    if (result.x.empty() || !std::ranges::all_of(result.x, is_right))
      throw fatal_error("solution " + std::to_string(result.id) + " is wrong");
  }
};

}  // namespace meander::bench

MEANDER_PLUGIN(registry) {
  using namespace meander::bench;
  registry.source<tasks>("tasks");
  // As a module it has a worker apart from its head even with one task.
  registry.add(meander::parallel_module("successor", {meander::farm<successor>("farm")}));
  registry.sink<in_sequence>("in_sequence");
  registry.source<systems>("systems");
  registry.sink<solved_in_sequence>("solved_in_sequence");
}
