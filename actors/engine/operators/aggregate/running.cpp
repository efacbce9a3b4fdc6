// Without a window: one row for each record, with its key's totals so far.

#include <meander/detail/keyed_store.hpp>

#include "actors/engine/operators/aggregate/calculator.hpp"
#include "actors/engine/operators/aggregate/key_lookahead.hpp"

namespace meander::aggregate {
namespace {

class running final : public key_checking_operation {
 public:
  explicit running(const plan& checked)
      : key_checking_operation(checked.key_types), keys_(checked.key), calculator_(checked) {}

  void restore(key_group group, std::string_view segment) override { store_.restore(group, segment); }
  void save(state_writer& out) override { store_.save(out); }
  bool save_some(state_writer& out, std::size_t bytes) override { return store_.save_some(out, bytes); }
  void inherit(operation& previous) override { store_.swap(dynamic_cast<running&>(previous).store_); }

  void process(const step_input& in, step_output& out) override {
    if (!in.rows) return;
    const auto rows = in.rows->to_table();
    calculator_.bind(*rows);
    calculator_.expect_rows(rows->size());
    out.causes.reserve(rows->size());
    lookahead_.for_each(*rows, keys_, store_, out, [&](cause row, const row_key& key) {
      key_types_.note(key.fields);
      calculator_.read(*rows, row);
      add(key);
      out.causes.push_back(row);
    });
    out.rows = calculator_.take_rows();
  }

 private:
  [[gnu::flatten]] void add(const row_key& key) {
    totals& state = store_.touch(key.bytes(), key.hash);
    before_ = state;
    try {
      calculator_.add(state);
      auto field = calculator_.heading().begin();
      for (const value each : key.fields) *field++ = each;
      calculator_.emit(state);
    } catch (const record_error&) {
      state = before_;
      if (state.accumulators.empty()) store_.erase(key.bytes(), key.hash);
      throw;
    }
  }

  key_reader keys_;
  key_lookahead lookahead_;
  calculator calculator_;
  detail::keyed_store<std::string, totals> store_;
  totals before_;
};

}  // namespace

std::unique_ptr<operation> make_running(const plan& checked) {
  return std::make_unique<running>(checked);
}

}  // namespace meander::aggregate
