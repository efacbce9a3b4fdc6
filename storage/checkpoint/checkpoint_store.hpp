#pragma once

// A task's checkpoint is a manifest and the segments that it names. A segment holds one key group: all of its
// state, or the changes since the segment before it in the group's chain. Segments and manifests are
// immutable and named by their checksum, so copies on different nodes, or from different attempts, never
// conflict.

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "storage/kv/database.hpp"
#include "storage/log/step_log.hpp"

namespace meander {

struct segment_id {
  /// The `group` of a manifest.
  static constexpr std::uint16_t manifest_group = 0xffff;

  std::uint64_t job = 0;  ///< The job's incarnation.
  std::string component;
  std::uint16_t group = 0;
  step_number step = 0;
  std::uint64_t checksum = 0;
  std::uint64_t size = 0;

  auto operator<=>(const segment_id&) const = default;
  void serialize(auto& archive) { archive(job, component, group, step, checksum, size); }
};

struct segment {
  segment_id id;
  std::string bytes;

  void serialize(auto& archive) { archive(id, bytes); }
};

/// Names `bytes`.
segment make_segment(std::uint64_t job, std::string component, std::uint16_t group, step_number step,
                     std::string bytes);

struct manifest {
  /// For each key group with state: a whole segment, then the changes to it, oldest first.
  std::map<std::uint16_t, std::vector<segment_id>> chains;
  /// What the runtime itself remembers of the task.
  std::string progress;
  /// The task's number, so that two idle tasks' manifests do not get the same name.
  std::uint32_t task = 0;

  void serialize(auto& archive) { archive(chains, progress, task); }
};

/// The segments that one node holds. Calls block. Not thread-safe.
class checkpoint_store {
 public:
  explicit checkpoint_store(database& data) : data_(data) {}

  /// Durable on return. A segment whose bytes do not match its id is `damaged`. Mends a damaged copy.
  result<> put(const std::vector<segment>& segments);
  /// Fails with `missing` or `damaged`, naming the component and step.
  result<std::string> get(const segment_id& id);
  result<manifest> get_manifest(const segment_id& id);
  /// Which of a checkpoint's segments are not here: the manifest itself, or else those that it names. With
  /// `verify`, segments are read, and damaged ones count as absent.
  result<std::vector<segment_id>> lacking(const segment_id& manifest_id, bool verify);
  /// Erases the job's segments up to step `stable`, except for the manifests in `keep`, and whatever those or
  /// any later manifest name. Erases nothing while such a manifest is damaged.
  result<> trim(std::uint64_t job, step_number stable, const std::vector<segment_id>& keep);
  result<> erase_all(std::uint64_t job);
  /// The incarnations that have segments here.
  result<std::vector<std::uint64_t>> jobs();

 private:
  database& data_;
};

}  // namespace meander
