#pragma once

// Turns a user's class into a component_type. Each add_* function checks the signatures first, and goes no
// further if they are wrong, so that the compiler prints one error.

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <meander/catalog.hpp>
#include <meander/detail/keyed_operation.hpp>
#include <meander/detail/operations.hpp>
#include <meander/detail/read_options.hpp>

namespace meander::detail {

template <class Component>
struct options_of : std::type_identity<no_options> {};
template <class Component>
requires requires {
  typename Component::options;
}
struct options_of<Component> : std::type_identity<typename Component::options> {};

/// Makes each task's object from the job's options.
template <class Component>
struct by_type {
  using component = Component;
  using options = typename options_of<Component>::type;
  static constexpr bool takes_options = !std::is_same_v<options, no_options>;
  static constexpr bool takes_task =
      takes_options ? std::is_constructible_v<Component, const options&, const task_context&>
                    : std::is_constructible_v<Component, const task_context&>;
  static constexpr bool valid =
      takes_options
          ? has_fields<options> && (takes_task || std::is_constructible_v<Component, const options&>)
          : takes_task || std::is_default_constructible_v<Component>;

  Component make([[maybe_unused]] const options& chosen, [[maybe_unused]] const task_context& task) const {
    if constexpr (takes_options && takes_task) {
      return Component(chosen, task);
    } else if constexpr (takes_options) {
      return Component(chosen);
    } else if constexpr (takes_task) {
      return Component(task);
    } else {
      return Component();
    }
  }
};

/// Gives each task a copy of one object.
template <class Component>
struct by_copy {
  using component = Component;
  using options = no_options;
  static constexpr bool valid = std::is_copy_constructible_v<Component>;

  Component make(const options& /*chosen*/, const task_context& /*task*/) const { return prototype; }

