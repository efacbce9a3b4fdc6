#include "apps/forms/change_form.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include <meander/error.hpp>
#include <meander/operation.hpp>

#include "actors/control/adaptation/change_text.hpp"
#include "apps/forms/job_file.hpp"
#include "apps/forms/terminal.hpp"

namespace meander {
namespace {

// In the order of their enums.
const std::vector<std::string> change_kinds{"migrate", "split", "merge", "set", "switch"};
const std::vector<std::string> split_modes{"parallel", "redundant", "configuration"};
const std::vector<std::string> move_protocols{"rollforward", "rollback", "auto"};
const std::vector<std::string> consistency_levels{"strong", "weak"};

change::kind kind_of_change(const options& form) {
  if (form.type() != options::kind::map) form.fail("a change is a map, such as {split: weekly, tasks: 4}");
  const auto is_given = [&](const std::string& kind) { return static_cast<bool>(form[kind]); };
  if (std::ranges::count_if(change_kinds, is_given) != 1) {
    form.fail("a change has exactly one of the keys " + joined(change_kinds));
  }
  return static_cast<change::kind>(std::ranges::find_if(change_kinds, is_given) - change_kinds.begin());
}

std::vector<std::string> keys_of_change(change::kind what, change::split_mode mode) {
  if (what == change::kind::migrate) return {"migrate", "to", "protocol"};
  if (what == change::kind::set) return {"set", "options"};
  if (what == change::kind::switch_operation) return {"switch", "to", "protocol", "consistency"};
  const std::string& kind = change_kinds[static_cast<std::size_t>(what)];
  if (mode != change::split_mode::configuration) return {kind, "tasks", "mode"};
  if (what == change::kind::split) return {kind, "mode", "branch"};
  return {kind, "mode"};
}

const options& filled_map(const options& given, const std::string& content) {
  if (given.type() != options::kind::map || given.entries().empty())
    given.fail("expected a map of " + content);
  return given;
}

options branch_components(const options& branch) {
  filled_map(branch, "the branch's components, as in a job file");
  if (!branch["components"]) return branch;
  branch.allow_only({"components"});
  return filled_map(branch["components"], "the branch's components");
}

std::string anchored_path(const std::string& path, const std::string& folder) {
  return path.empty() || path == "-" || path.starts_with('/') ? path : folder + "/" + path;
}

void anchor_option(options& map, const std::string& key, const std::string& folder) {
  const options path = map[key];
  if (path.type() != options::kind::scalar) return;
  map.set(key, options::scalar(anchored_path(path.text(), folder)).placed_at(path.place()));
}

/// Which options of a plug-in are paths is known only to the plug-in, so those are left as they are.
options anchored_branch(options components, const std::string& folder) {
  for (options component : options(components).entries()) {
    if (component.type() != options::kind::map) continue;
    const std::string type = component["type"] ? component["type"].text() : "";
    if (type.empty() || type == "file_source" || type == "file_sink")
      anchor_option(component, "path", folder);
    if (type.empty() || type == "lookup") anchor_option(component, "table", folder);
    for (const char* key : {"on_error", "on_late"}) {
      options request = component[key];
      if (request.type() != options::kind::map) continue;
      anchor_option(request, "dead_letter", folder);
      component.set(key, request);
    }
    components.set(component.name(), component);
  }
  return components;
}

options with_branch_read(options form, const std::string& folder) {
  if (form.type() != options::kind::map || !form["branch"]) return form;
  const options branch = form["branch"];
  return form.set("branch", branch.type() == options::kind::scalar
                                ? read_branch_file(anchored_path(branch.text(), folder))
                                : anchored_branch(branch_components(branch), folder));
}

}  // namespace

std::uint16_t read_task_count(const options& given) {
  // Only the controller knows the copies, and with them the exact limit.
  const std::int64_t count = given.integer();
  if (count < 1 || count > UINT16_MAX) {
    given.fail("a component has from 1 to " + std::to_string(key_group_count) +
               " tasks, besides their redundant copies, not " + given.text());
  }
  return static_cast<std::uint16_t>(count);
}

change::split_mode read_split_mode(const options& given) {
  return static_cast<change::split_mode>(given ? given.one_of(split_modes) : 0);
}

change::move_protocol read_move_protocol(const options& given) {
  return static_cast<change::move_protocol>(given ? given.one_of({move_protocols[0], move_protocols[1]}) : 0);
}

change read_switch(std::string component, const options& operation, const options& protocol,
                   const options& consistency) {
  change wanted = change::switch_to(std::move(component), operation.text());
  if (protocol) wanted.protocol = static_cast<change::move_protocol>(protocol.one_of(move_protocols));
  if (consistency)
    wanted.consistency = static_cast<change::consistency_level>(consistency.one_of(consistency_levels));
  return wanted;
}

std::string read_node_name(const options& name) {
  constexpr std::size_t max_name_bytes = 64;
  const std::string& text = name.text();
  const auto allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
  };
  if (text.empty() || text.size() > max_name_bytes || !std::ranges::all_of(text, allowed) || text[0] == '-' ||
      text[0] == '.') {
    name.fail("'" + text +
              "' cannot name a node: use up to 64 letters, digits, '-', '_' and '.', and start with "
              "neither '-' nor '.'");
  }
  return text;
}

