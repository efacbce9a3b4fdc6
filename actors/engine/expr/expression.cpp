#include <meander/expression.hpp>

#include <algorithm>

#include <meander/detail/column_evaluator.hpp>
#include <meander/detail/field_notes.hpp>

#include "actors/engine/expr/operators.hpp"
#include "actors/engine/expr/program.hpp"
#include "actors/engine/expr/type_check.hpp"
#include "actors/engine/expr/utf8.hpp"
#include "actors/engine/expr/vector_walk.hpp"

namespace meander {
namespace {

using syntax::form;

expression build(std::string_view text, syntax::tree tree, std::shared_ptr<const arena> literals,
                 std::vector<aggregate_call> aggregates = {}) {
  syntax::check_types(tree.root);
  auto program = std::make_shared<expression_program>();
  program->text = text;
  program->literals = std::move(literals);
  program->tree = std::move(tree);
  program->aggregates = std::move(aggregates);
  program->root = compile(program->tree.root, program->slots);
  for (const std::string& slot : program->slots) {
    if (std::ranges::count(program->aggregates, slot, &aggregate_call::field) == 0)
      program->fields.push_back(slot);
  }
  return expression(std::move(program));
}

/// The field that a path such as `a.b[0]` starts from; null for anything but a path.
const syntax::node* start_of_path(const syntax::node& node) {
  if (node.form == form::field) return &node;
  const bool step = node.form == form::subscript && node.operands[1].form == form::literal;
  return step ? start_of_path(node.operands[0]) : nullptr;
}

std::optional<syntax::node> parse_path(std::string_view text, arena& literals) {
  try {
    syntax::node root = syntax::parse(text, {}, literals).whole.root;
    if (start_of_path(root) != nullptr) return root;
    return std::nullopt;
  } catch (const expression_error&) {
    return std::nullopt;
  }
}

std::string unknown_field(std::string_view name, const std::vector<std::string>& known) {
  return "unknown field '" + std::string(name) + "'; " + suggest(name, known);
}

/// Refuses a path through values that were seen, if none had that member. Returns the node's path, or
/// nothing if it is not known to be one.
std::optional<std::string> require_members(const options& option, const syntax::node& node,
                                           const std::vector<std::string>& known) {
  if (node.form == form::field) return node.name;
  if (start_of_path(node) == nullptr) {
    for (const syntax::node& operand : node.operands) require_members(option, operand, known);
    return std::nullopt;
  }
  auto parent = require_members(option, node.operands[0], known);
  const value step = node.operands[1].constant;
  if (!parent || step.type() != value::kind::text) return parent;
  const std::string path = *parent + '.' + std::string(step.as_text());
  if (find_field(known, detail::member_entry(path))) return path;
  // A source lists its `optional_fields` as they are written.
  const auto vouches = [&](const std::string& name) { return name == path || name.starts_with(path + '.'); };
  const auto members = detail::members_of(*parent, known);
  if (!members || std::ranges::any_of(known, vouches)) return std::nullopt;
  const std::string cause = members->empty()
                                ? "unknown field '" + path + "'; '" + *parent + "' holds no object"
                                : unknown_field(path, *members);
  detail::unknown_field::raise(option, cause, detail::member_entry(path), known);
}

/// Requires a path.
std::string entry_path_of(const syntax::node& node) {
  if (node.form == form::field) return node.name;
  const value step = node.operands[1].constant;
  return entry_path_of(node.operands[0]) +
         (step.type() == value::kind::text ? '.' + std::string(step.as_text()) : "");
}

void require_fields(const options& option, const expression& checked, const known_fields& known) {
  if (!known) return;
  for (const std::string& name : checked.fields()) {
    if (find_field(*known, name)) continue;
    const bool quoted = option.text().find('"' + name + '"') != std::string::npos;
    detail::unknown_field::raise(
        option, unknown_field(name, *known) + (quoted ? " (text goes in single quotes)" : ""), name, *known);
  }
  require_members(option, checked.program().tree.root, *known);
}

}  // namespace

std::string expression_program::message_for(const std::string& cause) const {
  constexpr std::size_t most_characters = 100;
  const std::string_view start = utf8::prefix(text, most_characters);
  return cause + ", in `" + std::string(start) + (start.size() < text.size() ? "...`" : "`");
}

std::optional<std::string> detail::path_read_by(const expression& formula) {
  const syntax::node& root = formula.program().tree.root;
  return start_of_path(root) != nullptr ? std::optional(entry_path_of(root)) : std::nullopt;
}

void require_field(const options& option, std::string_view name, const known_fields& known) {
  if (known && !find_field(*known, name))
    detail::unknown_field::raise(option, unknown_field(name, *known), std::string(name), *known);
}

expression expression::parse(std::string_view text, const std::vector<std::string>& aggregates) {
  const auto literals = std::make_shared<arena>();
  syntax::parsed parsed = syntax::parse(text, aggregates, *literals);
  std::vector<aggregate_call> calls;
  for (syntax::aggregate& found : parsed.aggregates) {
    calls.push_back({found.function, {}, found.field});
    for (syntax::tree& argument : found.arguments) {
      calls.back().arguments.push_back(build(text, std::move(argument), literals));
    }
  }
  return build(text, std::move(parsed.whole), literals, std::move(calls));
}

expression expression::from_option(const options& option, const known_fields& known,
                                   const std::vector<std::string>& aggregates) {
  try {
    expression parsed = parse(option.text(), aggregates);
    // Outside its aggregate calls, such an expression reads something other than the input.
    if (aggregates.empty()) require_fields(option, parsed, known);
    for (const aggregate_call& call : parsed.aggregates()) {
      for (const expression& argument : call.arguments) require_fields(option, argument, known);
    }
    return parsed;
  } catch (const expression_error& error) {
    option.fail(error.what());
  }
}

expression expression::from_field_option(const options& option, const known_fields& known) {
  const std::string& name = option.text();
  const auto literals = std::make_shared<arena>();
  syntax::node root{.form = form::field, .name = name};
  auto path = parse_path(name, *literals);
  const std::string& start = path ? start_of_path(*path)->name : name;
  if (known && !find_field(*known, name) && !find_field(*known, start))
    detail::unknown_field::raise(option, unknown_field(start, *known), name, *known);
  if (known && path && !find_field(*known, name)) require_members(option, *path, *known);
  // Both readings stay, whatever is known: nodes that know more or less must still agree.
  if (path && path->name != name) {
    const std::size_t height = path->height + 1;
    root = {.form = form::coalesce, .operands = {std::move(root), std::move(*path)}, .height = height};
  }
  return build(name, {std::move(root), name}, literals);
}

const std::string& expression::normal_form() const {
  return program_->tree.normal_form;
}

const std::vector<std::string>& expression::fields() const {
  return program_->fields;
}

const std::vector<aggregate_call>& expression::aggregates() const {
  return program_->aggregates;
}

data_type expression::type(const field_types& fields) const {
  return syntax::infer_type(program_->tree.root, fields);
}

std::shared_ptr<const arena> expression::literals() const {
  return program_->literals;
}

evaluator::evaluator(expression evaluated)
    : expression_(std::move(evaluated)), plain_field_(expression_.program().tree.root.form == form::field) {}

void evaluator::bind(std::span<const shape_ptr> shapes) {
  count_ahead_ = 0;
  tries_blocks_ = true;
  if (std::ranges::equal(shapes, shapes_)) return;
  shapes_.assign(shapes.begin(), shapes.end());
  cells_.clear();
  for (const shape_ptr& fields : shapes) {
    for (const std::string& name : expression_.program().slots) {
      const auto cell = find_field(*fields, name);
      cells_.push_back(cell ? static_cast<std::int32_t>(*cell) : -1);
    }
  }
}

value evaluator::compute(std::uint32_t shape_index, std::span<const value> cells, arena& memory) const {
  const expression_program& program = expression_.program();
  try {
    return evaluate_record(program.root, cells.data(), cells_.data() + shape_index * program.slots.size(),
                           memory);
  } catch (const record_error& error) {
    throw record_error(program.message_for(error.what()));
  }
}

value evaluator::look_ahead(const table& rows, std::size_t row, arena& memory) {
  constexpr std::size_t fewest_worthwhile = 8;
  const std::uint32_t shape_index = rows.shape_index(row);
  const std::size_t most = std::min(block_rows, rows.size() - row);
  std::size_t count = rows.shapes().size() == 1 ? most : 1;
  while (count < most && rows.shape_index(row + count) == shape_index) ++count;
  ahead_.resize(block_rows);
  count_ahead_ = 0;
  if (count < fewest_worthwhile || !evaluate_together(rows, row, count, ahead_.data(), 1))
    return evaluate(rows, row, memory);
  first_ahead_ = row;
  count_ahead_ = count;
  return ahead_.front();
}

bool evaluator::evaluate_together(const table& rows, std::size_t first, std::size_t count, value* results,
                                  std::size_t stride) {
  if (!tries_blocks_) return false;
  const expression_program& program = expression_.program();
  std::vector<detail::column> inputs;
  for (std::size_t slot = 0; slot < program.slots.size(); ++slot) {
    const std::int32_t cell = cells_[rows.shape_index(first) * program.slots.size() + slot];
    detail::column_builder input(count);
    for (std::size_t row = first; row < first + count; ++row)
      input.append(cell < 0 ? value() : rows.cells(row)[cell]);
    inputs.push_back(std::move(input).finish());
  }
  const detail::column_batch block(std::make_shared<const shape>(program.slots), std::move(inputs), count,
                                   {});
  arena none;
  const auto computed = detail::evaluate_within(expression_, block, none, 0);
  for (std::size_t row = 0; computed && row < count; ++row) results[row * stride] = (*computed)[row];
  // A table with one block that fails or needs memory often has more.
  tries_blocks_ = computed.has_value();
  return tries_blocks_;
}

void evaluator::require_null(value condition) const {
  try {
    operators::truth(condition);
  } catch (const record_error& error) {
    throw record_error(expression_.program().message_for(error.what()));
  }
}

}  // namespace meander
