#include "actors/engine/plan/amendment.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include <meander/error.hpp>
#include <meander/time.hpp>

namespace meander {
namespace {

/// The options that `set` leaves alone, and what to do instead.
constexpr std::pair<std::string_view, std::string_view> unsettable_options[] = {
    {"type", "add a component of the other type with 'meander split --mode configuration'"},
    {"input", "add a component with the other input with 'meander split --mode configuration'"},
    {"tasks", "use 'meander split' or 'meander merge'"},
    {"node", "use 'meander migrate'"},
    {"requires", "use 'meander migrate', or stop the job, edit it and use 'meander submit --resume'"},
    {"operation", "use 'meander switch'"},
    {"operations", "use 'meander split', 'meander merge' or 'meander migrate'"},
    {"ordered", "stop the job, edit it and use 'meander submit --resume'"},
    {"repeatable", "stop the job, edit it and use 'meander submit --resume'"},
};

std::vector<std::string> entry_names(const options& map) {
  std::vector<std::string> names;
  for (const options& entry : map.entries()) names.push_back(entry.name());
  return names;
}

options written_entry(const job_description& job, const std::string& component) {
  const options all = job.root["components"];
  if (options entry = all[component]) return entry;
  throw job_error("unknown component '" + component + "'; " + suggest(component, entry_names(all)));
}

job_description with_components(job_description job, options components) {
  job.root.set("components", std::move(components));
  return job;
}

options without_entries(const options& map, const std::vector<std::string>& names) {
  options rest = options::map().placed_at(map.place());
  for (const options& entry : map.entries()) {
    if (std::ranges::count(names, entry.name()) == 0) rest.set(entry.name(), entry);
  }
  return rest;
}

options placed_throughout(options part, const std::string& place) {
  if (part.type() == options::kind::list) {
    std::vector<options> items = part.items();
    for (options& item : items) item = placed_throughout(std::move(item), place);
    part = options::list(std::move(items));
  } else if (part.type() == options::kind::map) {
    for (const std::string& name : entry_names(part)) part.set(name, placed_throughout(part[name], place));
  }
  return part.placed_at(place);
}

/// Sets or removes what a dotted `path` leads to. `content` has its place even if it is absent.
options with_entry_at(options map, std::string_view path, const options& content) {
  const std::size_t dot = path.find('.');
  const std::string name(path.substr(0, dot));
  if (name.empty()) throw job_error(content.place() + ": expected an option, as in 'where' or 'window.size'");
  if (dot == std::string_view::npos) return content ? map.set(name, content) : without_entries(map, {name});

  options inner = map[name];
  if (!inner && !content) return map;
  if (!inner) inner = options::map().placed_at(content.place());
  if (inner.type() != options::kind::map) {
    throw job_error(content.place() + ": '" + name + "' is not a map, so it can only be set as a whole");
  }
  return map.set(name, with_entry_at(std::move(inner), path.substr(dot + 1), content));
}

options with_setting(options entry, const std::string& path, const options& content) {
  // Kept as not given, so that build_graph() still refuses a misspelt name.
  const bool removes_nothing = !content && !entry[path] && path.find('.') == std::string::npos;
  return removes_nothing ? entry.set(path, content) : with_entry_at(std::move(entry), path, content);
}

options branch_entry(options written, const std::string& component, const options& original) {
  const std::string name = written.name();
  if (written.place().empty()) written = placed_throughout(written, "branch of " + component);
  written.belonging_to("component '" + name + "'");
  if (written && written.type() != options::kind::map) {
    written.fail("expected its options, as in {type: filter, ...}");
  }
  if (written["type"]) {
    if (!written["input"]) written.set("input", options::scalar(component).placed_at(written.place()));
    return written;
  }
  options copy = without_entries(original, {"node"}).placed_at(written.place());
  for (const options& own : written.entries()) {
    if (own.name() != "type") copy = with_setting(std::move(copy), own.name(), own);
  }
  return copy;
}

}  // namespace

std::optional<timestamp> watermark_in(const options& settings) {
  if (std::ranges::count(settings.entries(), "watermark", &options::name) == 0) return std::nullopt;
  try {
    return parse_time(settings["watermark"] ? settings["watermark"].text() : "");
  } catch (const record_error& wrong) {
    throw job_error(std::string("'watermark' takes a time, such as 2024-05-01T12:00:00Z: ") + wrong.what());
  }
}

job_description with_settings(const job_description& job, const std::string& component,
                              const options& settings, bool sets_watermark_back) {
  options entry = written_entry(job, component);
  if (settings.type() != options::kind::map || settings.entries().empty()) {
    throw job_error("set " + component + ": name at least one option and its value");
  }
  for (const options& setting : settings.entries()) {
    const std::string& path = setting.name();
    if (sets_watermark_back && path == "watermark" && watermark_in(settings)) continue;
    const std::string place = "set " + component + "." + path;
    for (const auto& [name, instead] : unsettable_options) {
      if (name != path.substr(0, path.find('.'))) continue;
      throw job_error(place + ": '" + std::string(name) + "' cannot be set while the job runs; " +
                      std::string(instead));
    }
    entry = with_setting(std::move(entry), path, placed_throughout(setting, place));
  }
  return with_components(job, job.root["components"].set(component, std::move(entry)));
}

job_description with_branch(const job_description& job, const std::string& component,
                            const options& components) {
  const options original = written_entry(job, component);
  if (components.type() != options::kind::map || components.entries().empty()) {
    throw job_error("the branch of '" + component + "' has no components; give a map from names to options");
  }
  options all = job.root["components"];
  for (const options& written : components.entries()) {
    const options entry = branch_entry(written, component, original);
    if (all[written.name()]) {
      throw job_error(entry.place() + ": the job already has a component '" + written.name() +
                      "'; a branch needs new names");
    }
    all.set(written.name(), entry);
  }
  return with_components(job, std::move(all));
}

job_description without_components(const job_description& job, const std::vector<std::string>& names) {
  return with_components(job, without_entries(job.root["components"], names));
}

}  // namespace meander
