#pragma once

// A command is data: its flags, and a function. The command line, --help, the man page, completion and the
// node's config file all come from that. To add one, write a file in apps/cli/commands and list it in
// commands.hpp there.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <meander/options.hpp>

#include "apps/forms/command_errors.hpp"

namespace meander {

/// A flag or an operand.
struct parameter {
  std::string name;  ///< A flag's, without the dashes.
  /// Stands for the value in --help; empty for a switch. FILE and DIR mark a path.
  std::string value;
  /// A flag without help is hidden.
  std::string help;
  bool repeats = false;
  /// For operands; flags are always optional.
  bool optional = false;
  /// The values that the shell offers. For NODE, JOB and JOB/COMPONENT it offers the cluster's names.
  std::vector<std::string> choices;
};

inline parameter offering(std::vector<std::string> choices, parameter subject) {
  subject.choices = std::move(choices);
  return subject;
}

using parameters = std::vector<parameter>;

inline parameters operator+(parameters first, const parameters& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// What the user gave, by parameter name. Each value knows its place, a flag or a line of a config file, so
/// options::duration(), options::fail() and the like say where the mistake is.
class arguments {
 public:
  void set(const std::string& name, std::vector<options> values) { values_[name] = std::move(values); }

  bool has(const std::string& name) const { return !all(name).empty(); }
  /// Whether a switch is on.
  bool on(const std::string& name) const { return has(name) && (*this)[name].boolean(); }
  /// Absent if it was not given.
  options operator[](const std::string& name) const { return has(name) ? all(name).back() : options(); }
  const std::vector<options>& all(const std::string& name) const;
  std::string text(const std::string& name, const std::string& otherwise = "") const;
  std::vector<std::string> texts(const std::string& name) const;
  /// The same, with each split at its commas.
  std::vector<std::string> listed(const std::string& name) const;

 private:
  std::map<std::string, std::vector<options>> values_;
};

struct command {
  std::string name;
  std::string summary;
  std::string example;
  parameters operands;
  parameters flags;
  /// Returns the exit status, or throws.
  std::function<int(const arguments&)> run;
};

/// "meander tap JOB/COMPONENT [OPTIONS]".
std::string synopsis(const command& subject);
/// Each operand and flag that is not hidden, with its meaning.
std::vector<std::pair<std::string, std::string>> parameter_help(const command& subject);

/// Runs `body`. If it throws, prints the cause and returns the exit status that fits.
int exit_status_of(const std::function<int()>& body);

/// Finds the command that `words` name, the program's name aside, and runs it. Returns the exit status.
int run_command_line(const std::vector<command>& commands, const std::vector<std::string>& words);

}  // namespace meander
