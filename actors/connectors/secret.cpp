#include "actors/connectors/secret.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include <meander/error.hpp>

#include "actors/engine/text/text_encoding.hpp"

namespace meander::endpoints {
namespace {

/// Whoever can submit a job could otherwise have any of the node's variables sent anywhere.
constexpr std::string_view variable_prefix = "MEANDER_SECRET_";
constexpr std::size_t max_secret_bytes = 16 << 10;

std::string content_of(const std::string& path, files& node_files) {
  require_readable(path, node_files);
  std::string content(max_secret_bytes + 1, '\0');
  content.resize(node_files.open_to_read(path)->read(0, content));
  if (content.starts_with(byte_order_mark)) content.erase(0, byte_order_mark.size());
  return content;
}

}  // namespace

secret secret::from(const options& option, const component_setup& setup, blueprint& design) {
  if (option.type() != options::kind::map || option.entries().size() != 1 ||
      (!option["env"] && !option["file"])) {
    option.fail(
        "a credential cannot be written in a job; say where it is, as in {env: MEANDER_SECRET_NAME} or "
        "{file: PATH}");
  }
  secret made;
  made.path_ = library_file(option["file"], setup, design);
  if (!option["env"]) return made;
  made.variable_ = option["env"].text();
  if (!made.variable_.starts_with(variable_prefix)) {
    option["env"].fail("a job may read only variables whose names start with " +
                       std::string(variable_prefix));
  }
  return made;
}

std::string secret::read(files& node_files) const {
  const std::string where = path_.empty() ? "the variable " + variable_ : path_;
  const char* variable = std::getenv(variable_.c_str());
  if (path_.empty() && variable == nullptr) throw unavailable(where + " is not set on its node");
  std::string content = path_.empty() ? variable : content_of(path_, node_files);
  if (content.size() > max_secret_bytes)
    throw unavailable(where + " holds more than the 16 KiB of a credential");
  content.erase(content.find_last_not_of("\r\n") + 1);
  if (content.empty() ||
      std::ranges::any_of(content, [](unsigned char byte) { return std::iscntrl(byte); })) {
    throw unavailable(where + " must hold one line of text");
  }
  return content;
}

std::string library_file(const options& option, const component_setup& setup, blueprint& design) {
  if (!option) return "";
  if (option.text() == "-") option.fail("name a file, not standard input");
  return design.reads.emplace_back(setup.path(option));
}

void require_readable(const std::string& path, files& node_files) {
  if (path.empty()) return;
  const auto details = node_files.inspect(path);
  if (!details || !details->regular) throw unavailable("there is no file " + path + " on its node");
}

}  // namespace meander::endpoints
