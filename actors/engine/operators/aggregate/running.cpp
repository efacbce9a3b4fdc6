// Without a window: one row for each record, with its key's totals so far.

#include <meander/detail/keyed_store.hpp>

#include "actors/engine/operators/aggregate/calculator.hpp"
#include "actors/engine/operators/aggregate/key_lookahead.hpp"
#include "actors/engine/operators/projection.hpp"

namespace meander::aggregate {
namespace {

class running final : public key_checking_operation {
 public:
  explicit running(const plan& checked)
      : key_checking_operation(checked.key_types),
        fields_(checked.output_fields),
        keys_(checked.key),
        calculator_(checked),
        cells_(fields_->size()) {}

  void restore(key_group group, std::string_view segment) override { store_.restore(group, segment); }
  void save(state_writer& out) override { store_.save(out); }
  bool save_some(state_writer& out, std::size_t bytes) override { return store_.save_some(out, bytes); }
  void inherit(operation& previous) override { store_.swap(dynamic_cast<running&>(previous).store_); }

  [[gnu::flatten]] void process(const step_input& in, step_output& out) override {
    if (!in.rows) return;
    const records_ptr rows = detail::columns_or_table(*in.rows);
    keys_.bind(*rows);
    calculator_.bind(*rows);
    projection made(fields_, shared_keys(), rows->size());
    const std::size_t key_fields = calculator_.heading().size();
    const bool copies_key = made.open_fields().front() < key_fields;
    const auto read = [&](std::size_t first, key_block& block) { keys_.read_block(first, block); };
    lookahead_.for_each(rows->size(), read, store_, out, [&](cause row, const row_key& key) {
      // The keys of one column of integers are all of one kind.
      if (row == 0 || !keys_.has_integers()) key_types_.note(key.fields);
      totals& state = store_.touch(key.probe(), key.hash);
      if (!calculator_.add_integers(state, row, &cells_[key_fields])) add(row, key, state, made.memory());
      for (std::size_t field = 0; copies_key && field < key_fields; ++field)
        cells_[field] = owned(key.fields[field], made.memory());
      made.add_row(row, cells_);
    });
    out.rows = std::move(made).finish({}, out.causes);
  }

 private:
  /// For each output field: the input's own column, if it is a key that points to nothing.
  std::vector<std::optional<detail::column>> shared_keys() {
    std::vector<std::optional<detail::column>> shared(fields_->size());
    for (std::size_t field = 0; field < calculator_.heading().size(); ++field) {
      const std::optional<detail::column>& key = keys_.field(field);
      if (key && key->type() != detail::column::kind::variant) shared[field] = key;
    }
    return shared;
  }

  /// Leaves the computed fields in `cells_`.
  [[gnu::noinline]] void add(cause row, const row_key& key, totals& state, arena& memory) {
    const bool may_undo = !calculator_.has_plain_results();
    if (may_undo) before_ = state;
    try {
      calculator_.read(row);
      calculator_.add_or_leave(state);
      std::ranges::copy(key.fields, calculator_.heading().begin());
      calculator_.compute(state, &cells_[key.fields.size()], memory);
    } catch (const record_error&) {
      if (may_undo) state = before_;
      if (state.accumulators.empty()) store_.erase(key.bytes(), key.hash);
      throw;
    }
  }

  shape_ptr fields_;
  key_reader keys_;
  key_lookahead lookahead_;
  calculator calculator_;
  detail::keyed_store<std::string, totals> store_;
  totals before_;
  std::vector<value> cells_;
};

}  // namespace

std::unique_ptr<operation> make_running(const plan& checked) {
  return std::make_unique<running>(checked);
}

}  // namespace meander::aggregate
