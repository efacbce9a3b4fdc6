#pragma once

// Fills a struct with MEANDER_FIELDS from a component's entry in a job.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include <meander/blueprint.hpp>
#include <meander/fields.hpp>
#include <meander/option_types.hpp>

namespace meander::detail {

struct no_options {};

template <class T>
inline constexpr bool is_duration = false;
template <class Count, class Unit>
inline constexpr bool is_duration<std::chrono::duration<Count, Unit>> = true;

template <class T>
inline constexpr bool is_path = std::is_same_v<T, input_path> || std::is_same_v<T, output_path>;

/// Turns the exception being handled, which came from a check() of `given`, into a `job_error`.
[[noreturn]] void rethrow_as_refusal(const options& given);

/// What an option of this type takes, for help texts.
template <class T>
std::string describe_option() {
  if constexpr (is_optional<T>) return describe_option<typename T::value_type>();
  if constexpr (is_vector<T>) return "a list, each item " + describe_option<typename T::value_type>();
  if constexpr (std::is_same_v<T, bool>) return "true or false";
  if constexpr (std::is_integral_v<T>) return "an integer";
  if constexpr (std::is_floating_point_v<T>) return "a number";
  if constexpr (is_duration<T>) return "a duration";
  if constexpr (is_path<T>) return "a path";
  return has_fields<T> ? "a map" : "text";
}

template <class Options>
std::vector<option_help> describe_options() {
  std::vector<option_help> help;
  if constexpr (has_fields<Options>) {
    const Options defaults{};
    for_each_field(defaults, [&]<class T>(std::string_view name, const T&) {
      help.push_back({std::string(name), describe_option<T>()});
    });
  }
  return help;
}

/// Throws `job_error`. Notes the paths that it meets in the blueprint.
class option_reader {
 public:
  option_reader(const component_setup& setup, blueprint& plan) : setup_(setup), plan_(plan) {}

  template <class Options>
  void read_fields(const options& given, Options& fields) const {
    if constexpr (has_fields<Options>) {
      for_each_field(fields, [&](std::string_view name, auto& member) { this->read(given[name], member); });
    }
    if constexpr (requires { fields.check(); }) {
      try {
        fields.check();
      } catch (...) {
        rethrow_as_refusal(given);
      }
    }
  }

 private:
  /// An option that is not given keeps its default.
  template <class T>
  void read(const options& given, T& content) const {
    if constexpr (is_path<T>) {
      read_path(given, content.path, std::is_same_v<T, output_path>);
    } else if constexpr (has_fields<T>) {
      if (given) given.allow_only(field_names<T>());
      read_fields(given, content);
    } else if constexpr (is_optional<T>) {
      if (given && !content) content = T(std::in_place);
      if (content) read(given, *content);
    } else if (given) {
      content = convert<T>(given);
    }
  }

  template <class T>
  T convert(const options& given) const {
    using limits = std::numeric_limits<T>;
    if constexpr (std::is_same_v<T, bool>) {
      return given.boolean();
    } else if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(
          given.integer_between(limits::min(), std::min<std::uint64_t>(limits::max(), INT64_MAX)));
    } else if constexpr (std::is_floating_point_v<T>) {
      if (std::abs(given.number()) > limits::max()) given.fail("the number is too large");
      return static_cast<T>(given.number());
    } else if constexpr (is_duration<T>) {
      const auto converted = std::chrono::duration_cast<T>(given.duration());
      if (std::is_integral_v<typename T::rep> &&
          std::chrono::duration_cast<std::chrono::milliseconds>(converted) != given.duration()) {
        given.fail("the duration is finer or longer than this option can hold");
      }
      return converted;
    } else if constexpr (is_vector<T>) {
      T elements;
      for (const options& item : given.items()) {
        typename T::value_type element{};
        read(item, element);
        elements.push_back(std::move(element));
      }
      return elements;
    } else if constexpr (std::is_same_v<T, std::string>) {
      return given.text();
    } else {
      static_assert(
          sizeof(T) == 0,
          "meander: an option is a bool, a number, a std::string, a std::chrono::duration, an "
          "input_path, an output_path, a struct with MEANDER_FIELDS, or an optional or vector of these");
      return T();
    }
  }

  void read_path(const options& given, std::string& path, bool written) const;

  const component_setup& setup_;
  blueprint& plan_;
};

}  // namespace meander::detail
