#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "apps/forms/terminal.hpp"
#include "apps/setup/command.hpp"

namespace meander {
namespace {

std::string overview(const std::vector<command>& commands) {
  text_table list;
  for (const command& each : commands) list.add({"  " + each.name, each.summary});
  return "Meander runs stream pipelines exactly once, through crashes and lost machines.\n\n"
         "Usage: meander COMMAND [OPTIONS]\n\nCommands:\n" +
         list.text() +
         "\n`meander COMMAND --help` describes one, and `meander --version` prints the version.\n\n"
         "Example:\n  meander run rivers.yaml\n";
}

std::string help(const command& subject) {
  text_table list;
  for (const auto& [term, meaning] : parameter_help(subject)) list.add({"  " + term, meaning});
  const std::string terms = list.text();
  return subject.summary + ".\n\nUsage: " + synopsis(subject) + (terms.empty() ? "\n" : "\n\n") + terms +
         "\nExample:\n  " + subject.example + "\n";
}

const command& find_command(const std::vector<command>& commands, const std::string& name) {
  std::vector<std::string> names;
  for (const command& each : commands) {
    if (each.name == name) return each;
    names.push_back(each.name);
  }
  if (name.starts_with('-')) throw usage_error("the command comes before " + name + "; see `meander --help`");
  throw usage_error("unknown command '" + name + "'; " + suggest(name, names));
}

[[noreturn]] void refuse_unknown_flag(const command& subject, const std::string& word) {
  std::vector<std::string> names;
  for (const parameter& flag : subject.flags) {
    if (!flag.help.empty()) names.push_back("--" + flag.name);
  }
  const std::string name = word.substr(0, word.find('='));
  throw usage_error(subject.name + " has no option '" + name + "'; " + suggest(name, names));
}

const CLI::Option* declare(CLI::App& parser, const parameter& flag) {
  if (flag.value.empty()) return parser.add_flag("--" + flag.name);
  return parser.add_option("--" + flag.name)->take_all();
}

void take_operands(const command& subject, const std::vector<std::string>& words, arguments& given) {
  const std::string see_help = "; see `meander " + subject.name + " --help`";
  auto next = words.begin();
  for (const parameter& operand : subject.operands) {
    std::vector<options> values;
    while (next != words.end() && (values.empty() || operand.repeats)) {
      values.push_back(options::scalar(*next++).placed_at("meander " + subject.name));
    }
    if (values.empty() && !operand.optional) {
      throw usage_error(subject.name + " needs " + operand.value + see_help);
    }
    given.set(operand.name, std::move(values));
  }
  if (next != words.end()) throw usage_error("unexpected argument '" + *next + "'" + see_help);
}

arguments parse(const command& subject, std::vector<std::string> words) {
  const auto dashes = std::ranges::find(words, "--");
  std::vector<std::string> flags_reversed(std::make_reverse_iterator(dashes), words.rend());

  CLI::App parser;
  parser.set_help_flag();
  parser.allow_extras();
  std::vector<const CLI::Option*> declared;
  for (const parameter& flag : subject.flags) declared.push_back(declare(parser, flag));
  try {
    parser.parse(flags_reversed);
  } catch (const CLI::ArgumentMismatch&) {
    throw usage_error(*std::prev(dashes) + " needs a value; see `meander " + subject.name + " --help`");
  } catch (const CLI::ParseError& error) {
    throw usage_error(error.what());
  }

  std::vector<std::string> operands = parser.remaining();
  for (const std::string& word : operands) {
    if (word.size() > 1 && word.starts_with('-')) refuse_unknown_flag(subject, word);
  }
  if (dashes != words.end()) operands.insert(operands.end(), std::next(dashes), words.end());

  arguments given;
  for (std::size_t i = 0; i < declared.size(); ++i) {
    const parameter& flag = subject.flags[i];
    std::vector<options> values;
    for (const std::string& text : declared[i]->results()) {
      values.push_back(options::scalar(text).placed_at("--" + flag.name));
      if (text.empty() || text.starts_with("--")) throw usage_error("--" + flag.name + " needs a value");
    }
    given.set(flag.name, std::move(values));
  }
  take_operands(subject, operands, given);
  return given;
}

bool asks_for_help(const std::string& word) {
  return word == "--help" || word == "-h";
}

}  // namespace

std::string synopsis(const command& subject) {
  std::string usage = "meander " + subject.name;
  for (const parameter& operand : subject.operands) {
    const std::string form = operand.value + (operand.repeats ? "..." : "");
    usage += operand.optional ? " [" + form + "]" : " " + form;
  }
  return subject.flags.empty() ? usage : usage + " [OPTIONS]";
}

std::vector<std::pair<std::string, std::string>> parameter_help(const command& subject) {
  std::vector<std::pair<std::string, std::string>> entries;
  for (const parameter& operand : subject.operands) entries.emplace_back(operand.value, operand.help);
  for (const parameter& flag : subject.flags) {
    if (flag.help.empty()) continue;
    entries.emplace_back("--" + flag.name + (flag.value.empty() ? "" : " " + flag.value),
                         flag.help + (flag.repeats ? " (repeatable)" : ""));
  }
  return entries;
}

int run_command_line(const std::vector<command>& commands, const std::vector<std::string>& words) {
  return exit_status_of([&] {
    if (words.empty()) {
      say(overview(commands));
      return exit_usage;
    }
    if (words[0] == "--version") {
      print("meander " MEANDER_VERSION "\n");
      return exit_done;
    }
    if (asks_for_help(words[0]) || words[0] == "help") {
      print(words.size() == 1 ? overview(commands) : help(find_command(commands, words[1])));
      return exit_done;
    }
    const command& chosen = find_command(commands, words[0]);
    if (std::ranges::any_of(words, asks_for_help)) {
      print(help(chosen));
      return exit_done;
    }
    return chosen.run(parse(chosen, {words.begin() + 1, words.end()}));
  });
}

}  // namespace meander
