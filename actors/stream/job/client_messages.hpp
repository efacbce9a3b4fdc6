#pragma once

// What clients ask of the controller, and what they are told.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "actors/stream/job/job_record.hpp"
#include "actors/stream/job/status.hpp"
#include "actors/stream/job/submission.hpp"

namespace meander::msg {

struct request {
  enum class kind : std::uint8_t {
    status,
    submit,
    stop,
    cancel,
    forget,
    adapt,
    abort,
    drain,
    view,
    set_policy,
    remove,
    promote,  ///< For the named node's part of the store, not for the controller.
    find_rejects,
    read_rejects,  ///< For the checkpoint replica of the one holder that `part` names.
  };

  kind what = kind::status;
  address client;
  std::string name;
  /// For a submit: the job with nothing placed. `replicas` is 0 if the job leaves it open.
  job_record outline;
  submit_options how;
  adaptation_request adaptation;
  std::uint64_t aid = 0;
  drain_order order = drain_order::drain;
  /// For `set_policy`: its name, and its entry, or none to remove it.
  std::pair<std::string, options> policy;
  /// For `view`: readings from after this time, in milliseconds since 1970.
  std::int64_t since = 0;
  /// For `find_rejects`: the barrier request of the reply before.
  std::uint64_t barrier_request = 0;
  /// For `read_rejects`, with the groups that have yet to be read.
  checkpoint_ref part;

  void serialize(auto& archive) {
    archive(what, client, name, outline, how, adaptation, aid, order, policy, since, barrier_request, part);
  }
};

/// Where a job's kept rejects are.
struct rejects_index {
  /// Of the stable checkpoint.
  std::vector<checkpoint_ref> parts;
  /// Whether that has all that was kept before the first question. If not, ask again with `barrier_request`.
  bool is_current = false;
  std::uint64_t barrier_request = 0;

  void serialize(auto& archive) { archive(parts, is_current, barrier_request); }
};

struct reply {
  std::optional<failure> failed;
  cluster_status status;
  submit_receipt receipt;
  std::uint64_t aid = 0;
  /// The encoded `cluster_facts`.
  std::string view;
  rejects_index rejects;
  /// For `read_rejects`: the whole chains of the first groups that have any. None if there are no more.
  std::vector<segment> segments;

  void serialize(auto& archive) { archive(failed, status, receipt, aid, view, rejects, segments); }
};

}  // namespace meander::msg
