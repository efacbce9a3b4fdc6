#include "actors/engine/plan/plugins.hpp"

#include <dlfcn.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <system_error>

#include <meander/plugin.hpp>
#include <meander/registry.hpp>

#include "storage/base/checksum.hpp"

namespace meander {
namespace {

failure refusal(const std::string& path, const std::string& cause,
                failure::kind what = failure::kind::invalid) {
  return {what, "cannot load the plug-in '" + path + "': " + cause};
}

failure unreadable(const std::string& path) {
  const int error = errno;
  return refusal(path, std::generic_category().message(error),
                 error == ENOENT ? failure::kind::missing : failure::kind::invalid);
}

bool is_regular_file(const std::string& path) {
  struct stat details {};
  return ::stat(path.c_str(), &details) == 0 && S_ISREG(details.st_mode);
}

result<std::uint64_t> checksum_of_file(const std::string& path) {
  if (!is_regular_file(path)) return refusal(path, "it is not a file");
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) return unreadable(path);
  std::uint64_t sum = 0;
  std::string block(std::size_t{1} << 16, '\0');
  while (const std::size_t size = std::fread(block.data(), 1, block.size(), file.get())) {
    sum = checksum({block.data(), size}, sum);
  }
  if (std::ferror(file.get()) != 0) return unreadable(path);
  return sum;
}

/// The loader answers with the code that it already has for a path, whatever the file holds by now.
bool is_build_first_seen(void* library, std::uint64_t sum) {
  static std::mutex mutex;
  static std::map<void*, std::uint64_t> builds;
  const std::lock_guard lock(mutex);
  return builds.try_emplace(library, sum).first->second == sum;
}

result<catalog> types_of(void* library, const std::string& path) {
  const auto version = reinterpret_cast<int (*)()>(::dlsym(library, "meander_plugin_api_version"));
  const auto add_types = reinterpret_cast<void (*)(registry&)>(::dlsym(library, "meander_plugin_register"));
  if (version == nullptr || add_types == nullptr) return refusal(path, "the library has no MEANDER_PLUGIN");
  if (version() != plugin_api_version) {
    return refusal(path, "it was built for version " + std::to_string(version()) +
                             " of the API, and this is version " + std::to_string(plugin_api_version) +
                             "; build it again");
  }
  try {
    catalog own;
    registry adder(own);
    add_types(adder);
    return own;
  } catch (const std::exception& error) {
    return refusal(path, error.what());
  } catch (...) {
    return refusal(path, "its MEANDER_PLUGIN threw an exception");
  }
}

}  // namespace

std::string plugin_name(std::string_view path) {
  std::string_view name = path.substr(path.rfind('/') + 1);
  name = name.ends_with(".so") ? name.substr(0, name.size() - 3) : name.substr(0, name.rfind(".so."));
  if (name.starts_with("lib") && name.size() > 3) name.remove_prefix(3);
  return std::string(name);
}

result<loaded_plugin> load_plugin(const std::string& path, catalog& types) {
  // Given a bare file name, dlopen would search the system's folders.
  std::array<char, PATH_MAX> absolute{};
  if (::realpath(path.c_str(), absolute.data()) == nullptr) return unreadable(path);
  const auto sum = checksum_of_file(path);
  if (!sum) return sum.error();
  void* library = ::dlopen(absolute.data(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return refusal(path, ::dlerror());
  if (!is_build_first_seen(library, *sum)) {
    return refusal(path, "the file has changed since this process loaded it; restart to use the new build",
                   failure::kind::conflict);
  }

  const auto own = types_of(library, path);
  if (!own) return own.error();
  loaded_plugin loaded{plugin_name(path), *sum, own->names()};
  for (const std::string& name : loaded.types) {
    if (types.find(name) != nullptr) {
      return refusal(path, "there already is a component type named '" + name + "'", failure::kind::conflict);
    }
  }
  for (const std::string& name : own->policy_names()) {
    if (types.find_policy(name) != nullptr)
      return refusal(path, "there already is a policy type named '" + name + "'", failure::kind::conflict);
  }
  for (const std::string& name : loaded.types) types.add(*own->find(name));
  for (const std::string& name : own->policy_names()) types.add_policy(*own->find_policy(name));
  return loaded;
}

result<std::string> find_plugin(std::string_view name, const std::vector<std::string>& folders) {
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  const std::string quoted = "'" + std::string(name) + "'";
  if (name.empty() || name.find_first_not_of(allowed) != std::string_view::npos) {
    return failure{failure::kind::invalid,
                   quoted + " is not the name of a plug-in, which has only letters, digits, '_' and '-'"};
  }
  std::string searched;
  for (const std::string& folder : folders) {
    for (const char* prefix : {"/lib", "/"}) {
      std::string path = folder;
      path.append(prefix).append(name).append(".so");
      if (is_regular_file(path)) return path;
    }
    searched.append(searched.empty() ? " in " : ", ").append(folder);
  }
  return failure{failure::kind::missing, "there is no plug-in named " + quoted + searched};
}

}  // namespace meander
