#include "actors/engine/plan/file_survey.hpp"

#include <stdexcept>
#include <utility>

#include <meander/table.hpp>

namespace meander {
namespace {

constexpr std::size_t records_in_a_look = 2048;
/// Objects whose keys are data have no end of fields.
constexpr std::size_t most_surveyed_fields = 16384;

}  // namespace

file_survey::file_survey(const graph_parts::declaration& declared, std::vector<std::string> used,
                         const catalog& types, const std::string& folder, files& local)
    : context_{.component = declared.name, .files = &local} {
  const options& entry = declared.entry;
  options reading = options::map();
  reading.set("path", entry[entry["table"] ? "table" : "path"]);
  for (const char* name : {"format", "encoding", "types", "delimiter", "quote", "escape", "decimal",
                           "header_line", "columns", "max_record"}) {
    if (entry[name]) reading.set(name, entry[name]);
  }
  if (entry["time"]) used.push_back(entry["time"].text());
  const component_type* source = types.find("file_source");
  if (source == nullptr || reading["path"].text() == "-") {
    give_up();
    return;
  }
  try {
    design_ = source->configure({.name = declared.name,
                                 .options = detail::field_notes{.used = std::move(used)}.added_to(reading),
                                 .folder = folder,
                                 .files = &local});
  } catch (const std::runtime_error&) {
    give_up();
  }
  has_header_ = design_.fields.has_value();
  for (const std::string& column : design_.fields.value_or(shape{})) {
    fields_.push_back(column);
    fields_.push_back(detail::scalar_entry(column));
  }
  if (is_partial()) read_on();
}

void file_survey::read_on() {
  source_output chunk;
  try {
    if (!reader_) {
      reader_ = design_.make_source(context_);
      reader_->start();
    }
    reader_->read(records_in_a_look, chunk);
  } catch (const std::runtime_error&) {
    return give_up();
  }
  is_at_end_ = chunk.finished;
  if (!sample_) sample_ = chunk.rows;
  if (has_header_ || !chunk.rows) return;
  const auto rows = chunk.rows->to_table();
  for (const shape_ptr& names : rows->shapes()) {
    for (const std::string& name : *names) note(name);
  }
  for (std::size_t row = 0; row < rows->size(); ++row) {
    for (std::size_t cell = 0; cell < rows->fields(row).size(); ++cell)
      note_members(rows->fields(row)[cell], rows->cells(row)[cell]);
  }
  if (fields_.size() - member_count_ > most_surveyed_fields) give_up();
}

bool file_survey::note(const std::string& name) {
  const bool is_new = distinct_.insert(name).second;
  if (is_new) fields_.push_back(name);
  return is_new;
}

void file_survey::note_entry(const std::string& entry) {
  // A member may have two entries.
  if (!lists_members_ || !note(entry) || ++member_count_ <= 2 * most_surveyed_fields) return;
  std::erase_if(fields_, [](const std::string& name) { return detail::path_of_entry(name).has_value(); });
  member_count_ = 0;
  lists_members_ = false;
}

void file_survey::note_members(const std::string& path, value content) {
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

records_ptr file_survey::sample() {
  if (!sample_ && !is_at_end_) read_on();
  return sample_;
}

void file_survey::give_up() {
  is_at_end_ = true;
  if (!has_header_) fields_.clear();
}

}  // namespace meander
