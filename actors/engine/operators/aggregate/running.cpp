// Without a window: one row for each record, with its key's totals so far.

#include <array>
#include <utility>

#include <meander/detail/keyed_store.hpp>

#include "actors/engine/operators/aggregate/calculator.hpp"
#include "actors/engine/operators/aggregate/key_lookahead.hpp"
#include "actors/engine/operators/aggregate/keys.hpp"

namespace meander::aggregate {
namespace {

class running final : public key_checking_operation {
 public:
  explicit running(const plan& checked)
      : key_checking_operation(checked.key_types),
        fields_(checked.output_fields),
        has_several_calls_(checked.calls.size() > 1),
        keys_(checked.key),
        calculator_(checked),
        cells_(checked.results.size()) {}

  void restore(key_group group, std::string_view segment) override { store_.restore(group, segment); }
  void save(state_writer& out) override { store_.save(out); }
  bool save_some(state_writer& out, std::size_t bytes) override { return store_.save_some(out, bytes); }
  void inherit(operation& previous) override { store_.swap(dynamic_cast<running&>(previous).store_); }

  void process(const step_input& in, step_output& out) override {
    if (!in.rows) return;
    const detail::keyed_rows input = detail::keyed_batch::rows_of(*in.rows);
    keys_.read(input);
    key_types_.note(keys_);
    calculator_.bind(*input.rows);
    std::vector<detail::column_builder> results;
    while (results.size() < cells_.size()) results.emplace_back(keys_.size());
    auto memory = std::make_shared<arena>();

    const auto add_row = [&](cause row, std::uint32_t likely) {
      add(row, likely, *memory);
      for (std::size_t result = 0; result < cells_.size(); ++result) results[result].append(cells_[result]);
    };
    const bool by_blocks = calculator_.has_integers() && !keys_.has_errors();
    for_each_block(keys_.hashes(), store_, has_several_calls_ ? 1 : 0,
                   [&](cause first, std::span<const std::uint32_t> likely) {
                     return (by_blocks && add_block(first, likely, results)) ||
                            take_each(first, likely, out, add_row);
                   });

    const std::size_t size = keys_.size() - out.rejected.size();
    if (size == 0) return;
    std::vector<detail::column> columns = key_columns(out, *memory);
    for (detail::column_builder& each : results) columns.push_back(std::move(each).finish());
    out.rows = std::make_shared<detail::column_batch>(fields_, std::move(columns), size,
                                                      detail::lenders{.arenas = {std::move(memory)}});
  }

 private:
  /// If it returns false, it has at most added keys, whose first rows cannot be rejected.
  [[gnu::flatten]] bool add_block(cause first, std::span<const std::uint32_t> likely,
                                  std::span<detail::column_builder> results) {
    std::array<accumulator*, block_keys> rows;
    const key_view* const keys = &keys_.key(first);
    const std::uint64_t* const hashes = &keys_.hashes()[first];
    // A new key may move the states that were found before it.
    for (bool has_new_key = true; std::exchange(has_new_key, false);) {
      for (std::size_t row = 0; row < likely.size(); ++row) {
        totals& state = store_.touch(keys[row], hashes[row], likely[row]);
        if (state.accumulators.empty()) {
          calculator_.size(state);
          has_new_key = true;
        }
        rows[row] = state.accumulators.data();
      }
    }
    return calculator_.add_integers({rows.data(), likely.size()}, first, results);
  }

  /// Leaves the computed fields in `cells_`.
  void add(cause row, std::uint32_t likely, arena& memory) {
    totals& state = store_.touch(keys_.key(row), keys_.hashes()[row], likely);
    const bool may_undo = !calculator_.has_plain_results();
    if (may_undo) before_ = state;
    try {
      calculator_.read(row);
      calculator_.add_or_leave(state);
      if (may_undo) std::ranges::copy(keys_.fields(row), calculator_.heading().begin());
      calculator_.compute(state, cells_.data(), memory);
    } catch (const record_error&) {
      if (may_undo) state = before_;
      if (state.accumulators.empty()) store_.erase(keys_.key(row), keys_.hashes()[row]);
      throw;
    }
  }

  /// Of the rows that were not rejected, which become the causes. Numbers are shared with the input.
  std::vector<detail::column> key_columns(step_output& out, arena& memory) const {
    std::vector<detail::column> columns = keys_.columns();
    if (!out.rejected.empty()) {
      auto rejected = out.rejected.begin();
      for (cause row = 0; row < keys_.size(); ++row) {
        if (rejected != out.rejected.end() && rejected->of == row) {
          ++rejected;
        } else {
          out.causes.push_back(row);
        }
      }
      detail::column::select(columns, out.causes);
    }
    for (detail::column& field : columns) {
      if (field.type() == detail::column::kind::integer || field.type() == detail::column::kind::real)
        continue;
      detail::column_builder copy(field.size());
      for (std::size_t row = 0; row < field.size(); ++row) copy.append(owned(field[row], memory));
      field = std::move(copy).finish();
    }
    return columns;
  }

  shape_ptr fields_;
  /// Then a state's accumulators lie apart from it.
  bool has_several_calls_;
  key_reader keys_;
  calculator calculator_;
  detail::keyed_store<stored_key, totals> store_;
  totals before_;
  std::vector<value> cells_;
};

}  // namespace

std::unique_ptr<operation> make_running(const plan& checked) {
  return std::make_unique<running>(checked);
}

}  // namespace meander::aggregate
