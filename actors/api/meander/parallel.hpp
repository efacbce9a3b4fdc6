#pragma once

// Components with several operations, between which a running job can switch:
//
//   types.add(meander::parallel_module("solve", {meander::farm("farm", solve_whole),
//                                                meander::data_parallel("parts", solver{})}));
//
// A farm gives whole records to its workers. A data-parallel operation cuts each record into parts, one to a
// worker, which exchange data over several rounds. Its class has these members, which may be const or static:
//
//   scattering<Part> scatter(const In&, const cutting&);            // on the head
//   std::vector<std::uint16_t> stencil(part_place, std::uint32_t round);
//   Halo round(Part&, const exchange<Halo>&);                       // on a worker, once for each round
//   Result result(Part&);                                           // on that worker, after the last
//   Out gather(const In&, std::vector<Result>);                     // on the head
//
// Part, Halo and Result are default-constructible and known to Boost.Serialization. For workers with
// different roles Part is a std::variant, with a round() and a result() for each alternative. `stencil`,
// `round` and `result` run on another object than `scatter`, so all that they need must be in the part.

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <meander/detail/data_parallel_operation.hpp>
#include <meander/registry.hpp>

namespace meander {
namespace detail {

template <class Maker, class Solver = typename Maker::component>
operation_type data_parallel_type(std::string name, Maker maker) {
  using shape = solver_shape<typename signature<decltype(&Solver::gather)>::type>;
  static_assert(shape::valid, "meander: gather is Out(const In&, std::vector<Result>)");
  return typed_operation(std::move(name), true, [&](catalog& types) {
    add_type<shape>(
        types, "operation", structure::stateless, std::move(maker),
        [](blueprint& plan, const auto& make) { make_with<typed_solver<Solver, shape>>(plan, make); });
  });
}

}  // namespace detail

/// Takes what registry::function() takes.
template <class Function>
operation_type farm(const std::string& name, Function process) {
  return detail::typed_operation(
      name, false, [&](catalog& types) { registry(types).function("operation", std::move(process)); });
}
template <class Function>
operation_type farm(const std::string& name) {
  return detail::typed_operation(name, false,
                                 [](catalog& types) { registry(types).function<Function>("operation"); });
}

template <class Solver>
operation_type data_parallel(std::string name, Solver solver) {
  return detail::data_parallel_type(std::move(name), detail::by_copy<Solver>{std::move(solver)});
}
template <class Solver>
operation_type data_parallel(std::string name) {
  return detail::data_parallel_type(std::move(name), detail::by_type<Solver>{});
}

}  // namespace meander
