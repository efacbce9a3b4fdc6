#pragma once

#include <string>

#include "tests/system/process_cluster.hpp"

namespace meander {

/// An endless, paced job with two shuffles, so that no fault can come too late. It writes a running total for
/// each record to NAME.jsonl: one that is lost, repeated or out of order changes every later line of its key.
struct sums_job {
  std::string name = "sums";
  /// Where the tasks of each component start.
  std::string source = "b";
  words first_sums{"a", "c"};
  words second_sums{"c", "a"};
  std::string sink = "a";
  bool sink_moves = false;
  /// The source is the sample plug-in's, whose records exist only in its log.
  bool live = false;
  std::string recovery = "log";
  int replicas = 2;
  std::string checkpoint_interval = "200ms";

  std::string text() const;
  std::string output() const { return name + ".jsonl"; }

  /// Submits it, and returns once it has a stable step and some output.
  job_status start(process_cluster& cluster) const;
  /// Until the output has grown.
  void await_output(process_cluster& cluster) const;
  /// Waits until it makes progress, stops it, and compares its output with that of an undisturbed run over as
  /// many records.
  testing::AssertionResult ends_unharmed(process_cluster& cluster) const;

  friend std::ostream& operator<<(std::ostream& out, const sums_job& job) { return out << job.name; }
};

/// Whether the tasks that were on the nodes `hit` have restarted, and no others.
testing::AssertionResult restarted_only(const words& hit, const job_status& before, const job_status& after);

}  // namespace meander
