#pragma once

// Reads the record and state types off a component's callbacks. Nothing here fails to compile: a shape that
// does not match is not `valid`, and the registry then says what it expected, once.

#include <functional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

#include <meander/context.hpp>
#include <meander/detail/archives.hpp>
#include <meander/detail/keys.hpp>
#include <meander/output.hpp>
#include <meander/source.hpp>
#include <meander/state.hpp>

namespace meander::detail {

/// The plain function type of a function, a function object or a member; void if it is generic or overloaded.
template <class F>
struct signature : std::type_identity<void> {};
template <class Result, class... Parameters, bool Nothrow>
struct signature<Result(Parameters...) noexcept(Nothrow)> : std::type_identity<Result(Parameters...)> {};
template <class Result, class... Parameters, bool Nothrow>
struct signature<Result(Parameters...) const noexcept(Nothrow)> : std::type_identity<Result(Parameters...)> {
};
template <class F>
struct signature<F*> : signature<F> {};
template <class F, class Owner>
struct signature<F Owner::*> : signature<F> {};
template <class F>
requires requires {
  &F::operator();
}
struct signature<F> : signature<decltype(&F::operator())> {};

// Plain callables, dressed as the classes that the operations expect.
template <class F>
struct process_with {
  F process;
};
template <class F, class OnTimer>
struct process_with_timers {
  F process;
  OnTimer on_timer;
};
template <class F>
struct write_with {
  F write;
};

template <class C>
concept has_process = requires {
  &C::process;
};
template <class C>
concept has_write = requires {
  &C::write;
};
template <class C>
concept has_read = requires {
  &C::read;
};
template <class C>
concept has_on_timer = requires {
  &C::on_timer;
};
template <class C>
concept has_start = requires {
  &C::start;
};
template <class C>
concept has_prepare = requires {
  &C::prepare;
};
template <class C>
concept has_flush = requires {
  &C::flush;
};
template <class C>
concept has_finish = requires {
  &C::finish;
};
template <class C>
concept has_save = requires {
  &C::save;
};
template <class C>
concept has_restore = requires {
  &C::restore;
};
template <class C>
concept has_position = requires {
  &C::position;
};
template <class C>
concept has_durable = requires {
  &C::durable;
};

template <class F>
using as_processor = std::conditional_t<has_process<F>, F, process_with<F>>;
template <class F>
using as_writer = std::conditional_t<has_write<F>, F, write_with<F>>;

template <class Parameter>
concept read_only = std::is_same_v < Parameter,
        const std::remove_cvref_t<Parameter>
& > || std::is_object_v<Parameter>;
template <class... Rest>
concept context_or_nothing = sizeof...(Rest) <= 1 && (std::is_convertible_v<context&, Rest> && ...);

struct no_shape {
  static constexpr bool valid = false;
  using in = void;
  using out = void;
};

template <class In, class Out>
struct shape_of {
  static constexpr bool valid = true;
  using in = std::remove_cvref_t<In>;
  using out = std::remove_cvref_t<Out>;
};

template <class Signature>
struct function_shape : no_shape {};
template <read_only In, class Out, class... Rest>
requires context_or_nothing<Rest...>
struct function_shape<void(In, output<Out>&, Rest...)> : shape_of<In, Out> {
  static constexpr bool returns = false;
};
template <read_only In, class Out, class... Rest>
requires(!std::is_void_v<Out> && context_or_nothing<Rest...>) struct function_shape<Out(In, Rest...)>
    : shape_of<In, Out> {
  static constexpr bool returns = true;
};

template <class Signature>
struct keyed_shape : no_shape {};
template <read_only In, class State, class Key, class Out, class... Rest>
requires context_or_nothing<Rest...>
struct keyed_shape<void(In, state<State, Key>&, output<Out>&, Rest...)> : shape_of<In, Out> {
  using state_type = State;
  /// Void if the callback does not name it.
  using key_type = Key;
};

template <class Signature>
struct sink_shape : no_shape {};
template <read_only In, class... Rest>
requires context_or_nothing<Rest...>
struct sink_shape<void(In, Rest...)> : shape_of<In, void> {
};

template <class Signature>
struct source_shape : no_shape {};
template <class Out>
struct source_shape<void(source_batch<Out>&)> : shape_of<void, Out> {};

template <class C>
struct function_of : no_shape {};
template <has_process C>
struct function_of<C> : function_shape<typename signature<decltype(&C::process)>::type> {};
template <class C>
struct keyed_of : no_shape {};
template <has_process C>
struct keyed_of<C> : keyed_shape<typename signature<decltype(&C::process)>::type> {};
template <class C>
struct sink_of : no_shape {};
template <has_write C>
struct sink_of<C> : sink_shape<typename signature<decltype(&C::write)>::type> {};
template <class C>
struct source_of : no_shape {};
template <has_read C>
struct source_of<C> : source_shape<typename signature<decltype(&C::read)>::type> {};

/// The type in which a key is kept: views and references become what they refer to.
template <class Key>
struct owned_key : std::type_identity<Key> {};
template <>
struct owned_key<std::string_view> : std::type_identity<std::string> {};
template <class... Parts>
struct owned_key<std::tuple<Parts...>>
    : std::type_identity<std::tuple<typename owned_key<std::remove_cvref_t<Parts>>::type...>> {};

template <class KeyOf, class In>
using key_type = typename owned_key<std::remove_cvref_t<std::invoke_result_t<const KeyOf&, const In&>>>::type;

template <class KeyOf, class In>
concept key_function = std::is_invocable_v<const KeyOf&, const In&> && key_traits<key_type<KeyOf, In>>::valid;

// Each calls one callback, with the context if it takes one.
inline constexpr auto call_process = [](auto& c, auto&... all) -> decltype(c.process(all...)) {
  return c.process(all...);
};
inline constexpr auto call_on_timer = [](auto& c, auto&... all) -> decltype(c.on_timer(all...)) {
  return c.on_timer(all...);
};
inline constexpr auto call_write = [](auto& c, auto&... all) -> decltype(c.write(all...)) {
  return c.write(all...);
};
inline constexpr auto call_finish = [](auto& c, auto&... all) -> decltype(c.finish(all...)) {
  return c.finish(all...);
};

template <const auto& Call, class... Arguments>
concept accepts = std::is_invocable_v<decltype(Call), Arguments&...> ||
    std::is_invocable_v<decltype(Call), Arguments&..., context&>;

template <class Call, class... Arguments>
decltype(auto) with_context(context& at, const Call& call, Arguments&... arguments) {
  if constexpr (std::is_invocable_v<const Call&, Arguments&..., context&>) {
    return call(arguments..., at);
  } else {
    return call(arguments...);
  }
}

template <class C>
concept start_fits = !has_start<C> || requires(C & c) {
  c.start();
};

template <class C>
concept prepare_fits = !has_prepare<C> || requires(C & c, const change& proposed) {
  c.prepare(proposed);
};

template <class C>
concept restores_by_version = requires(C& c, boost::archive::binary_iarchive& in) {
  c.restore(in, 0U);
};
template <class C>
concept saves_and_restores = requires(C& c, boost::archive::binary_oarchive& out) {
  c.save(out);
}
&&(restores_by_version<C> || requires(C & c, boost::archive::binary_iarchive& in) { c.restore(in); });

template <class C>
concept keeps_position = requires(C& c, const C& seen) {
  c.restore(seen.position());
}
&&(!has_durable<C> || requires(C & c) { c.durable(c.position()); });

template <class C>
concept declared_repeatable = requires {
  requires C::repeatable;
};

template <class C>
concept function_component = function_of<C>::valid && start_fits<C>;

template <class C>
concept sequential_component = function_component<C> && saves_and_restores<C> &&
    (!has_finish<C> || accepts<call_finish, C, output<typename function_of<C>::out>>);

template <class C>
concept sink_component = sink_of<C>::valid && start_fits<C> &&
                         (!has_flush<C> || requires(C & c) { c.flush(); }) &&
                         (!has_finish<C> || accepts<call_finish, C>)&&(saves_and_restores<C> ||
                                                                       (!has_save<C> && !has_restore<C>));

template <class C>
concept source_component = source_of<C>::valid && start_fits<C> &&
    (keeps_position<C> ||
     (!has_position<C> && !has_restore<C> && !has_durable<C> && !declared_repeatable<C>));

template <class C>
concept keyed_component = keyed_of<C>::valid && start_fits<C> &&
    std::is_default_constructible_v<typename keyed_of<C>::state_type> &&
    std::is_move_assignable_v<typename keyed_of<C>::state_type>;

}  // namespace meander::detail
