#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "actors/control/node/cluster_client.hpp"
#include "actors/engine/plan/job_graph.hpp"

namespace meander {

/// For a job that runs in a data folder of its own: remembers there what its files were, so that "already
/// finished" is said only of a result that is still there and still follows from the input.
class last_run {
 public:
  /// `graph` must have been built with `local`. All three must outlive this object. Writes nothing.
  last_run(const job_description& job, const job_graph& graph, files& local, const std::string& data_folder);

  /// Whether the job was accepted before as it is, and now merely goes on.
  bool goes_on(submit_mode mode) const;

  /// Submits the job. One that has finished runs again if all its output is gone, and is refused if only some
  /// is, or if its input has changed.
  result<submit_receipt> submit(cluster_client& cluster, const submit_options& how);
  void note_finish();

 private:
  struct input_stamp {
    std::uint64_t size = 0;
    std::int64_t modified_ns = 0;
    /// Only of small files, since it takes a second reading.
    std::optional<std::uint64_t> checksum;

    void serialize(auto& archive) { archive(size, modified_ns, checksum); }
  };

  struct note {
    std::uint8_t format = 1;
    std::uint64_t fingerprint = 0;
    std::map<std::string, input_stamp> inputs;
    bool finished = false;
    std::map<std::string, std::uint64_t> output_sizes;

    void serialize(auto& archive) { archive(format, fingerprint, inputs, finished, output_sizes); }
  };

  std::map<std::string, input_stamp> stamp_inputs() const;
  /// Both say what is wrong, or nothing.
  std::string changed_input(const std::map<std::string, input_stamp>& now) const;
  std::string lost_output() const;
  bool has_no_output_left() const;
  void save();

  const job_description& job_;
  const job_graph& graph_;
  files& files_;
  std::string folder_;
  /// Nothing for a new folder, or one of version 0.1.0.
  std::optional<note> note_;
};

}  // namespace meander
