#pragma once

#include <map>
#include <vector>

#include "actors/protocol/courier.hpp"

namespace meander {

/// Gathers from a starting task's keeper the parts of the stable checkpoint that overlap its key groups.
class checkpoint_loader {
 public:
  checkpoint_loader(const address& self, courier& out) : self_(self), out_(out) {}

  /// Asks again with each plan, which may name holders that the last did not. Returns true if the task has
  /// nothing to load.
  bool follow(const job_record& plan);
  /// Returns true if that was the last part. Fails if a part that is needed cannot be had.
  result<bool> receive(msg::checkpoint_loaded part);
  std::vector<msg::checkpoint_loaded> take();

 private:
  address self_;
  courier& out_;
  std::vector<checkpoint_ref> needed_;
  std::map<piece_id, msg::checkpoint_loaded> loaded_;
};

}  // namespace meander
