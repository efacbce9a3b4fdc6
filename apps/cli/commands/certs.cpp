#include <fmt/core.h>

#include "actors/runtime/net/certificates.hpp"
#include "apps/cli/commands/commands.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/setup/this_process.hpp"

namespace meander {
namespace {

/// Reads NODE[=HOST,...].
certificate_request read_request(const std::string& text) {
  const std::size_t equals = text.find('=');
  certificate_request request{.name = text.substr(0, equals)};
  if (equals != std::string::npos) request.hosts = split_at(',', text.substr(equals + 1));
  return request;
}

int certs(const arguments& given) {
  std::vector<certificate_request> nodes;
  for (const std::string& text : given.texts("nodes")) nodes.push_back(read_request(text));
  const std::string folder = given.text("folder");
  const auto written = need_valid(make_certificates(need(absolute_path(folder)), nodes));

  text_table copies;
  for (const certificate_request& node : nodes) {
    copies.add({"  to node " + node.name + ":", fmt::format("ca.crt token {0}.crt {0}.key", node.name)});
  }
  copies.add({"  to clients:", "ca.crt token"});
  say(
      fmt::format("Wrote {} in {}. Copy them into a folder on each machine, and name it with --tls:\n{}"
                  "Keep ca.key off the nodes; it is needed only to add more, with this command.",
                  counted(written.size(), "file"), folder, copies.text()));
  return exit_done;
}

}  // namespace

command certs_command() {
  return {.name = "certs",
          .summary = "Make the certificates and the token that a cluster needs beyond loopback",
          .example = "meander certs tls a=10.0.0.1 b=10.0.0.2 c=10.0.0.3,c.example.org",
          .operands = {{"folder", "DIR", "Where to put them; an authority that is already there is used"},
                       {"nodes", "NODE[=HOST,...]", "Each node, with the hosts at which clients reach it",
                        /*repeats=*/true}},
          .run = certs};
}

}  // namespace meander
