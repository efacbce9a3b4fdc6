#include "actors/control/adaptation/change_text.hpp"

#include <fmt/core.h>

#include "actors/control/adaptation/credentials.hpp"

namespace meander {
namespace {

std::string describe_change(const change& one) {
  if (one.what == change::kind::migrate) {
    return fmt::format("migrate {}{} to {}{}", one.component, one.task ? "/" + task_name(*one.task) : "",
                       one.node.empty() ? "another node" : one.node,
                       one.protocol == change::move_protocol::rollback ? " by rollback" : "");
  }
  if (one.what == change::kind::switch_operation) {
    return fmt::format("switch {} to {}{}", one.component, one.operation,
                       one.consistency == change::consistency_level::weak ? ", weakly" : "");
  }
  const bool splits = one.what == change::kind::split;
  std::string named;
  for (const options& each :
       one.settings.type() == options::kind::map ? one.settings.entries() : std::vector<options>{}) {
    named += " " + each.name();
    const bool is_shown = each.type() == options::kind::scalar && !may_hold_credential(each.name());
    if (!splits) named += "=" + (is_shown ? each.text() : each ? "..." : "");
  }
  if (one.what == change::kind::set) return "set " + one.component + named;
  if (one.mode == change::split_mode::configuration) {
    return splits ? fmt::format("branch from {}:{}", one.component, named)
                  : "remove the branch of " + one.component;
  }
  return fmt::format("{} {} to {} {}task{}", splits ? "split" : "merge", one.component, one.tasks,
                     splits && one.mode == change::split_mode::redundant ? "redundant " : "",
                     one.tasks == 1 ? "" : "s");
}

}  // namespace

std::string task_name(std::uint16_t task) {
  return task == change::head ? "head" : std::to_string(task);
}

std::string describe_changes(const std::vector<change>& changes) {
  constexpr std::size_t longest = 300;
  std::string words;
  for (const change& each : changes) words += (words.empty() ? "" : "; ") + describe_change(each);
  return words.size() <= longest ? words : words.substr(0, longest) + "...";
}

}  // namespace meander