  Component prototype;
};

/// Throws `job_error` if an input is known to lack one of the fields.
void require_fields(const component_setup& setup, const std::vector<std::string>& required);

template <class In>
std::vector<std::string> required_fields() {
  std::vector<std::string> names;
  const In sample{};
  for_each_field(sample, [&]<class T>(std::string_view name, const T&) {
    if (!is_optional<T>) names.emplace_back(name);
  });
  return names;
}

/// What all kinds share. `complete(plan, make)` adds the rest; `make(task)` returns the user's object.
template <class Shape, class Maker, class Complete>
void add_type(catalog& types, std::string name, structure kind, Maker maker, Complete complete) {
  using in = typename Shape::in;
  using out = typename Shape::out;
  using component = typename Maker::component;
  constexpr bool carries_records =
      (std::is_void_v<in> || is_record<in>)&&(std::is_void_v<out> || is_record<out>);
  static_assert(
      carries_records,
      "meander: a record needs MEANDER_FIELDS(type, members...) with all of its members, each a bool, a "
      "number, a std::string, a struct with MEANDER_FIELDS, or an optional or vector of these");
  static_assert(Maker::valid,
                "meander: an object given to the registry must be copyable; a class needs a constructor from "
                "([const options&,] [const meander::task_context&]), and its options need MEANDER_FIELDS");
  constexpr bool prepares_rightly = std::is_void_v<in> ? !has_prepare<component> : prepare_fits<component>;
  static_assert(prepares_rightly,
                "meander: prepare is void(const meander::change&), and a source cannot have it");
  if constexpr (carries_records && Maker::valid && prepares_rightly) {
    auto configure = [kind, complete, shared = std::make_shared<const Maker>(std::move(maker))](
                         const component_setup& setup) {
      blueprint plan;
      plan.structure = kind;
      plan.takes_fragments = true;
      const auto chosen = std::make_shared<typename Maker::options>();
      option_reader(setup, plan).read_fields(setup.options, *chosen);
      if constexpr (!std::is_void_v<in>) require_fields(setup, required_fields<in>());
      if constexpr (!std::is_void_v<out>) {
        plan.output = &typed_records<out>::typed();
        plan.fields = field_names<out>();
      }
      if constexpr (std::is_void_v<in>) {
        plan.repeatable = declared_repeatable<component>;
        plan.takes_any_limit = requires {
          requires component::takes_any_limit;
        };
        if constexpr (requires { requires component::finite; }) plan.finite = plan.repeatable;
        if constexpr (requires { shared->prototype.is_finite(); })
          plan.finite = plan.repeatable && shared->prototype.is_finite();
        if constexpr (requires { plan.event_time = component::event_time; })
          plan.event_time = component::event_time;
      }
      if constexpr (requires { component::adjust(*chosen, plan); }) component::adjust(*chosen, plan);
      complete(plan, [shared, chosen](const task_context& task) { return shared->make(*chosen, task); });
      return plan;
    };
    types.add({std::move(name), "A component written in C++.", describe_options<typename Maker::options>(),
               std::move(configure)});
  }
}

/// Sets blueprint::make to build an `Operation` from the task and the arguments.
template <class Operation>
void make_with(blueprint& plan, const auto&... arguments) {
  plan.make = [arguments...](const task_context& task) -> std::unique_ptr<operation> {
    return std::make_unique<Operation>(task, arguments...);
  };
}

template <class Maker, class C = typename Maker::component>
void add_source(catalog& types, std::string name, Maker maker) {
  constexpr bool fits = source_component<C>;
  static_assert(
      fits,
      "meander: a source has void read(meander::source_batch<Out>&); Position position() const and void "
      "restore(const Position&), which a repeatable one must have; and optionally void start() and void "
      "durable(const Position&)");
  if constexpr (fits) {
    add_type<source_of<C>>(
        types, std::move(name), structure::source, std::move(maker), [](blueprint& plan, const auto& make) {
          plan.make_source = [make, timed = plan.event_time.has_value()](
                                 const task_context& task) -> std::unique_ptr<source_operation> {
            return std::make_unique<typed_source<C, typename source_of<C>::out>>(task, make, timed);
          };
        });
  }
}

template <class Maker, class C = typename Maker::component>
void add_function(catalog& types, std::string name, Maker maker) {
  constexpr bool fits = function_component<C>;
  static_assert(fits,
                "meander: a function is void(const In&, meander::output<Out>&) or Out(const In&), with "
                "meander::context& as an optional last parameter and no auto parameters");
  if constexpr (fits) {
    using shape = function_of<C>;
    add_type<shape>(types, std::move(name), structure::stateless, std::move(maker),
                    [](blueprint& plan, const auto& make) {
                      make_with<function_operation<C, typename shape::in, typename shape::out>>(plan, make);
                    });
  }
}

template <class C, class KeyOf>
constexpr bool check_keyed() {
  using shape = keyed_of<C>;
  if constexpr (!keyed_component<C>) {
    static_assert(
        sizeof(C) == 0,
        "meander: a keyed function is void(const In&, meander::state<State>&, meander::output<Out>&), with "
        "meander::context& as an optional last parameter; State is default-constructible and movable");
    return false;
  } else if constexpr (!key_function<KeyOf, typename shape::in>) {
    static_assert(
        sizeof(C) == 0,
        "meander: a key is a member of In or a callable Key(const In&), where Key is an integer, a string or "
        "a std::tuple of these");
    return false;
  } else {
    using key = key_type<KeyOf, typename shape::in>;
    constexpr bool same_key =
        std::is_void_v<typename shape::key_type> || std::is_same_v<typename shape::key_type, key>;
    constexpr bool timer_fits =
        !has_on_timer<C> || accepts<call_on_timer, C, const timer, state<typename shape::state_type, key>,
                                    output<typename shape::out>>;
    static_assert(same_key, "meander: the Key of meander::state<State, Key> must be the type of the key");
    static_assert(
        !same_key || timer_fits,
        "meander: a timer callback is void(meander::timer, meander::state<State>&, meander::output<Out>&), "
        "with the keyed function's State and Out, and meander::context& as an optional last parameter");
    return same_key && timer_fits;
  }
}

template <class KeyOf, class Maker, class C = typename Maker::component>
void add_keyed(catalog& types, std::string name, KeyOf key_of, Maker maker) {
  if constexpr (check_keyed<C, KeyOf>()) {
    using shape = keyed_of<C>;
    using in = typename shape::in;
    add_type<shape>(types, std::move(name), structure::keyed, std::move(maker),
                    [key_of](blueprint& plan, const auto& make) {
                      make_with<keyed_operation<C, KeyOf>>(plan, make, key_of);
                      plan.inherits_state = true;
                      plan.partition = [key_of](const records& rows, std::span<key_group> groups) {
                        partition_by<in>(key_of, rows, groups);
                      };
                      plan.name_keys = [key_of](const records& rows) {
                        return name_keys_by<in>(key_of, rows);
                      };
                      plan.state_layout += type_name(typeid(typename shape::state_type)) + " by " +
                                           key_traits<key_type<KeyOf, in>>::name();
                    });
  }
}

template <class Shape, class Maker, class C = typename Maker::component>
void add_single_task(catalog& types, std::string name, Maker maker) {
  add_type<Shape>(types, std::move(name), structure::sequential, std::move(maker),
                  [](blueprint& plan, const auto& make) {
                    make_with<sequential_operation<C, typename Shape::in, typename Shape::out>>(plan, make);
                    if constexpr (saves_and_restores<C>) plan.state_layout += type_name(typeid(C));
                  });
}

template <class Maker, class C = typename Maker::component>
void add_sequential(catalog& types, std::string name, Maker maker) {
  constexpr bool fits = sequential_component<C>;
  static_assert(fits,
                "meander: a sequential component has void process(const In&, meander::output<Out>&), void "
                "save(meander::output_archive&), void restore(meander::input_archive&), and optionally void "
                "start() and "
                "void finish(meander::output<Out>&)");
  if constexpr (fits) add_single_task<function_of<C>>(types, std::move(name), std::move(maker));
}

template <class Maker, class C = typename Maker::component>
void add_sink(catalog& types, std::string name, Maker maker) {
  constexpr bool fits = sink_component<C>;
  static_assert(fits,
                "meander: a sink is a callable void(const In&), or has void write(const In&) and optionally "
                "void start(), "
                "void flush(), void finish(), and both void save(meander::output_archive&) and void "
                "restore(meander::input_archive&)");
  if constexpr (fits) add_single_task<sink_of<C>>(types, std::move(name), std::move(maker));
}

}  // namespace meander::detail
