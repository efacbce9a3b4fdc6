#include "key_types.hpp"

#include <fmt/core.h>

#include <bit>
#include <utility>

#include "../files/cells.hpp"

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

key_kinds rival_of(key_kinds kind) {
  for (const auto& [one, other] :
       {std::pair{number_key, numeral_key}, std::pair{boolean_key, boolean_text_key}}) {
    if (kind == one || kind == other) return kind == one ? other : one;
  }
  return 0;
}

option_help key_type_check::help() {
  return {"mixed_keys", "true lets a key be both 1 and \"1\", which are then different keys"};
}

key_type_check::key_type_check(const options& component, const std::vector<expression>& key,
                               std::vector<std::string> sides)
    : sides_(std::move(sides)) {
  if (component["mixed_keys"] && component["mixed_keys"].boolean()) return;
  pool_ = std::make_shared<pool>();
  for (const expression& field : key) pool_->fields.push_back({field.normal_form()});
  seen_.resize(key.size());
}

void key_type_check::note_kind(std::size_t index, value content, std::size_t side) {
  const key_kinds kind = kind_of_key(content);
  if ((seen_[index].at(side) & kind) != 0) return;
  const std::scoped_lock guard(pool_->mutex);
  key_field& field = pool_->fields[index];
  const std::string example = mention(content) + (sides_.size() > 1 ? " in '" + sides_[side] + "'" : "");
  const std::size_t other_side = sides_.size() - 1 - side;
  if (const key_kinds rival = rival_of(kind); (field.seen.at(other_side) & rival) != 0) {
    throw fatal_error(fmt::format(
        "its key {} has unlike types, which never match: {}, and {}. Give them one type with the sources' "
        "`types`, or keep them apart with `mixed_keys: true`",
        field.name, field.examples.at(other_side).at(std::countr_zero(rival)), example));
  }
  seen_[index].at(side) |= kind;
  field.seen.at(side) |= kind;
  field.examples.at(side).at(std::countr_zero(kind)) = example;
}

}  // namespace meander::aggregate
