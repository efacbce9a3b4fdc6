#include <meander/detail/keyed_batch.hpp>

#include <algorithm>
#include <utility>

#include <meander/detail/columns.hpp>

#include "storage/base/result.hpp"

namespace meander::detail {
namespace {

keyed_rows select_keyed(const keyed_rows& from, std::span<const std::uint32_t> rows) {
  if (!from.known_hashes) return {from.rows->select(rows)};
  auto hashes = std::make_shared<std::vector<std::uint64_t>>(rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row) (*hashes)[row] = (*from.known_hashes)[rows[row]];
  return {from.rows->select(rows), std::move(hashes)};
}

keyed_rows interleave_keyed(std::span<const keyed_rows> parts, std::span<const std::uint16_t> turns) {
  if (parts.size() == 1) return parts[0];
  std::vector<const records*> rows;
  std::vector<const std::uint64_t*> next_hashes;
  for (const keyed_rows& part : parts) {
    rows.push_back(part.rows.get());
    if (part.known_hashes) next_hashes.push_back(part.known_hashes->data());
  }
  keyed_rows merged{rows[0]->interleave(rows, turns)};
  if (next_hashes.size() < parts.size()) return merged;
  auto hashes = std::make_shared<std::vector<std::uint64_t>>(turns.size());
  for (std::size_t row = 0; row < turns.size(); ++row) (*hashes)[row] = *next_hashes[turns[row]]++;
  merged.known_hashes = std::move(hashes);
  return merged;
}

}  // namespace

keyed_rows keyed_batch::rows_of(const records& all) {
  const auto* keyed = dynamic_cast<const keyed_batch*>(&all);
  if (keyed == nullptr) return {columns_or_table(all)};
  invariant(keyed->inputs_.empty(), "the records are of one input");
  const keyed_rows& only = keyed->by_input_.back();
  return {columns_or_table(*only.rows), only.known_hashes};
}

keyed_rows keyed_batch::rows_of(const step_input& in, std::uint16_t input) {
  if (const auto* keyed = dynamic_cast<const keyed_batch*>(in.rows.get())) {
    if (input >= keyed->by_input_.size() || !keyed->by_input_[input].rows) return {};
    return {columns_or_table(*keyed->by_input_[input].rows), keyed->by_input_[input].known_hashes};
  }
  std::vector<std::uint32_t> own;
  for (std::uint32_t row = 0; row < in.size(); ++row) {
    if (in.inputs[row] == input) own.push_back(row);
  }
  return {own.empty() ? nullptr : columns_or_table(*in.rows->select(own))};
}

keyed_batch::keyed_batch(keyed_rows only, std::uint16_t input) : by_input_(input + 1U) {
  by_input_.back() = std::move(only);
}

keyed_batch::keyed_batch(std::vector<keyed_rows> by_input, std::vector<std::uint16_t> inputs)
    : by_input_(std::move(by_input)), inputs_(std::move(inputs)), own_rows_(inputs_.size()) {
  std::vector<std::uint32_t> counts(by_input_.size());
  for (std::size_t row = 0; row < inputs_.size(); ++row) own_rows_[row] = counts[inputs_[row]]++;
}

const record_type& keyed_batch::type() const {
  return table::table_type();
}

std::size_t keyed_batch::size() const {
  return inputs_.empty() ? by_input_.back().rows->size() : inputs_.size();
}

std::size_t keyed_batch::bytes() const {
  std::size_t total = 0;
  for (const keyed_rows& each : by_input_) total += each.rows ? each.rows->bytes() : 0;
  return total;
}

void keyed_batch::encode(std::string& out) const {
  inputs_.empty() ? by_input_.back().rows->encode(out) : to_table()->encode(out);
}

records_ptr keyed_batch::select(std::span<const std::uint32_t> rows) const {
  if (inputs_.empty() || rows.empty())
    return std::make_shared<keyed_batch>(select_keyed(by_input_.back(), rows), by_input_.size() - 1);
  std::vector<std::vector<std::uint32_t>> chosen(by_input_.size());
  std::vector<std::uint16_t> inputs;
  for (const std::uint32_t row : rows) chosen[inputs.emplace_back(inputs_.at(row))].push_back(own_rows_[row]);
  std::vector<keyed_rows> by_input(std::ranges::max(inputs) + 1U);
  for (std::size_t input = 0; input < by_input.size(); ++input) {
    if (!chosen[input].empty()) by_input[input] = select_keyed(by_input_[input], chosen[input]);
  }
  return std::make_shared<keyed_batch>(std::move(by_input), std::move(inputs));
}

records_ptr keyed_batch::interleave(std::span<const records* const> parts,
                                    std::span<const std::uint16_t> turns) const {
  struct place {
    std::uint16_t input = 0;
    /// Among the parts of that input.
    std::uint16_t part = 0;
  };
  std::vector<place> places(parts.size());
  std::vector<std::vector<keyed_rows>> grouped;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    if (parts[part] == nullptr) continue;
    const auto* keyed = dynamic_cast<const keyed_batch*>(parts[part]);
    const std::size_t input = keyed != nullptr ? keyed->by_input_.size() - 1 : 0;
    grouped.resize(std::max(grouped.size(), input + 1));
    places[part] = {static_cast<std::uint16_t>(input), static_cast<std::uint16_t>(grouped[input].size())};
    grouped[input].push_back(rows_of(*parts[part]));
  }
  if (grouped.back().size() == parts.size())
    return std::make_shared<keyed_batch>(interleave_keyed(grouped.back(), turns), grouped.size() - 1);

  std::vector<std::uint16_t> inputs(turns.size());
  for (std::size_t row = 0; row < turns.size(); ++row) inputs[row] = places[turns[row]].input;
  std::vector<keyed_rows> by_input(grouped.size());
  std::vector<std::uint16_t> own_turns(turns.size());
  for (std::size_t input = 0; input < grouped.size(); ++input) {
    std::size_t count = 0;
    for (std::size_t row = 0; grouped[input].size() > 1 && row < turns.size(); ++row) {
      own_turns[count] = places[turns[row]].part;
      count += inputs[row] == input ? 1 : 0;
    }
    if (!grouped[input].empty())
      by_input[input] = interleave_keyed(grouped[input], {own_turns.data(), count});
  }
  return std::make_shared<keyed_batch>(std::move(by_input), std::move(inputs));
}

std::shared_ptr<const table> keyed_batch::to_table() const {
  if (inputs_.empty()) return by_input_.back().rows->to_table();
  std::vector<const records*> parts;
  for (const keyed_rows& each : by_input_) parts.push_back(each.rows.get());
  return table().interleave(parts, inputs_)->to_table();
}

}  // namespace meander::detail
