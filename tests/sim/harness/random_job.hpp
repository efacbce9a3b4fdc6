#pragma once

#include <string>
#include <vector>

#include "actors/engine/plan/job_graph.hpp"
#include "actors/simulation/timeline.hpp"

namespace meander::test {

/// A job named "job", apart from its layout.
class random_job {
 public:
  /// Repeatable sources, shuffles, fan-out, unions, windows, timers, parallel modules and cycles.
  static random_job repeatable(dice& random);
  /// Live sources, and perhaps a repeatable one, into one `tally`.
  static random_job live(dice& random);

  /// With one task for each component, and nothing else said of the layout.
  job_description plainest() const;
  /// Task counts, placement and the way of recovery are drawn. Files stay where they are.
  job_description laid_out(dice& random, std::size_t nodes, std::size_t replicas) const;

  const std::vector<std::string>& outputs() const { return outputs_; }
  const std::vector<std::string>& senders() const { return senders_; }
  /// How many records each source has.
  std::int64_t records() const { return records_; }
  /// Whether an unordered farm comes before the `tally`.
  bool shuffles() const { return shuffles_; }
  std::string text() const;

 private:
  struct component {
    std::string name;
    /// JSON members, without braces.
    std::string settings;
    bool parallel = false;
    bool has_files = false;
    bool consumed = false;
  };

  explicit random_job(dice& random);
  void add_inner(dice& random);
  void add_loop(dice& random);
  void add_spool();
  void add_sinks(dice& random);
  std::string new_output(dice& random, const std::string& name);
  job_description describe(const std::string& settings, const std::vector<std::string>& layouts) const;

  std::int64_t records_;
  std::int64_t rate_;
  bool shuffles_ = false;
  bool multiplies_ = false;
  std::vector<component> components_;
  std::vector<std::string> outputs_;
  std::vector<std::string> senders_;
};

}  // namespace meander::test
