#include "actors/engine/operators/join/stand_in.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "actors/engine/text/letter_case.hpp"

namespace meander::joining {
namespace {

class stand_in final : public operation {
 public:
  stand_in(pairing_rule rule, shape wanted) : rule_(std::move(rule)), wanted_(std::move(wanted)) {}

  void process(const step_input& in, step_output& out) override {
    if (!in.rows) return;
    const auto rows = in.rows->to_table();
    auto values = std::make_shared<table>();
    values->borrow_from(*rows);
    std::vector<std::vector<candidate>> by_shape;
    for (const shape_ptr& fields : rows->shapes())
      by_shape.push_back(candidates(*fields, in.inputs[0] > 0, *values));
    std::optional<cause> latest_without;
    for (cause row = 0; row < rows->size(); ++row) {
      const std::vector<candidate>& found = by_shape[rows->shape_index(row)];
      for (const candidate& each : found) values->add_row(each.shape_index)[0] = rows->cells(row)[each.cell];
      out.causes.resize(values->size(), row);
      if (found.empty() && (!latest_without || in.time(row) > in.time(*latest_without))) latest_without = row;
    }
    // The partner may lack the field too. All such rows get the same time, so the latest is backdated most.
    if (latest_without) {
      values->add_row(values->add_shape(std::make_shared<const shape>()));
      out.causes.push_back(*latest_without);
    }
    out.rows = std::move(values);
  }

 private:
  struct candidate {
    std::size_t cell;
    std::uint32_t shape_index;
  };

  std::vector<candidate> candidates(const shape& fields, bool may_get_prefix, table& values) const {
    std::vector<candidate> found;
    for (std::size_t cell = 0; cell < fields.size(); ++cell) {
      for (std::string name = fields[cell]; name.size() <= wanted_.front().size();
           name.insert(0, rule_.prefix)) {
        shape spelled{name};
        respell_columns(spelled, rule_.used);
        if (is_wanted(spelled.front(), wanted_))
          found.push_back({cell, values.add_shape(std::make_shared<const shape>(std::move(spelled)))});
        if (!may_get_prefix) break;
      }
    }
    return found;
  }

  pairing_rule rule_;
  shape wanted_;
};

}  // namespace

scan_stage join_stand_in(const pairing_rule& rule, timestamp within, shape wanted) {
  std::ranges::sort(wanted);
  wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());
  if (wanted.size() != 1) return {.is_unknowable = true};
  shape needs = wanted;
  while (needs.back().starts_with(rule.prefix)) needs.push_back(needs.back().substr(rule.prefix.size()));
  return {.needs = std::move(needs),
          .make = [rule, wanted](const task_context&) { return std::make_unique<stand_in>(rule, wanted); },
          .delay = within};
}

}  // namespace meander::joining
