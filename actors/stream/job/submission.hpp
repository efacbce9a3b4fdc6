#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <meander/change.hpp>

#include "storage/log/step_log.hpp"

namespace meander {

/// What to do about an earlier job of the same name.
enum class submit_mode : std::uint8_t {
  create,  ///< Refuse, unless that job is finished or cancelled.
  rerun,   ///< Go on with it if it is the same job, and refuse if it was edited.
  resume,  ///< Go on from its state, matched by component name.
  fresh,   ///< Discard its state, and replace the files that it wrote.
};

struct submit_options {
  submit_mode mode = submit_mode::create;
  /// Components that start empty in a resumed job.
  std::vector<std::string> drop_state;

  void serialize(auto& archive) { archive(mode, drop_state); }
};

struct adaptation_request {
  std::vector<change> changes;
  std::string who;
  std::string why;
  /// A request that is sent again with the same token, other than 0, is queued once.
  std::uint64_t token = 0;

  void serialize(auto& archive) { archive(changes, who, why, token); }
};

enum class drain_order : std::uint8_t {
  drain,
  /// Only for as long as the node's present process lasts.
  drain_until_restart,
  undrain,
};

struct submit_receipt {
  enum class outcome : std::uint8_t { started, resumed, already_finished };

  std::string job;
  outcome what = outcome::started;
  std::uint16_t replicas = 1;
  step_number from_step = 0;

  void serialize(auto& archive) { archive(job, what, replicas, from_step); }
};

}  // namespace meander
