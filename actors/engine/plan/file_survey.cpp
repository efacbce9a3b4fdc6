#include "actors/engine/plan/file_survey.hpp"

#include <stdexcept>
#include <utility>

#include <meander/table.hpp>

namespace meander {
namespace {

constexpr std::size_t records_in_a_look = 2048;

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
    header_.push_back(column);
    header_.push_back(detail::scalar_entry(column));
  }
  // The first of several files may be empty.
  while (is_partial() && census_.fields().empty()) read_on();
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
  census_.note_fields(*rows);
  census_.note_members(*rows);
  if (census_.has_too_many()) give_up();
}

records_ptr file_survey::sample() {
  if (!sample_ && !is_at_end_) read_on();
  return sample_;
}

field_types file_survey::column_types() {
  field_types types;
  if (!has_header_ || !sample()) return types;
  const auto rows = sample_->to_table();
  for (std::size_t row = 0; row < rows->size(); ++row) {
    const shape& names = rows->fields(row);
    const auto cells = rows->cells(row);
    for (std::size_t cell = 0; cell < cells.size(); ++cell) {
      if (cells[cell].is_null()) continue;
      const data_type found = data_type_of(cells[cell]);
      data_type& known = types.try_emplace(names[cell], found).first->second;
      known = common_type(known, found);
    }
  }
  return types;
}

void file_survey::give_up() {
  is_at_end_ = true;
  census_ = {};
}

}  // namespace meander
