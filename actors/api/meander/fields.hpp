#pragma once

// MEANDER_FIELDS(type, members...) names a struct's members once, which makes it a record, a set of options,
// or a state that Boost.Serialization can save. Write it after the struct, in the struct's own namespace or
// in the global one.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

/// Lets argument-dependent lookup search the global namespace too.
struct meander_global_scope;

#define MEANDER_FIELDS(type, ...)                                                      \
  [[maybe_unused]] constexpr auto meander_fields(::meander::detail::fields_of<type>) { \
    using meander_owner = type;                                                        \
    return ::std::tuple{MEANDER_DETAIL_SCAN(MEANDER_DETAIL_FIELD(__VA_ARGS__))};       \
  }

// Each scan expands one more member, which allows for 80.
#define MEANDER_DETAIL_FIELD(name, ...) \
  ::meander::detail::field{             \
      #name, &meander_owner::name} __VA_OPT__(, MEANDER_DETAIL_NEXT MEANDER_DETAIL_CALL(__VA_ARGS__))
#define MEANDER_DETAIL_NEXT() MEANDER_DETAIL_FIELD
#define MEANDER_DETAIL_CALL ()
#define MEANDER_DETAIL_SCAN(...) \
  MEANDER_DETAIL_SCAN3(MEANDER_DETAIL_SCAN3(MEANDER_DETAIL_SCAN3(MEANDER_DETAIL_SCAN3(__VA_ARGS__))))
#define MEANDER_DETAIL_SCAN3(...) \
  MEANDER_DETAIL_SCAN2(MEANDER_DETAIL_SCAN2(MEANDER_DETAIL_SCAN2(MEANDER_DETAIL_SCAN2(__VA_ARGS__))))
#define MEANDER_DETAIL_SCAN2(...) \
  MEANDER_DETAIL_SCAN1(MEANDER_DETAIL_SCAN1(MEANDER_DETAIL_SCAN1(MEANDER_DETAIL_SCAN1(__VA_ARGS__))))
#define MEANDER_DETAIL_SCAN1(...) __VA_ARGS__

namespace meander::detail {

template <class T, class = ::meander_global_scope>
struct fields_of {};

template <class Owner, class Member>
struct field {
  using type = Member;
  std::string_view name;
  Member Owner::*member;
};
template <class Owner, class Member>
field(const char*, Member Owner::*) -> field<Owner, Member>;

template <class T>
concept has_fields = requires {
  meander_fields(fields_of<T>{});
};

template <has_fields T>
inline constexpr auto field_list = meander_fields(fields_of<T>{});

/// Calls `visit(name, member)` for each field. Anything without MEANDER_FIELDS is its own one field, `value`.
template <class T>
constexpr void for_each_field(T& record, const auto& visit) {
  if constexpr (has_fields<std::remove_const_t<T>>) {
    constexpr auto& fields = field_list<std::remove_const_t<T>>;
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (visit(std::get<I>(fields).name, record.*std::get<I>(fields).member), ...);
    }
    (std::make_index_sequence<std::tuple_size_v<std::remove_cvref_t<decltype(fields)>>>());
  } else {
    visit(std::string_view("value"), record);
  }
}

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

template <class T>
inline constexpr bool is_vector = false;
template <class T>
inline constexpr bool is_vector<std::vector<T>> = true;

/// Converts to anything, to count an aggregate's members.
struct any_member {
  template <class T>
  operator T() const;
};

/// A member that is left out would reach a neighbour on the same node, but not one on another.
template <class T, class... Fields>
constexpr bool lists_every_member(const std::tuple<Fields...>& /*fields*/) {
  return !std::is_aggregate_v<T> || !requires {
    T{(static_cast<void>(sizeof(Fields)), any_member{})..., any_member{}};
  };
}

/// Whether a record can have a field of this type.
template <class T>
constexpr bool is_field_type() {
  if constexpr (is_optional<T> || is_vector<T>) {
    return is_field_type<typename T::value_type>();
  } else if constexpr (has_fields<T>) {
    return std::is_default_constructible_v<T> && lists_every_member<T>(field_list<T>) &&
           std::apply([](auto... each) { return (is_field_type<typename decltype(each)::type>() && ...); },
                      field_list<T>);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return sizeof(T) <= 8;
  } else {
    return std::is_same_v<T, std::string>;
  }
}

/// Whether a stream can carry this type.
template <class T>
inline constexpr bool is_record = is_field_type<T>() && !std::is_same_v<T, bool>;

/// Boost has no support for std::optional before 1.84, nor therefore for vectors of them.
template <class Archive, class T>
void archive_field(Archive& archive, T& content) {
  constexpr bool loading = Archive::is_loading::value;
  if constexpr (is_optional<T>) {
    std::uint8_t present = content.has_value() ? 1 : 0;
    archive& present;
    if constexpr (loading) content = present != 0 ? T(std::in_place) : T();
    if (content) archive_field(archive, *content);
  } else if constexpr (is_vector<T>) {
    std::uint64_t size = content.size();
    archive& size;
    if constexpr (loading) content.clear();
    for (std::uint64_t i = 0; i < size; ++i) {
      if constexpr (loading) content.emplace_back();
      if constexpr (std::is_same_v<T, std::vector<bool>>) {
        bool element = content[i];
        archive& element;
        if constexpr (loading) content[i] = element;
      } else {
        archive_field(archive, content[i]);
      }
    }
  } else {
    archive& content;
  }
}

}  // namespace meander::detail

namespace boost::serialization {

/// A struct's own serialize() comes first, since only that can tell class versions apart.
template <class Archive, class T>
requires(meander::detail::has_fields<T> && !requires(Archive & archive, T& own) {
  own.serialize(archive, 0U);
}) void serialize(Archive& archive, T& record, const unsigned /*version*/) {
  meander::detail::for_each_field(
      record, [&](std::string_view, auto& member) { meander::detail::archive_field(archive, member); });
}

}  // namespace boost::serialization

namespace meander {

/// The fields that records of this type have as rows, such as for blueprint::fields.
template <class T>
std::vector<std::string> field_names() {
  std::vector<std::string> names;
  const T sample{};
  detail::for_each_field(sample, [&](std::string_view name, const auto&) { names.emplace_back(name); });
  return names;
}

}  // namespace meander
