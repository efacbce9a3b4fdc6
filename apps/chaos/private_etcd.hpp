#pragma once

#include <memory>
#include <string>
#include <vector>

#include "apps/client/http_client.hpp"
#include "storage/base/subprocess.hpp"

namespace meander {

/// One etcd member on loopback, which ends with this object.
class private_etcd {
 public:
  /// Runs the `etcd` of PATH with its data and log in `folder`, and returns once it serves.
  static result<private_etcd> start(const std::string& folder);

  std::string url() const { return clients_.url(); }
  /// Copies its files, while it is stopped for a moment.
  result<> take_snapshot();
  /// Ends it, puts those files back and starts it again.
  result<> restore_snapshot();

 private:
  result<> launch();

  std::string folder_;
  http_endpoint clients_;
  std::vector<std::string> words_;
  std::unique_ptr<subprocess> process_;
};

}  // namespace meander
