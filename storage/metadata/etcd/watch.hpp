#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "storage/metadata/etcd/client.hpp"

namespace meander {

/// A watch on its own thread. Each connection watches from the present, and reports a change if the store
/// has moved on since the last one. So it needs no history, and compaction cannot make it miss anything.
class etcd_watch final : public store::watch_handle {
 public:
  etcd_watch(std::shared_ptr<etcd_client> client, const std::string& prefix, std::function<void()> changed);
  ~etcd_watch() override;

 private:
  void run();
  /// Returns when the stream ends, with whether the member had accepted the watch.
  bool follow(std::size_t member);
  etcd_connection* connection_to(std::size_t member);

  std::shared_ptr<etcd_client> client_;
  etcd_request request_;
  std::function<void()> changed_;
  revision reported_ = 0;

  std::mutex mutex_;
  std::condition_variable state_changed_;
  std::vector<std::unique_ptr<etcd_connection>> connections_;
  bool stopping_ = false;
  bool stopped_ = false;
  std::thread thread_;
};

}  // namespace meander
