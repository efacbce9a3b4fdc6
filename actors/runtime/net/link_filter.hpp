#pragma once

#include "actors/runtime/net/connection_manager.hpp"

namespace meander {

/// Stands between a connection manager and its sockets, to inject faults. It is the connection manager's
/// transport, and hears the sockets' events in its place. All calls come from the network's thread.
class link_filter : public transport, public transport_listener {
 public:
  /// Comes before any other call. Both stay valid for as long as calls come.
  virtual void attach(transport& sockets, connection_manager& manager) = 0;
};

}  // namespace meander
