#pragma once

// The operation that runs a user's data-parallel class.

#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <meander/detail/bytes.hpp>
#include <meander/detail/operations.hpp>
#include <meander/parts.hpp>

namespace meander::detail {

template <class Signature>
struct solver_shape : no_shape {};
template <read_only In, class Out, class Results>
struct solver_shape<Out(In, Results)> : shape_of<In, Out> {
  using result = typename std::remove_cvref_t<Results>::value_type;
};

/// Treats a part without roles as a variant of one.
template <class Part>
struct roles_of : std::type_identity<std::variant<Part>> {};
template <class... Roles>
struct roles_of<std::variant<Roles...>> : std::type_identity<std::variant<Roles...>> {};

/// Stands in for an exchange while the type of the halo is being found out.
struct any_exchange {
  template <class Halo>
  operator exchange<Halo>() const;  // NOLINT(google-explicit-constructor)
};

template <class Solver, class Roles>
class typed_part final : public record_part {
  using halo = decltype(std::declval<Solver&>().round(std::declval<std::variant_alternative_t<0, Roles>&>(),
                                                      any_exchange{}));

 public:
  explicit typed_part(Roles content) : content_(std::move(content)) {}

  static Roles decode(std::string_view bytes) {
    byte_reader in(bytes);
    const std::size_t role = in.number<std::uint8_t>();
    Roles content;
    [&]<std::size_t... Role>(std::index_sequence<Role...>) {
      ((Role == role ? void(archive_reader(in).archive() >> content.template emplace<Role>()) : void()), ...);
    }
    (std::make_index_sequence<std::variant_size_v<Roles>>{});
    return content;
  }

  void encode(std::string& out) const override {
    put_number(out, static_cast<std::uint8_t>(content_.index()));
    std::visit([&](const auto& role) { archive_writer(out).archive() << role; }, content_);
  }

  std::string round(Solver& solver, part_place place, std::uint32_t number, const halo_bytes& heard,
                    partial_store* saved) {
    exchange<halo> now{place, number, {}, {saved, 0}};
    for (const auto& [part, bytes] : heard) now.heard.emplace(part, unarchived<halo>(bytes));
    return std::visit([&](auto& role) { return archived<halo>(solver.round(role, now)); }, content_);
  }

  template <class Result>
  std::string result(Solver& solver) {
    return std::visit([&](auto& role) { return archived<Result>(solver.result(role)); }, content_);
  }

 private:
  Roles content_;
};

template <class Solver, class Shape>
class typed_solver final : public user_object<Solver, data_parallel_operation> {
  using in = typename Shape::in;
  using result_type = typename Shape::result;
  using cut =
      decltype(std::declval<Solver&>().scatter(std::declval<const in&>(), std::declval<const cutting&>()));
  using part = typed_part<Solver, typename roles_of<typename decltype(cut::parts)::value_type>::type>;
  using user_object<Solver, data_parallel_operation>::component_;

 public:
  using user_object<Solver, data_parallel_operation>::user_object;

  scattered_record scatter(const records_ptr& rows, cause row, std::uint16_t degree,
                           partial_store* saved) override {
    const std::shared_ptr<const in> record = record_at(rows, row);
    cut made = component_.scatter(*record, cutting{degree, {saved, row}, record});
    if (made.parts.empty() || made.parts.size() > degree)
      throw fatal_error("scatter() must make at least one part, and no more than the degree");
    scattered_record whole{.record = record, .rounds = made.rounds};
    for (auto& each : made.parts) whole.parts.push_back(std::make_shared<part>(std::move(each)));
    return whole;
  }

  std::shared_ptr<record_part> decode_part(std::string_view bytes) override {
    return std::make_shared<part>(part::decode(bytes));
  }

  std::vector<std::uint16_t> stencil(part_place place, std::uint32_t round) override {
    return component_.stencil(place, round);
  }

  std::string round(record_part& share, part_place place, std::uint32_t number, const halo_bytes& heard,
                    partial_store* saved) override {
    return static_cast<part&>(share).round(component_, place, number, heard, saved);
  }

  std::string result(record_part& share) override {
    return static_cast<part&>(share).template result<result_type>(component_);
  }

  records_ptr gather(const scattered_record& whole, std::span<const std::string> results) override {
    std::vector<result_type> each;
    each.reserve(results.size());
    for (const std::string& bytes : results) each.push_back(unarchived<result_type>(bytes));
    std::vector<typename Shape::out> made;
    made.push_back(component_.gather(*static_cast<const in*>(whole.record.get()), std::move(each)));
    return std::make_shared<typed_records<typename Shape::out>>(std::move(made));
  }

 private:
  /// In place if the rows have its type, and otherwise converted once for all parts.
  static std::shared_ptr<const in> record_at(const records_ptr& rows, cause row) {
    if (rows->type().name == typed_records<in>::typed().name)
      return {rows, &static_cast<const typed_records<in>&>(*rows).rows()[row]};
    const auto converted = std::make_shared<const typed_view<in>>(rows->select(std::span(&row, 1)).get());
    if (!converted->unfit().empty()) throw record_error(converted->unfit().front().reason);
    return {converted, converted->rows().data()};
  }
};

}  // namespace meander::detail
