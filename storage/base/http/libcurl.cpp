#include "storage/base/http/libcurl.hpp"

#include <dlfcn.h>

namespace meander::http {
namespace {

result<libcurl> load_libcurl() {
  const auto cannot = [](const std::string& cause) {
    return failure{failure::kind::missing, "cannot load libcurl, which Debian has in libcurl4: " + cause};
  };
  void* library = ::dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return cannot(::dlerror());
  const auto find = [library]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(::dlsym(library, name));
    return function != nullptr;
  };
  libcurl curl{};
  const bool complete =
      find(curl.global_init, "curl_global_init") && find(curl.easy_init, "curl_easy_init") &&
      find(curl.easy_cleanup, "curl_easy_cleanup") && find(curl.easy_setopt, "curl_easy_setopt") &&
      find(curl.easy_getinfo, "curl_easy_getinfo") && find(curl.multi_init, "curl_multi_init") &&
      find(curl.multi_cleanup, "curl_multi_cleanup") &&
      find(curl.multi_add_handle, "curl_multi_add_handle") &&
      find(curl.multi_remove_handle, "curl_multi_remove_handle") &&
      find(curl.multi_perform, "curl_multi_perform") && find(curl.multi_poll, "curl_multi_poll") &&
      find(curl.multi_wakeup, "curl_multi_wakeup") && find(curl.multi_info_read, "curl_multi_info_read") &&
      find(curl.slist_append, "curl_slist_append") && find(curl.slist_free_all, "curl_slist_free_all");
  if (!complete) return cannot(::dlerror());
  if (curl.global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) return cannot("it does not initialise");
  return curl;
}

}  // namespace

const result<libcurl>& libcurl::loaded() {
  static const result<libcurl> once = load_libcurl();
  return once;
}

}  // namespace meander::http
