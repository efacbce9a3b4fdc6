#pragma once

#include <memory>
#include <optional>

#include "actors/runtime/actor.hpp"
#include "actors/stream/source/scanned_source.hpp"
#include "actors/stream/steps.hpp"
#include "actors/stream/task_setup.hpp"

namespace meander {

/// Runs a source's own code, which may block for as long as it likes while its task goes on sealing steps.
/// Its first chunk is empty, and says where the source stands.
class source_reader final : public actor {
 public:
  /// Without `from` the source is new.
  source_reader(task_setup setup, const address& task, std::optional<source_progress> from);

  runs_on threads() const override { return runs_on::elastic_pool; }
  std::optional<supervision> supervised_by() const override { return setup_.supervised_by(); }

 private:
  /// Shared with the task, which tells the source what is durable.
  struct running_source {
    std::shared_ptr<const job_graph> graph;
    task_context context;
    std::unique_ptr<source_operation> code;
  };

  void receive(const address& from, message& content) override;
  void open();
  void read(std::size_t limit);

  task_setup setup_;
  address task_;
  lineage_builder lineage_builder_;
  bool is_new_;
  bool failed_ = false;
  source_progress progress_;
  std::shared_ptr<running_source> source_;
  /// The source's code, if it is finite.
  scanned_source* finite_ = nullptr;
};

}  // namespace meander
