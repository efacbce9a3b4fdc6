// A plug-in built for an API that does not exist yet.

#include <cstdlib>

#include <meander/plugin.hpp>

extern "C" [[gnu::visibility("default")]] int meander_plugin_api_version() {
  return meander::plugin_api_version + 1;
}

extern "C" [[gnu::visibility("default")]] void meander_plugin_register(meander::registry& /*types*/) {
  std::abort();
}
