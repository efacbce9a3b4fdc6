#include "actors/connectors/file/field_watch.hpp"

#include <algorithm>
#include <utility>

#include <meander/options.hpp>

namespace meander {
namespace {

constexpr std::size_t most_suggested_fields = 256;
/// Of each chunk. Noting members is slow, and only serves suggestions.
constexpr std::size_t rows_with_noted_members = 8;

bool leads_through(std::string_view path, std::string_view name) {
  return path.size() > name.size() && path.starts_with(name) && path[name.size()] == '.';
}

/// Such as temp1 and temp2, which are more likely two fields than one and its misspelling.
bool differ_only_in_digits(std::string one, std::string other) {
  for (std::string* name : {&one, &other}) std::erase_if(*name, [](char c) { return c >= '0' && c <= '9'; });
  return one == other;
}

}  // namespace

void field_watch::look(const source_output& chunk, shape& unseen) {
  if (unseen.empty() || !chunk.rows) return;
  const auto rows = chunk.rows->to_table();
  for (const shape_ptr& fields : rows->shapes()) {
    for (const std::string& name : *fields) {
      std::erase(unseen, name);
      note(name);
    }
  }
  std::erase_if(unseen, [&](const std::string& path) {
    return path.find('.') != std::string::npos && is_in(*rows, path);
  });
}

bool field_watch::has_seen_near_miss(const std::string& name, const shape& used) const {
  const std::size_t last_step = name.rfind('.') + 1;
  shape siblings;
  for (const std::string& other : seen_) {
    if (other.rfind('.') + 1 == last_step && other.starts_with(name.substr(0, last_step)) &&
        !find_field(used, other) && !differ_only_in_digits(name, other))
      siblings.push_back(other.substr(last_step));
  }
  return suggest(name.substr(last_step), siblings).starts_with("did you mean");
}

bool field_watch::is_in(const table& rows, const std::string& path) {
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const shape& fields = rows.fields(row);
    for (std::size_t cell = 0; cell < fields.size(); ++cell) {
      if (leads_through(path, fields[cell]) &&
          is_in(rows.cells(row)[cell], path, fields[cell].size() + 1, row < rows_with_noted_members))
        return true;
    }
  }
  return false;
}

bool field_watch::is_in(value content, std::string_view path, std::size_t start, bool notes_members) {
  if (content.type() == value::kind::array) {
    return std::ranges::any_of(content.as_array(),
                               [&](value element) { return is_in(element, path, start, notes_members); });
  }
  if (content.type() != value::kind::object) return false;
  const std::string_view rest = path.substr(start);
  return std::ranges::any_of(content.as_object(), [&](const member& each) {
    if (notes_members) note(std::string(path.substr(0, start)).append(each.name));
    return rest == each.name || (leads_through(rest, each.name) &&
                                 is_in(each.content, path, start + each.name.size() + 1, notes_members));
  });
}

void field_watch::note(std::string name) {
  if (seen_.size() < most_suggested_fields && !find_field(seen_, name)) seen_.push_back(std::move(name));
}

}  // namespace meander
