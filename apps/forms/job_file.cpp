#include "apps/forms/job_file.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <system_error>
#include <utility>

#include "apps/forms/job_file_parts.hpp"
#include "apps/forms/terminal.hpp"

namespace meander {
namespace {

using job_file_parts::text_origin;

/// Reads one byte more than a job file may have, so that an endless input is refused too.
std::string read_bounded(const std::string& path, const std::string& noun) {
  const auto unreadable = [&] {
    return job_error(path + ": " +
                     (errno == EISDIR
                          ? "this is a folder, not a " + noun
                          : "cannot read the " + noun + ": " + std::generic_category().message(errno)));
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> in(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!in) throw unreadable();
  std::string bytes(max_job_file_bytes + 1, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), in.get()));
  if (std::ferror(in.get()) != 0) throw unreadable();
  return bytes;
}

/// A job that comes through a pipe has no folder of its own, and takes the current one.
std::string folder_of(const std::string& path) {
  namespace fs = std::filesystem;
  try {
    if (!fs::is_regular_file(path) || path == "/dev/stdin") return fs::current_path().string();
    return fs::canonical(fs::absolute(path).parent_path()).string();
  } catch (const fs::filesystem_error& error) {
    throw job_error(path + ": cannot find the job file's folder: " + error.code().message());
  }
}

/// Only a list or a map goes through YAML, which would take an expression's quotes, '#' and ': ' for its own.
options parse_override_value(const std::string& text, const text_origin& origin) {
  const bool is_list = text.starts_with('[') && text.ends_with(']');
  const bool is_map = text.starts_with('{') && text.ends_with('}');
  if (is_list || is_map) return job_file_parts::parse_yaml(text, origin);
  options value = text.empty() || text == "null" ? options{} : options::scalar(text);
  return value.placed_at(origin.name);
}

/// `part` with `value` at the path `keys`. An absent value removes what is there.
options overridden(options part, std::span<const std::string> keys, const options& value) {
  if (keys.empty()) return value;
  if (part.type() != options::kind::map) part = options::map().placed_at(value.place());
  const std::string& key = keys.front();
  if (keys.size() == 1 && !value && part[key]) return without_keys(part, {key});
  part.set(key, overridden(part[key], keys.subspan(1), value));
  return part;
}

void apply_override(options& root, const std::string& argument) {
  const std::string assignment = job_file_parts::decode_text(argument, {.name = "--set", .has_lines = false});
  const std::size_t equals = assignment.find('=');
  const std::string target = assignment.substr(0, equals);
  const text_origin origin{.name = "--set " + target, .has_lines = false};
  std::vector<std::string> keys = split_at('.', target);
  if (equals == std::string::npos || std::ranges::count(keys, "") > 0 ||
      keys.size() >= job_file_parts::max_depth) {
    origin.fail(1, "expected COMPONENT.OPTION=VALUE or SETTING=VALUE, as in weekly.tasks=4");
  }

  if (keys.size() > 1) {
    std::vector<std::string> components;
    for (const options& component : root["components"].entries()) components.push_back(component.name());
    if (std::ranges::count(components, keys.front()) == 0) {
      origin.fail(1, "unknown component '" + keys.front() + "'; " + suggest(keys.front(), components));
    }
    keys.insert(keys.begin(), "components");
  }
  root = overridden(std::move(root), keys, parse_override_value(assignment.substr(equals + 1), origin));
}

}  // namespace

job_description read_job_file(const std::string& path, const std::vector<std::string>& overrides) {
  const std::string bytes = read_bounded(path, "job file");
  return parse_job(bytes, path, folder_of(path), overrides);
}

job_description parse_job(std::string_view bytes, const std::string& name, std::string folder,
                          const std::vector<std::string>& overrides) {
  const text_origin origin{.name = name};
  if (bytes.size() > max_job_file_bytes) {
    origin.fail(1, "a job file has at most " + std::to_string(max_job_file_bytes >> 20) + " MiB");
  }
  options root = job_file_parts::parse_yaml(job_file_parts::decode_text(bytes, origin), origin);
  if (!root) origin.fail(1, "the job file is empty; it needs the keys 'job' and 'components'");
  if (root.type() != options::kind::map) root.fail("a job is a map with the keys 'job' and 'components'");
  for (const std::string& argument : overrides) apply_override(root, argument);
  return {.root = std::move(root), .folder = std::move(folder)};
}

options parse_assignments(const std::vector<std::string>& assignments) {
  options settings = options::map();
  for (const std::string& argument : assignments) {
    const std::string text = job_file_parts::decode_text(argument, {.name = "set", .has_lines = false});
    const std::size_t equals = text.find('=');
    const std::string key = text.substr(0, equals);
    const text_origin origin{.name = "set " + key, .has_lines = false};
    const std::vector<std::string> keys = split_at('.', key);
    if (equals == std::string::npos || std::ranges::count(keys, "") > 0 ||
        keys.size() >= job_file_parts::max_depth) {
      origin.fail(1, "expected KEY=VALUE, as in rate=5000");
    }
    settings.set(key, parse_override_value(text.substr(equals + 1), origin));
  }
  return settings;
}

options without_keys(const options& map, const std::vector<std::string>& keys) {
  options rest = options::map();
  for (const options& entry : map.entries()) {
    if (std::ranges::count(keys, entry.name()) == 0) rest.set(entry.name(), entry);
  }
  return rest.placed_at(map.place());
}

yaml_file read_yaml_file(const std::string& path, const std::string& noun) {
  const text_origin origin{.name = path};
  const std::string bytes = read_bounded(path, noun);
  if (bytes.size() > max_job_file_bytes) origin.fail(1, "a " + noun + " has at most 1 MiB");
  options root = job_file_parts::parse_yaml(job_file_parts::decode_text(bytes, origin), origin);
  if (!root) origin.fail(1, "the " + noun + " is empty");
  return {.root = std::move(root), .folder = folder_of(path)};
}

}  // namespace meander
