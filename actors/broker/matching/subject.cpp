#include "actors/broker/matching/subject.hpp"

#include <numeric>

#include <meander/json.hpp>

#include "actors/broker/matching/key_set.hpp"
#include "actors/engine/expr/operators.hpp"
#include "actors/engine/expr/vector_walk.hpp"

namespace meander::matching {
namespace {

bool append_path(const syntax::node& node, std::string& name) {
  if (node.form == syntax::form::field) {
    name += node.name;
  } else if (node.form == syntax::form::subscript && node.operands[1].constant.type() == value::kind::text &&
             append_path(node.operands[0], name)) {
    name += node.operands[1].constant.as_text();
  } else {
    return false;
  }
  name += subject::end_of_name;
  return true;
}

/// Trees that differ in more than their columns are spelled differently.
void append_tree(const syntax::node& node, std::string& name) {
  name += '(';
  name += static_cast<char>(node.form);
  name += static_cast<char>(node.target);
  append_json(name, value::text(node.name));
  append_json(name, node.constant);
  for (const syntax::node& operand : node.operands) append_tree(operand, name);
  name += ')';
}

value follow_path(value whole, std::string_view path) {
  while (!path.empty()) {
    const std::size_t end = path.find(subject::end_of_name);
    whole = operators::subscript(whole, value::text(path.substr(0, end)));
    path.remove_prefix(end + 1);
  }
  return whole;
}

}  // namespace

struct subject::formula {
  std::shared_ptr<const arena> literals;
  std::vector<std::string> fields;
  /// 0, 1, 2...: the cells are laid out as the fields are.
  std::vector<std::int32_t> cell_of_slot;
  term root;
};

subject::subject(const syntax::node& node, const std::shared_ptr<const arena>& literals) {
  if (append_path(node, name_)) return;
  append_tree(node, name_);
  auto made = std::make_shared<formula>();
  made->literals = literals;
  made->root = compile(node, made->fields);
  made->cell_of_slot.resize(made->fields.size());
  std::iota(made->cell_of_slot.begin(), made->cell_of_slot.end(), 0);
  formula_ = std::move(made);
}

void subject::read(value event, std::string& key) const {
  if (is_path()) return write_key(follow_path(event, name_), key);
  thread_local arena scratch;
  scratch.clear();
  const std::span<value> cells = scratch.new_values(formula_->fields.size());
  for (std::size_t slot = 0; slot < cells.size(); ++slot) {
    cells[slot] = operators::subscript(event, value::text(formula_->fields[slot]));
  }
  try {
    write_key(evaluate_record(formula_->root, cells.data(), formula_->cell_of_slot.data(), scratch), key);
  } catch (const record_error&) {
    key = start_of(family::failed);
  }
}

}  // namespace meander::matching
