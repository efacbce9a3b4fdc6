#pragma once

#include <memory>
#include <string>

#include "actors/engine/expr/syntax.hpp"

namespace meander::matching {

/// What a selector tests: a path of names such as `properties.mag`, or any other expression such as `n % 10`.
class subject {
 public:
  /// Follows each name in a path's name(). UTF-8 has no such byte.
  static constexpr char end_of_name = '\xff';

  subject() = default;
  /// `literals` owns the node's text. Throws `expression_error`.
  subject(const syntax::node& node, const std::shared_ptr<const arena>& literals);

  /// Subjects of one name have the same value in every event.
  const std::string& name() const { return name_; }
  bool is_path() const { return formula_ == nullptr; }

  /// Replaces `key` by that of its value in the event, or by one of family::failed.
  void read(value event, std::string& key) const;

 private:
  struct formula;

  std::string name_;
  std::shared_ptr<const formula> formula_;
};

}  // namespace meander::matching
