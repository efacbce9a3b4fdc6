#pragma once

namespace meander {

class registry;

/// Rises whenever a change to the installed headers means that plug-ins must be built again.
inline constexpr int plugin_api_version = 6;

}  // namespace meander

/// Makes a shared library a plug-in. The body that follows adds its components to the named registry:
///
///     MEANDER_PLUGIN(registry) { registry.keyed("new_peaks", &reading::site, new_peaks); }
#define MEANDER_PLUGIN(registry_name)                                          \
  extern "C" [[gnu::visibility("default")]] int meander_plugin_api_version() { \
    return ::meander::plugin_api_version;                                      \
  }                                                                            \
  extern "C" [[gnu::visibility("default")]] void meander_plugin_register(::meander::registry& registry_name)
