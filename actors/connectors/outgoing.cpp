#include "actors/connectors/outgoing.hpp"

#include <fmt/core.h>

#include <meander/detail/bytes.hpp>
#include <meander/json.hpp>

namespace meander::endpoints {

option_help sending_sink::help() {
  return {"id_field", "the field that gets the record's id, or '' for none (default: _id)"};
}

std::string sending_sink::id_field_from(const options& component) {
  return component["id_field"] ? component["id_field"].text() : "_id";
}

void sending_sink::restore(key_group /*group*/, std::string_view segment) {
  detail::byte_reader in(segment);
  run_ = in.number<std::uint64_t>();
  sent_ = in.number<std::uint64_t>();
  in.expect_end();
}

void sending_sink::save(state_writer& out) {
  std::string segment;
  detail::put_number(segment, run_);
  detail::put_number(segment, sent_);
  out.put_whole(0, std::move(segment));
}

void sending_sink::process(const step_input& in, step_output& out) {
  if (!in.rows) return;
  if (sent_ == 0) run_ = stable_hash(task_.job + "/" + task_.component, static_cast<std::uint64_t>(in.clock));
  const auto rows = in.rows->to_table();
  std::vector<outgoing_record> records(rows->size());
  std::vector<member> members;
  for (std::size_t row = 0; row < records.size(); ++row) {
    members.clear();
    for (std::size_t field = 0; field < rows->fields(row).size(); ++field) {
      const std::string& name = rows->fields(row)[field];
      if (id_field_.empty() || name != id_field_) members.push_back({name, rows->cells(row)[field]});
    }
    auto& [id, json] = records[row];
    append_json(json, value::object(members));
    id = fmt::format("{:016x}-{}", stable_hash(json, run_), ++sent_);
    if (id_field_.empty()) continue;
    json.pop_back();
    if (!members.empty()) json += ',';
    append_json(json, value::text(id_field_));
    json += ":\"" + id + "\"}";
  }
  send(*rows, records, out);
}

bool tolerates_bad_records(const options& component) {
  const options on_error = component["on_error"];
  return on_error && (on_error.type() != options::kind::scalar || on_error.text() != "fail");
}

}  // namespace meander::endpoints
