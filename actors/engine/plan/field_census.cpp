#include "actors/engine/plan/field_census.hpp"

#include <meander/detail/field_notes.hpp>

namespace meander {
namespace {

constexpr std::size_t most_counted_fields = 16384;

}  // namespace

void field_census::note_fields(const table& rows) {
  for (const shape_ptr& names : rows.shapes()) {
    for (const std::string& name : *names) note(name);
  }
}

void field_census::note_members(const table& rows) {
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t cell = 0; cell < rows.fields(row).size(); ++cell)
      note_members(rows.fields(row)[cell], rows.cells(row)[cell]);
  }
}

bool field_census::has_too_many() const {
  return fields_.size() - member_count_ > most_counted_fields;
}

bool field_census::note(const std::string& name) {
  const bool is_new = distinct_.insert(name).second;
  if (is_new) fields_.push_back(name);
  return is_new;
}

void field_census::note_entry(const std::string& entry) {
  // A member may have two entries.
  if (!lists_members_ || !note(entry) || ++member_count_ <= 2 * most_counted_fields) return;
  std::erase_if(fields_, [](const std::string& name) { return detail::path_of_entry(name).has_value(); });
  member_count_ = 0;
  lists_members_ = false;
}

void field_census::note_members(const std::string& path, value content) {
  if (!lists_members_ || content.is_null()) return;
  if (content.type() == value::kind::array) {
    for (const value& element : content.as_array()) note_members(path, element);
  } else if (content.type() == value::kind::object) {
    for (const member& each : content.as_object()) {
      const std::string inner = path + '.' + std::string(each.name);
      note_entry(detail::member_entry(inner));
      note_members(inner, each.content);
    }
  } else {
    note_entry(detail::scalar_entry(path));
  }
}

}  // namespace meander
