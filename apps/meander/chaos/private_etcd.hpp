#pragma once

#include <memory>
#include <string>

#include "apps/meander/child_process.hpp"

namespace meander {

/// One etcd member on loopback, which ends with its process object.
struct private_etcd {
  std::unique_ptr<child_process> process;
  std::string url;
};

/// Runs the `etcd` of PATH with its data and log in `folder`, and returns once it serves.
result<private_etcd> start_private_etcd(const std::string& folder);

}  // namespace meander
