#pragma once

#include <optional>
#include <string>

#include <meander/blueprint.hpp>

namespace meander::endpoints {

/// Where a credential is: `{env: NAME}` or `{file: PATH}`. A job's description, which is stored and shown,
/// holds only that. The value is read on the task's node, and must never get into a message.
class secret {
 public:
  /// Refuses a value that is written out, without repeating it. Adds a file to the blueprint's `reads`.
  static secret from(const options& option, const component_setup& setup, blueprint& design);
  static std::optional<secret> if_given(const options& option, const component_setup& setup,
                                        blueprint& design) {
    return option ? std::optional(from(option, setup, design)) : std::nullopt;
  }

  /// One line that is not empty. Throws `unavailable` if there is none.
  std::string read(files& node_files) const;

 private:
  std::string variable_;
  std::string path_;
};

/// A file that a library opens by itself, such as a certificate. Empty if the option is absent.
std::string library_file(const options& option, const component_setup& setup, blueprint& design);
/// Throws unless the path is empty, or is a file that the node lets jobs read.
void require_readable(const std::string& path, files& node_files);

}  // namespace meander::endpoints
