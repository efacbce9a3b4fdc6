#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "storage/metadata/etcd/connection.hpp"
#include "storage/metadata/etcd/messages.hpp"

namespace meander {

/// Calls the members of one etcd cluster in turn, starting with the one that answered last. Thread-safe:
/// each call has a connection to itself.
class etcd_client {
 public:
  struct answer {
    etcd_reply reply;
    /// An earlier, unanswered attempt may have been carried out too.
    bool repeated = false;
  };

  explicit etcd_client(etcd_settings settings);

  result<answer> call(const etcd_request& request);

  std::size_t members() const { return settings_.endpoints.size(); }
  std::size_t preferred() const { return preferred_; }
  void prefer(std::size_t member) { preferred_ = member; }
  result<std::unique_ptr<etcd_connection>> connect(std::size_t member) const;

 private:
  result<etcd_reply> call_member(std::size_t member, const etcd_request& request, bool& may_have_happened);
  std::unique_ptr<etcd_connection> take_idle(std::size_t member);

  etcd_settings settings_;
  std::atomic<std::size_t> preferred_ = 0;
  std::mutex mutex_;
  std::vector<std::vector<std::unique_ptr<etcd_connection>>> idle_;
};

}  // namespace meander
