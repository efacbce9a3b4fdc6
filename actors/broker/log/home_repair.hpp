#pragma once

#include <optional>
#include <string>
#include <vector>

#include "actors/broker/overlay/store_client.hpp"

namespace meander::overlay {

/// Gives the store back the homes of a log's publishers, whenever it may have gone back in time. Until that
/// is done, a `home_search` finds them.
class home_repair {
 public:
  home_repair(store_client& store, log_id log, const publisher_marks& publishers)
      : store_(store), log_(log), publishers_(publishers) {}

  /// The store needs no check until contact with it is next broken.
  void trust_store() { checked_gaps_ = store_.gaps(); }
  void review();

 private:
  void write_next();

  store_client& store_;
  log_id log_;
  const publisher_marks& publishers_;
  std::optional<std::uint64_t> checked_gaps_;
  bool is_calling_ = false;
  std::vector<std::string> missing_keys_;
  lifetime life_;
};

}  // namespace meander::overlay
