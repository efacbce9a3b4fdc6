#include "actors/connectors/incoming.hpp"

#include <algorithm>
#include <unordered_map>

#include <meander/detail/cells.hpp>
#include <meander/expression.hpp>

namespace meander::endpoints {
namespace {

constexpr std::size_t max_record_fields = 16'384;
constexpr std::size_t max_original_bytes = std::size_t{64} << 10;

}  // namespace

void incoming_records::learn_shape(std::span<const member> members) {
  if (members.size() > max_record_fields) throw record_error("a record has at most 16,384 fields");
  keys_.emplace();
  columns_.clear();
  shape fields;
  std::unordered_map<std::string_view, std::size_t> column_of;
  for (const member& each : members) {
    const auto [found, is_new] = column_of.try_emplace(each.name, fields.size());
    if (is_new) fields.emplace_back(each.name);
    keys_->emplace_back(each.name);
    columns_.push_back(found->second);
  }
  shape_index_ = rows_->add_shape(std::make_shared<const shape>(std::move(fields)));
}

void incoming_records::add(value object) {
  if (object.type() != value::kind::object)
    throw record_error("a record is a JSON object, not " + mention(object));
  const auto members = object.as_object();
  if (!keys_ || !std::ranges::equal(members, *keys_, {}, &member::name)) learn_shape(members);
  const auto cells = rows_->add_row(shape_index_);
  for (std::size_t key = 0; key < members.size(); ++key)
    cells[columns_[key]] = rows_->memory().copy(members[key].content);
  try {
    if (time_ != nullptr) out_.times.push_back(time_->read(*rows_, rows_->size() - 1));
  } catch (const record_error&) {
    rows_->remove_last_row();
    throw;
  }
  out_.places.push_back(++last_place_);
  if (!out_.rows) out_.rows = rows_;
}

void incoming_records::reject(std::string_view reason, std::string_view original) {
  out_.rejected.push_back(
      {++last_place_, detail::as_utf8(reason), detail::as_utf8(original.substr(0, max_original_bytes))});
  rejected_bytes_ += reason.size() + out_.rejected.back().original.size();
}

}  // namespace meander::endpoints
