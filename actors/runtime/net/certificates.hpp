#pragma once

// What a cluster needs to run beyond loopback, in one folder:
//
//   ca.crt, ca.key      the authority; ca.key is needed only to add nodes, and should stay off them
//   token               the secret that HTTP clients present, as one line of hex digits
//   NAME.crt, NAME.key  for each node, good for both its links and HTTPS

#include <string>
#include <vector>

#include "storage/base/result.hpp"

namespace meander {

struct certificate_request {
  std::string name;  ///< The node's name: up to 64 letters, digits, '-', '_' and '.'; not "ca".
  /// Host names and IP addresses at which its HTTPS is reached, besides NAME, localhost, 127.0.0.1 and ::1.
  std::vector<std::string> hosts;
};

/// Makes the folder, the authority and the token where they are missing, and a certificate and key for each
/// node. Keys and the token get mode 0600. Nothing is ever overwritten: if a node already has a file, the
/// call fails with `conflict` before it writes any. Returns the paths written.
result<std::vector<std::string>> make_certificates(const std::string& folder,
                                                   const std::vector<certificate_request>& nodes);

}  // namespace meander
