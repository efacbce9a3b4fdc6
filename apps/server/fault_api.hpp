#pragma once

// Both ends of /v1/faults. Each node serves its own faults and needs no other node to do so, which is how a
// partition can be healed.

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "actors/runtime/faults/fault.hpp"
#include "apps/client/http_client.hpp"
#include "apps/server/http/message.hpp"

namespace meander {

class fault_injector;
class local_node;

inline constexpr const char* faults_path = "/v1/faults";

/// A node that allows faults has this label. Its value is the HOST:PORT of the node's HTTP API.
inline constexpr const char* faults_label = "allow-faults";

/// `injector` is null for a node that refuses faults.
std::vector<http_route> fault_routes(const std::string& node, const local_node& actors,
                                     fault_injector* injector);

/// Where a node takes faults, from its labels and the address of its links. Empty if it takes none.
std::string fault_address(const std::map<std::string, std::string>& labels, const std::string& link_address);
std::string faults_refusal(const std::string& node);

struct node_faults {
  std::string node;
  std::vector<fault> active;
  /// The jobs for which it has the role `replica`.
  std::vector<std::string> replica_of;
  /// The fault_address() of every node that this one has met, by name.
  std::map<std::string, std::string> peers;
};

result<node_faults> ask_faults(const http_endpoint& node, std::chrono::milliseconds timeout);
/// `strike` must name that node, the store, or none. Returns the node's note on what it did, which may be
/// empty.
result<std::string> send_fault(const http_endpoint& node, const fault& strike,
                               std::chrono::milliseconds timeout);

/// As one JSON object, in the form of fault_form().
std::string fault_json(const fault& strike);

}  // namespace meander
