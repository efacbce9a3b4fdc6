#pragma once

// What a component's struct of options can use besides numbers, text, durations, optionals, vectors and
// nested structs.

#include <stdexcept>
#include <string>
#include <utility>

namespace meander {

/// Thrown by the struct's check() to refuse a value. The user is shown the option's line.
class option_error : public std::runtime_error {
 public:
  option_error(std::string option, const std::string& cause)
      : std::runtime_error(cause), option_(std::move(option)) {}

  const std::string& option() const { return option_; }

 private:
  std::string option_;
};

/// A file that the component reads, made absolute against the job's folder. The option must be given unless
/// it has a default. A component with a path stays on its node.
struct input_path {
  std::string path;
};

/// The same for a file that the component writes.
struct output_path {
  std::string path;
};

}  // namespace meander
