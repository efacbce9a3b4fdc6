#pragma once

// What the replicas of origin logs are asked, and what they answer. The sender's address names the job.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "storage/log/step_log.hpp"

namespace meander::msg {

struct log_request {
  enum class kind : std::uint8_t {
    read,     ///< The entries after `after`.
    fence,    ///< The same, and refuses earlier epochs from now on.
    install,  ///< Makes `entries` the whole log.
    append,
  };

  kind what = kind::read;
  std::string log;
  std::uint64_t epoch = 0;
  step_number after = 0;
  std::vector<log_entry> entries;

  /// The `epoch` of a request by the owner of a plan's epoch. Appends have one of their own just above their
  /// install's. They may then replace installed entries, and a late copy of the install cannot undo them.
  static std::uint64_t epoch_for(std::uint64_t planned, kind what) {
    return 2 * planned + (what == kind::append ? 1 : 0);
  }
  void serialize(auto& archive) { archive(what, log, epoch, after, entries); }
};

struct log_reply {
  log_request::kind what = log_request::kind::read;
  std::uint64_t epoch = 0;
  /// For an append, the last step written.
  step_number step = 0;
  std::vector<log_entry> entries;
  /// For a fence, the highest epoch in which any of the entries was written.
  std::uint64_t written_in = 0;
  /// The replica has run ever since it was given the whole log, so its disk cannot have gone back.
  bool is_witness = false;
  std::optional<failure> failed;

  void serialize(auto& archive) { archive(what, epoch, step, entries, written_in, is_witness, failed); }
};

}  // namespace meander::msg
