#include <re2/re2.h>

#include <array>

#include <meander/expression.hpp>

#include "actors/engine/expr/functions.hpp"
#include "actors/engine/expr/operators.hpp"

namespace meander {
namespace {

constexpr int max_group = 31;

std::shared_ptr<const RE2> compile_pattern(const syntax::node& call) {
  RE2::Options settings;
  settings.set_log_errors(false);
  auto pattern = std::make_shared<const RE2>(literal_text(call, 1, "pattern"), settings);
  if (!pattern->ok())
    throw expression_error(call.operands[1].column, "a malformed pattern: " + pattern->error());
  return pattern;
}

int last_group(const RE2& pattern) {
  return std::min(pattern.NumberOfCapturingGroups(), max_group);
}

std::string valid_groups(const RE2& pattern) {
  return "a group from 0 to " + std::to_string(last_group(pattern));
}

std::shared_ptr<const void> prepare_like(const syntax::node& call) {
  return compile_pattern(call);
}

std::shared_ptr<const void> prepare_extract(const syntax::node& call) {
  auto pattern = compile_pattern(call);
  const value group = call.operands.back().constant;
  if (group.type() == value::kind::integer &&
      (group.as_integer() < 0 || group.as_integer() > last_group(*pattern))) {
    throw expression_error(call.operands.back().column, "expected " + valid_groups(*pattern));
  }
  return pattern;
}

std::shared_ptr<const void> prepare_replace(const syntax::node& call) {
  auto pattern = compile_pattern(call);
  std::string error;
  if (!pattern->CheckRewriteString(literal_text(call, 2, "replacement"), &error)) {
    throw expression_error(call.operands[2].column, "a malformed replacement: " + error);
  }
  return pattern;
}

const RE2& pattern_of(const invocation& call) {
  return *static_cast<const RE2*>(call.prepared);
}

value like(const invocation& call) {
  return value::boolean(RE2::PartialMatch(call.text(0), pattern_of(call)));
}

value extract(const invocation& call) {
  const RE2& pattern = pattern_of(call);
  // RE2 reports a group that took no part as a null pointer, so empty text must have another.
  const std::string_view text = call.text(0).empty() ? "" : call.text(0);
  const std::int64_t group = call.has(2) ? call.integer(2) : std::min(last_group(pattern), 1);
  if (group < 0 || group > last_group(pattern)) call.refuse(2, valid_groups(pattern));
  std::array<re2::StringPiece, max_group + 1> groups;
  if (!pattern.Match(text, 0, text.size(), RE2::UNANCHORED, groups.data(), static_cast<int>(group) + 1))
    return {};
  const re2::StringPiece found = groups[static_cast<std::size_t>(group)];
  return found.data() == nullptr ? value{} : value::text({found.data(), found.size()});
}

value replace_matches(const invocation& call) {
  std::string text(call.text(0));
  RE2::GlobalReplace(&text, pattern_of(call), call.text(2));
  return call.new_text(text);
}

constexpr function regexp_table[] = {
    {"regexp_like", 2, 2, yields::condition, like, false, prepare_like},
    {"regexp_extract", 2, 3, yields::text, extract, false, prepare_extract},
    {"regexp_replace", 3, 3, yields::text, replace_matches, false, prepare_replace},
};

}  // namespace

std::span<const function> regexp_functions() {
  return regexp_table;
}

}  // namespace meander
