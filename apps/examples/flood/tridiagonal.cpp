#include <meander/option_types.hpp>
#include <meander/parallel.hpp>

#include "components.hpp"
#include "elimination.hpp"
#include "partition.hpp"
#include "progress.hpp"

namespace meander::flood {

struct tridiagonal_system {
  std::vector<double> lower;
  std::vector<double> diagonal;
  std::vector<double> upper;
  std::vector<double> rhs;
};
MEANDER_FIELDS(tridiagonal_system, lower, diagonal, upper, rhs)

struct solution {
  std::vector<double> x;
};
MEANDER_FIELDS(solution, x)

struct solver_options {
  /// Each step's solution is the next one's right-hand side.
  std::uint32_t steps = 1;

  void check() const {
    if (steps < 1 || steps > 1'000'000) throw option_error("steps", "expected 1 to 1000000");
  }
};
MEANDER_FIELDS(solver_options, steps)

namespace {

/// Throws `record_error` if the arrays make no system.
std::size_t checked_size(const tridiagonal_system& system) {
  const std::size_t size = system.diagonal.size();
  if (system.lower.size() != size || system.upper.size() != size || system.rhs.size() != size) {
    throw record_error("the arrays must be equally long, but 'lower' has " +
                       std::to_string(system.lower.size()) + " numbers, 'diagonal' " + std::to_string(size) +
                       ", 'upper' " + std::to_string(system.upper.size()) + " and 'rhs' " +
                       std::to_string(system.rhs.size()));
  }
  if (size == 0) throw record_error("the arrays are empty");
  return size;
}

class whole_solver {
 public:
  using options = solver_options;

  explicit whole_solver(const options& chosen) : steps_(chosen.steps) {}

  solution process(const tridiagonal_system& system, context& at) {
    const std::size_t size = checked_size(system);
    const partial_results saved(at);
    auto [done, x] = find_progress(saved, size, steps_).value_or(progress{0, std::vector<double>(size)});
    while (done < steps_) {
      if (at.task().stop.stop_requested()) throw unavailable("the worker is ending");
      engine_.solve({system.lower, system.diagonal, system.upper, done == 0 ? system.rhs : x}, x);
      if (++done < steps_) save_if_due(saved, size, done, 0, x);
    }
    return {std::move(x)};
  }

 private:
  std::uint32_t steps_;
  elimination engine_;
};

/// Round 0 reduces a part's rows, and every later one joins a neighbour's. A round that completes the system
/// solves it, and reduces the rows again if another step follows.
class partitioned_solver {
 public:
  using options = solver_options;

  struct part {
    slice<double> lower;
    slice<double> diagonal;
    slice<double> upper;
    slice<double> rhs;
    std::uint64_t first_row = 0;
    std::uint64_t system_size = 0;
    std::uint32_t steps_done = 0;
    std::uint32_t steps = 0;
    // Only on the worker.
    std::optional<partition> reduced;
    std::vector<double> x;

    void serialize(auto& archive, unsigned /*version*/) {
      archive& lower& diagonal& upper& rhs& first_row& system_size& steps_done& steps;
    }
    system_rows rows() const {
      return {lower.numbers(), diagonal.numbers(), upper.numbers(), x.empty() ? rhs.numbers() : std::span(x),
              first_row,       system_size};
    }
  };

  explicit partitioned_solver(const options& chosen) : steps_(chosen.steps) {}

  scattering<part> scatter(const tridiagonal_system& system, const cutting& cut) const {
    const std::size_t size = checked_size(system);
    const auto resumed =
        std::make_shared<const progress>(find_progress(cut.partials, size, steps_).value_or(progress{}));
    const std::size_t count = parts_for(size, cut.degree);
    const std::size_t steps_left = steps_ - resumed->steps_done;
    scattering<part> made{.rounds = static_cast<std::uint32_t>(
                              count == 1 ? steps_left : 1 + steps_left * exchange_rounds(count))};
    for (std::size_t index = 0; index < count; ++index) {
      const std::size_t first = size * index / count;
      const std::size_t rows = size * (index + 1) / count - first;
      made.parts.push_back({cut.share(system.lower, first, rows), cut.share(system.diagonal, first, rows),
                            cut.share(system.upper, first, rows),
                            resumed->x.empty()
                                ? cut.share(system.rhs, first, rows)
                                : slice<double>(resumed, std::span(resumed->x).subspan(first, rows)),
                            first, size, resumed->steps_done, steps_});
    }
    return made;
  }

  static std::vector<std::uint16_t> stencil(part_place place, std::uint32_t round) {
    if (place.count == 1) return {};
    const auto neighbour = neighbour_of(place.index, place.count, (round - 1) % exchange_rounds(place.count));
    if (!neighbour) return {};
    return {static_cast<std::uint16_t>(*neighbour)};
  }

  edge_equations round(part& own, const exchange<edge_equations>& now) {
    if (now.place.count == 1) {
      // With no one to exchange with, elimination is several times quicker.
      finish_step(own, now.partials, [&](const system_rows& rows) { engine_.solve(rows, own.x); });
      return {};
    }
    if (now.round == 0) return own.reduced.emplace(own.rows()).edges();

    for (const auto& [neighbour, edges] : now.heard) own.reduced->join(edges, neighbour < now.place.index);
    if (now.round % exchange_rounds(now.place.count) != 0) return own.reduced->edges();
    finish_step(own, now.partials, [&](const system_rows&) { own.reduced->solve(own.x); });
    return own.steps_done < own.steps ? own.reduced.emplace(own.rows()).edges() : edge_equations{};
  }

  static std::vector<double> result(part& own) { return std::move(own.x); }

  static solution gather(const tridiagonal_system& system, const std::vector<std::vector<double>>& results) {
    solution made;
    made.x.reserve(system.rhs.size());
    for (const auto& each : results) made.x.insert(made.x.end(), each.begin(), each.end());
    return made;
  }

 private:
  static void finish_step(part& own, const partial_results& saved, const auto& solve) {
    const system_rows rows = own.rows();
    own.x.resize(rows.count());
    solve(rows);
    if (++own.steps_done < own.steps)
      save_if_due(saved, own.system_size, own.steps_done, own.first_row, own.x);
  }

  std::uint32_t steps_;
  elimination engine_;
};

}  // namespace

component_type tridiagonal_type() {
  component_type type = parallel_module(
      "tridiagonal", {farm<whole_solver>("farm"), data_parallel<partitioned_solver>("data_parallel")},
      {.summary = "Replaces the arrays lower, diagonal, upper and rhs of a linear system by its solution x",
       .replaces = field_names<tridiagonal_system>()});
  type.options = {
      {"steps", "how often to solve, with each solution as the next right-hand side; 1 by default"}};
  return type;
}

}  // namespace meander::flood
