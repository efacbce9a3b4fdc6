#pragma once

#include <string>
#include <utility>

#include <meander/catalog.hpp>
#include <meander/detail/component_types.hpp>
#include <meander/detail/policy_types.hpp>

namespace meander {

/// What save() and restore() are given: `out << total` and `in >> total`.
using output_archive = boost::archive::binary_oarchive;
using input_archive = boost::archive::binary_iarchive;

/// Adds components written in C++ to a catalog, under the names by which jobs know them. Each kind comes in
/// two forms. Given a class, it makes one object for each task, from the job's options if the class names an
/// `options` struct. Given a callable or an object, it copies that for each task. Throws `job_error` if a
/// name is taken.
class registry {
 public:
  explicit registry(catalog& types) : types_(types) {}

  /// `void read(source_batch<Out>&)`, with `position()` and `restore(position)`.
  template <class Source>
  void source(std::string name) {
    detail::add_source(types_, std::move(name), detail::by_type<Source>{});
  }
  template <class Source>
  void source(std::string name, Source object) {
    detail::add_source(types_, std::move(name), detail::by_copy<Source>{std::move(object)});
  }

  /// `void(const In&, output<Out>&)` or `Out(const In&)`, which a class calls `process`. It keeps no state.
  template <class Function>
  void function(std::string name) {
    detail::add_function(types_, std::move(name), detail::by_type<Function>{});
  }
  template <class Function>
  void function(std::string name, Function process) {
    detail::add_function(types_, std::move(name),
                         detail::by_copy<detail::as_processor<Function>>{{std::move(process)}});
  }

  /// `void(const In&, state<State>&, output<Out>&)`, which a class calls `process`, and optionally
  /// `void on_timer(timer, state<State>&, output<Out>&)`. `key` is a member of In or a function of it.
  template <class Function, class KeyOf>
  void keyed(std::string name, KeyOf key) {
    detail::add_keyed(types_, std::move(name), std::move(key), detail::by_type<Function>{});
  }
  template <class KeyOf, class Function>
  void keyed(std::string name, KeyOf key, Function process) {
    detail::add_keyed(types_, std::move(name), std::move(key),
                      detail::by_copy<detail::as_processor<Function>>{{std::move(process)}});
  }
  template <class KeyOf, class Function, class OnTimer>
  void keyed(std::string name, KeyOf key, Function process, OnTimer on_timer) {
    keyed(std::move(name), std::move(key),
          detail::process_with_timers<Function, OnTimer>{std::move(process), std::move(on_timer)});
  }

  /// One object that sees every record: `process` as for a function, `save`, `restore`, optionally `finish`.
  template <class Component>
  void sequential(std::string name) {
    detail::add_sequential(types_, std::move(name), detail::by_type<Component>{});
  }
  template <class Component>
  void sequential(std::string name, Component object) {
    detail::add_sequential(types_, std::move(name), detail::by_copy<Component>{std::move(object)});
  }

  /// `void(const In&)`, which a class calls `write`; optionally `flush`, `finish`, `save` and `restore`.
  template <class Sink>
  void sink(std::string name) {
    detail::add_sink(types_, std::move(name), detail::by_type<Sink>{});
  }
  template <class Sink>
  void sink(std::string name, Sink write) {
    detail::add_sink(types_, std::move(name), detail::by_copy<detail::as_writer<Sink>>{{std::move(write)}});
  }

  /// A class derived from `meander::policy`, made from its entry under `policies` if it names an `options`
  /// struct.
  template <class Policy>
  void policy(std::string name, std::string summary = "A policy written in C++.") {
    types_.add_policy(detail::describe_policy<Policy>(std::move(name), std::move(summary)));
  }

  /// A component that works on whole batches, as the built-in ones do.
  void add(component_type type) { types_.add(std::move(type)); }
  void add(policy_type type) { types_.add_policy(std::move(type)); }

 private:
  catalog& types_;
};

}  // namespace meander