change read_migrant(const options& given) {
  const std::string& text = given.text();
  const std::size_t slash = text.find('/');
  change move = change::migrate(text.substr(0, slash), "");
  if (slash == std::string::npos) return move;
  if (text.substr(slash + 1) == "head") {
    move.task = change::head;
    return move;
  }
  const char* const end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data() + slash + 1, end, move.task.emplace());
  if (error != std::errc() || rest != end) {
    given.fail("a task is a number from 0, not '" + text.substr(slash + 1) + "'");
  }
  return move;
}

change read_change(const options& form, const std::vector<std::string>& extra_keys) {
  const change::kind what = kind_of_change(form);
  const change::split_mode mode = read_split_mode(form["mode"]);
  std::vector<std::string> keys = keys_of_change(what, mode);
  keys.insert(keys.end(), extra_keys.begin(), extra_keys.end());
  form.allow_only(keys);

  const options subject = form[keys.front()];
  change wanted{.what = what, .component = subject.text(), .mode = mode};
  if (what == change::kind::migrate) {
    wanted = read_migrant(subject);
    if (form["to"]) wanted.node = form["to"].text();
    wanted.protocol = read_move_protocol(form["protocol"]);
  } else if (what == change::kind::switch_operation) {
    wanted = read_switch(subject.text(), form["to"], form["protocol"], form["consistency"]);
  } else if (what == change::kind::set) {
    wanted.settings = filled_map(form["options"], "options and their new values");
  } else if (mode != change::split_mode::configuration) {
    wanted.tasks = read_task_count(form["tasks"]);
  } else if (what == change::kind::split) {
    wanted.settings = branch_components(form["branch"]);
  }
  if (wanted.component.empty()) subject.fail("name a component");
  return wanted;
}

std::vector<change> read_changes(const options& forms) {
  std::vector<change> changes;
  for (const options& form : forms.items()) changes.push_back(read_change(form));
  if (changes.empty()) forms.fail("expected a list of changes, such as [{split: weekly, tasks: 4}]");
  return changes;
}

options change_form(const change& wanted) {
  options form = options::map();
  const auto put = [&](const std::string& key, const std::string& text) {
    form.set(key, options::scalar(text));
  };
  put(change_kinds[static_cast<std::size_t>(wanted.what)],
      wanted.component + (wanted.task ? "/" + task_name(*wanted.task) : ""));
  if (wanted.what == change::kind::set) return form.set("options", wanted.settings);
  if (wanted.what == change::kind::switch_operation) {
    put("to", wanted.operation);
    put("protocol", move_protocols[static_cast<std::size_t>(wanted.protocol)]);
    put("consistency", consistency_levels[static_cast<std::size_t>(wanted.consistency)]);
    return form;
  }
  if (wanted.what == change::kind::migrate) {
    if (!wanted.node.empty()) put("to", wanted.node);
    if (wanted.protocol == change::move_protocol::rollback) put("protocol", move_protocols[1]);
    return form;
  }
  const bool of_branch = wanted.mode == change::split_mode::configuration;
  if (!of_branch) put("tasks", std::to_string(wanted.tasks));
  if (wanted.mode != change::split_mode::parallel)
    put("mode", split_modes[static_cast<std::size_t>(wanted.mode)]);
  if (of_branch && wanted.what == change::kind::split) {
    // Wrapped, lest a component named "components" be taken for the wrapping.
    form.set("branch", options::map().set("components", wanted.settings));
  }
  return form;
}

options read_branch_file(const std::string& path) {
  const yaml_file file = read_yaml_file(path, "branch file");
  return anchored_branch(branch_components(file.root), file.folder);
}

change_file read_change_file(const std::string& path) {
  const yaml_file file = read_yaml_file(path, "file of changes");
  const bool wrapped = file.root.type() == options::kind::map && file.root["changes"];
  if (wrapped) file.root.allow_only({"changes", "why"});
  const options listed = wrapped ? file.root["changes"] : file.root;
  std::vector<options> forms;
  for (const options& form : listed.items()) forms.push_back(with_branch_read(form, file.folder));
  return {.changes = read_changes(options::list(std::move(forms)).placed_at(listed.place())),
          .why = wrapped && file.root["why"] ? file.root["why"].text() : ""};
}

}  // namespace meander
