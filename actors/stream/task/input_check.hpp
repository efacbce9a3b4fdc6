#pragma once

#include <optional>
#include <string>

#include "actors/stream/helper_actor.hpp"
#include "actors/stream/task/task_messages.hpp"

namespace meander {

/// Finds out whether an adaptation's new options and branches fit the columns of a source's files, which
/// only the source's node may see. A helper reads them, so that the source goes on meanwhile.
class input_check {
 public:
  /// On the plan's adaptation. Nothing until the helper answers.
  std::optional<msg::input_checked> verdict(const task_setup& task);
  void receive(const address& from, const msg::input_checked& reply);

 private:
  std::uint64_t aid_ = 0;
  std::optional<helper_actor> helper_;
  std::optional<msg::input_checked> answer_;
};

}  // namespace meander
