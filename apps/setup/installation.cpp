#include "apps/setup/installation.hpp"

#include <algorithm>

#include "actors/engine/plan/plugins.hpp"
#include "apps/setup/this_process.hpp"
#include "storage/base/disk.hpp"

namespace meander {
namespace {

/// Earlier folders win.
std::vector<std::string> plugin_folders(const arguments& given) {
  std::vector<std::string> folders;
  for (const options& folder : given.all("plugin-dir")) {
    folders.push_back(need(absolute_path(folder.text())));
    if (const auto names = system_disk().list(folders.back()); !names) folder.fail(names.error().message);
  }
  folders.push_back(parent_folder(parent_folder(own_executable())) + "/lib/meander");
  return folders;
}

result<> add_plugin(installation& to, const std::string& path) {
  // Symbolic links stay, since the file's name is the plug-in's.
  const std::string file = path.starts_with('/') ? path : need(absolute_path(".")) + "/" + path;
  const auto plugin = load_plugin(file, to.installed.types);
  if (!plugin) return plugin.error();
  to.installed.plugins[plugin->name] = plugin->checksum;
  for (const std::string& type : plugin->types) to.installed.plugin_of_type[type] = plugin->name;
  to.files.push_back(file);
  return {};
}

installation install_named_files(const arguments& given) {
  installation made;
  add_builtins(made.installed.types);
  for (const options& file : given.all("plugin")) {
    if (const auto added = add_plugin(made, file.text()); !added) file.fail(added.error().message);
  }
  return made;
}

}  // namespace

parameters plugin_flags() {
  return {{"plugin", "FILE", "Load this plug-in", /*repeats=*/true},
          {"plugin-dir", "DIR", "A folder of plug-ins, besides the bundled ones", /*repeats=*/true}};
}

installation install_everything(const arguments& given) {
  installation made = install_named_files(given);
  for (const std::string& folder : plugin_folders(given)) {
    const auto names = system_disk().list(folder);
    if (!names) continue;  // A build may bundle no plug-ins.
    for (const std::string& name : *names) {
      if (!name.ends_with(".so") || made.installed.plugins.contains(plugin_name(name))) continue;
      need(add_plugin(made, (folder + "/").append(name)));
    }
  }
  return made;
}

installation install_for(const job_description& job, const arguments& given) {
  installation made = install_named_files(given);
  const std::vector<std::string> folders = plugin_folders(given);
  for (const std::string& name : job.plugins()) {
    if (made.installed.plugins.contains(name)) continue;
    const auto file = find_plugin(name, folders);
    const auto added = file ? add_plugin(made, *file) : file.error();
    if (!added) job.root["plugins"].fail(added.error().message);
  }
  return made;
}

}  // namespace meander
