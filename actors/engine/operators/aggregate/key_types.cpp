#include "actors/engine/operators/aggregate/key_types.hpp"

#include <fmt/core.h>

#include <bit>
#include <utility>

#include <meander/detail/bytes.hpp>

#include "actors/engine/operators/aggregate/keys.hpp"
#include "actors/engine/text/cells.hpp"

namespace meander::aggregate {

key_kinds kind_of_key(value field) {
  if (field.is_number()) return number_key;
  if (field.type() == value::kind::boolean) return boolean_key;
  if (field.type() != value::kind::text) return other_key;
  const std::string_view text = field.as_text();
  if (same_but_for_case(text, "true") || same_but_for_case(text, "false")) return boolean_text_key;
  const number_reading::kind read = read_number(text, {}).what;
  return read == number_reading::kind::plain || read == number_reading::kind::code ? numeral_key : other_key;
}

key_kinds rivals_of(key_kinds kind) {
  key_kinds rivals = 0;
  for (const auto& [one, other] :
       {std::pair{number_key, numeral_key}, std::pair{boolean_key, boolean_text_key},
        std::pair{boolean_key, number_key}}) {
    if (kind == one || kind == other) rivals |= kind == one ? other : one;
  }
  return rivals;
}

bool have_nothing_in_common(key_kinds one, key_kinds other) {
  if (other == other_key) std::swap(one, other);
  return one == other_key && (other == number_key || other == boolean_key);
}

option_help key_type_check::help() {
  return {"mixed_keys", "true lets a key be both 1 and \"1\", which are then different keys"};
}

key_type_check::key_type_check(const options& component, const std::vector<expression>& key,
                               std::vector<std::string> sides)
    : sides_(std::move(sides)) {
  if (component["mixed_keys"] && component["mixed_keys"].boolean()) return;
  for (const expression& field : key) fields_.push_back({.name = field.normal_form()});
}

void key_type_check::note(const key_reader& keys, std::size_t side) {
  noted_.at(side) += keys.size();
  for (std::size_t row = 0; (keys.has_nulls() || keys.has_errors()) && row < keys.size(); ++row)
    noted_[side] -= keys.has_key(row) && !keys.has_null(row) ? 0 : 1;
  for (std::size_t index = 0; index < fields_.size(); ++index) {
    const detail::column& field = keys.columns()[index];
    const key_kinds& seen = fields_[index].seen[side];
    const bool has_numbers =
        field.is_all(detail::column::kind::integer) || field.is_all(detail::column::kind::real);
    for (std::size_t row = 0; row < keys.size() && !(has_numbers && (seen & number_key) != 0); ++row) {
      const value content = field[row];
      if (is_nothing_new(content, seen) || !keys.has_key(row)) continue;
      if (const key_kinds kind = kind_of_key(content); (seen & kind) == 0)
        add_kind(index, side, kind, mention(content));
    }
  }
}

void key_type_check::add_kind(std::size_t index, std::size_t side, key_kinds kind, std::string_view example) {
  key_field& field = fields_[index];
  field.examples.at(side).at(std::countr_zero(kind)) = example;
  const key_kinds rival = rivals_of(kind) & field.seen.at(sides_.size() > 1 ? 1 - side : side);
  if (!sides_.empty() && rival != 0) refuse(field, side, kind, rival);
  field.seen.at(side) |= kind;
}

void key_type_check::require_common_kind(bool input_ends) const {
  if (!input_ends && !(has_had_many(0) && has_had_many(1))) return;
  for (const key_field& field : fields_) {
    if (have_nothing_in_common(field.seen[0], field.seen[1])) refuse(field, 1, field.seen[1], field.seen[0]);
  }
}

void key_type_check::refuse(const key_field& field, std::size_t side, key_kinds kind, key_kinds rival) const {
  const auto example = [&](std::size_t input, key_kinds of) {
    return field.examples.at(input).at(std::countr_zero(of)) +
           (sides_.size() > 1 ? " in '" + sides_[input] + "'" : "");
  };
  throw fatal_error(fmt::format(
      "its key {} has unlike types, which never match: {}, and {}. Give them one type with the sources' "
      "`types` (that of the first, for a job that is to resume), or keep them apart with `mixed_keys: true`",
      field.name, example(sides_.size() > 1 ? 1 - side : side, rival), example(side, kind)));
}

std::string key_type_check::summary() const {
  std::string bytes;
  for (std::size_t index = 0; index < fields_.size(); ++index) {
    for (const std::uint8_t side : {0, 1}) {
      for (const key_kinds kind : {number_key, numeral_key, other_key, boolean_key, boolean_text_key}) {
        if ((fields_[index].seen.at(side) & kind) == 0) continue;
        for (const std::uint8_t byte : {static_cast<std::uint8_t>(index), side, kind})
          detail::put_number(bytes, byte);
        detail::put_text(bytes, fields_[index].examples.at(side).at(std::countr_zero(kind)));
      }
    }
  }
  return bytes;
}

void key_type_check::merge(std::string_view summary) {
  for (detail::byte_reader in(summary); in.left() > 0;) {
    const auto index = in.number<std::uint8_t>();
    const auto side = in.number<std::uint8_t>();
    const auto kind = in.number<key_kinds>();
    const std::string_view example = in.text();
    if (index < fields_.size() && (fields_[index].seen.at(side) & kind) == 0)
      add_kind(index, side, kind, example);
  }
}

decltype(blueprint::partition) partition_noting_types(const std::vector<expression>& key, std::size_t side) {
  return detail::summarizing_partition{[key, side](const records& rows, std::span<std::uint64_t> hashes) {
    const records_ptr input = detail::columns_or_table(rows);
    key_reader keys(key);
    keys.hash(*input, hashes);
    key_type_check seen(key.size());
    seen.note(keys, side);
    return seen.summary();
  }};
}

}  // namespace meander::aggregate
