#pragma once

// The expression language of job files and subscriptions (docs/reference/expressions.md). An `expression` is
// parsed once and shared between threads. Each task makes its own `evaluator`, which finds the fields once
// for each shape of a table.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <meander/data_type.hpp>
#include <meander/error.hpp>
#include <meander/options.hpp>
#include <meander/table.hpp>
#include <meander/value.hpp>

namespace meander {

/// An expression is wrong. The message starts as in "column 7: ".
class expression_error : public job_error {
 public:
  expression_error(std::size_t column, const std::string& cause)
      : job_error("column " + std::to_string(column) + ": " + cause), column_(column) {}

  /// In characters, from 1.
  std::size_t column() const { return column_; }

 private:
  std::size_t column_;
};

/// Every field that a record can have, if that is known.
using known_fields = std::optional<std::vector<std::string>>;

/// Fails the option, with the nearest name, if `name` is not among the known fields.
void require_field(const options& option, std::string_view name, const known_fields& known);

struct aggregate_call;
struct expression_program;

class expression {
 public:
  /// Throws `expression_error`. The functions named in `aggregates` may be called besides the usual ones.
  static expression parse(std::string_view text, const std::vector<std::string>& aggregates = {});
  /// Parses an option and checks its fields: with `aggregates`, only those inside their calls. Throws
  /// `job_error` through options::fail().
  static expression from_option(const options& option, const known_fields& known,
                                const std::vector<std::string>& aggregates = {});
  /// For an option that names a field: the field of just that name, or else a path such as `a.b[0]`.
  static expression from_field_option(const options& option, const known_fields& known);

  /// The text with its spacing made regular, for telling whether an expression was edited.
  const std::string& normal_form() const;
  /// The top-level fields that it reads outside any aggregate call, each once.
  const std::vector<std::string>& fields() const;
  /// Its distinct calls of aggregate functions.
  const std::vector<aggregate_call>& aggregates() const;
  /// Of its results, where the fields have these types.
  data_type type(const field_types& fields) const;

  /// Owns the text that is written in the expression. A table that takes results must borrow() it.
  std::shared_ptr<const arena> literals() const;

  explicit expression(std::shared_ptr<const expression_program> program) : program_(std::move(program)) {}
  const expression_program& program() const { return *program_; }

 private:
  std::shared_ptr<const expression_program> program_;
};

/// A call such as `sum(a * 2)`. Whoever evaluates the enclosing expression supplies its result as a field.
struct aggregate_call {
  /// In lower case.
  std::string function;
  /// None for `count(*)`.
  std::vector<expression> arguments;
  /// The name of that field. It is the same for equal calls, and no real field can have it.
  std::string field;
};

/// Evaluation throws `record_error`. A result may point into the row, into `memory`, or into literals().
class evaluator {
 public:
  /// The most rows for evaluate_together().
  static constexpr std::size_t block_rows = 256;

  explicit evaluator(expression evaluated);

  const expression& evaluated() const { return expression_; }

  /// Prepares for rows of these shapes. Quick if they are the same as last time.
  void bind(std::span<const shape_ptr> shapes);
  void bind(const table& rows) { bind(rows.shapes()); }

  /// `cells` has the bound shape at `shape_index`.
  value evaluate(std::uint32_t shape_index, std::span<const value> cells, arena& memory) const {
    if (!plain_field_) return compute(shape_index, cells, memory);
    const std::int32_t cell = cells_[shape_index];
    return cell < 0 ? value{} : cells[static_cast<std::size_t>(cell)];
  }
  value evaluate(const table& rows, std::size_t row, arena& memory) const {
    return evaluate(rows.shape_index(row), rows.cells(row), memory);
  }
  /// The same, and quicker for rows that are asked for in order, since it computes a block of them at once.
  /// Requires that this very table was bound last, and has not changed since.
  value evaluate_in_turn(const table& rows, std::size_t row, arena& memory) {
    if (row - first_ahead_ < count_ahead_) return ahead_[row - first_ahead_];
    return tries_blocks_ && !plain_field_ ? look_ahead(rows, row, memory) : evaluate(rows, row, memory);
  }
  /// Quicker still: evaluates the `count` rows from `first`, which have one bound shape, into every
  /// `stride`th of `results`. Returns false, in place of throwing, where they must be evaluated one by one.
  bool evaluate_together(const table& rows, std::size_t first, std::size_t count, value* results,
                         std::size_t stride);
  /// False if evaluate_together() is sure to return false until the next bind().
  bool tries_together() const { return tries_blocks_; }

  /// Whether a result is TRUE, and not FALSE or NULL.
  bool is_true(value result) const {
    if (result.type() == value::kind::boolean) return result.as_boolean();
    require_null(result);
    return false;
  }
  bool matches(const table& rows, std::size_t row, arena& memory) const {
    return is_true(evaluate(rows, row, memory));
  }

 private:
  value look_ahead(const table& rows, std::size_t row, arena& memory);
  void require_null(value condition) const;
  value compute(std::uint32_t shape_index, std::span<const value> cells, arena& memory) const;

  expression expression_;
  /// The expression is just a field's name, as most keys and arguments are.
  bool plain_field_;
  std::vector<shape_ptr> shapes_;
  /// For each shape, and each field that the expression reads: the cell's index, or -1.
  std::vector<std::int32_t> cells_;
  bool tries_blocks_ = false;
  /// The results of `count_ahead_` rows from `first_ahead_`.
  std::vector<value> ahead_;
  std::size_t first_ahead_ = 0;
  std::size_t count_ahead_ = 0;
};

/// Negative, zero or positive. Numbers compare exactly by value, and text by its bytes. Throws `record_error`
/// for values that have no order between them, null included.
int compare_values(value left, value right);

/// Such as "the text 'abc'" or "the number 5", kept short, for messages.
std::string mention(value content);

}  // namespace meander
