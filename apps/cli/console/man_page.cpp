#include "apps/cli/console/man_page.hpp"

namespace meander {
namespace {

constexpr std::string_view man_opening = ".TH MEANDER 1 \"\" \"Meander " MEANDER_VERSION R"(" "User Commands"
.nh
.ad l
.SH NAME
meander \- run stream pipelines exactly once, through crashes and lost machines
.SH SYNOPSIS
.B meander
.I COMMAND
.RI [ OPTIONS ]
.SH DESCRIPTION
A job is a YAML file of components.
.B meander run
does one on this machine.
.B meander node
starts a node of a cluster, which serves the dashboard and the HTTP API that most other commands use.
Data goes to standard output, and messages to standard error.
.SH COMMANDS
)";

constexpr std::string_view man_ending = R"(.SH ENVIRONMENT
.TP
.B MEANDER_AT
The node that clients talk to.
.TP
.B MEANDER_TLS
A folder with the files ca.crt and token.
.TP
.B MEANDER_TOKEN
The token itself.
.SH FILES
.TP
.I /etc/meander/node.yaml
The options of the node that meander.service runs.
.TP
.I /usr/share/doc/meander/
The manual.
.SH EXIT STATUS
0 if done, 1 if failed or refused, and 2 for wrong usage or a wrong job file.
)";

/// A line that roff prints as it is, so that it can be pasted into a shell.
std::string roff_line(std::string_view text) {
  std::string line = "\\&";
  for (const char letter : text) {
    switch (letter) {
      case '\\':
        line += "\\e";
        break;
      case '-':
        line += "\\-";
        break;
      case '\'':
        line += "\\(aq";
        break;
      case '`':
        line += "\\(ga";
        break;
      case '\n':
        line += "\n\\&";
        break;
      default:
        line += letter;
    }
  }
  return line + "\n";
}

std::string roff_entry(const std::string& term, const std::string& meaning) {
  return ".TP\n.B\n" + roff_line(term) + roff_line(meaning);
}

std::string roff_section(const command& subject) {
  std::string text = ".SS\n" + roff_line(synopsis(subject)) + roff_line(subject.summary + ".");
  for (const auto& [term, meaning] : parameter_help(subject)) text += roff_entry(term, meaning);
  return text + ".PP\nExample:\n.RS\n.nf\n" + roff_line(subject.example) + ".fi\n.RE\n";
}

}  // namespace

std::string man_page(const std::vector<command>& commands) {
  std::string page(man_opening);
  for (const command& each : commands) page += roff_section(each);
  return page.append(man_ending);
}

}  // namespace meander
