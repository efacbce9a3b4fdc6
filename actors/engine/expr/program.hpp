#pragma once

// What an `expression` holds.

#include <memory>
#include <string>
#include <vector>

#include <meander/expression.hpp>

#include "actors/engine/expr/syntax.hpp"
#include "actors/engine/expr/term.hpp"

namespace meander {

struct expression_program {
  /// For messages.
  std::string text;
  std::shared_ptr<const arena> literals;
  syntax::tree tree;
  std::vector<aggregate_call> aggregates;
  /// The fields that it reads, those that stand for aggregate calls included.
  std::vector<std::string> slots;
  /// The same without those.
  std::vector<std::string> fields;
  term root;

  /// Why a record failed, with the start of the text.
  std::string message_for(const std::string& cause) const;
};

}  // namespace meander
