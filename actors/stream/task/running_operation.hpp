#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "actors/stream/checkpoint/kept_rejects.hpp"
#include "actors/stream/exchange/inbox.hpp"
#include "actors/stream/step_work.hpp"

namespace meander {

/// A component's code in one task, with the options that it runs under. Calls throw what that code throws.
class running_operation {
 public:
  struct processed {
    port_batches outputs;
    std::vector<control_event> events;
    letter_groups groups;
    /// Set if more of the step's output follows.
    std::optional<lineage_key> until;
    /// All, unless the operation has paused.
    std::uint32_t rows_taken = 0;
    /// It must be given the rows that are left, or the step's end again.
    bool has_paused = false;
  };

  running_operation(task_context context, std::uint16_t component)
      : context_(std::move(context)), number_(component) {}
  running_operation(const running_operation&) = delete;
  running_operation& operator=(const running_operation&) = delete;

  /// Makes the operation, which must then be restored and started.
  void make(std::shared_ptr<const job_graph> settings);
  bool is_made() const { return code_ != nullptr; }
  operation& code() { return *code_; }
  const task_context& context() const { return context_; }

  /// Throws if no operation can be made with these options, or if a stateless one would fail on the latest
  /// input.
  void try_settings(const job_graph& settings) const;
  /// Goes on under other options, with the state that it has.
  void change_settings(std::shared_ptr<const job_graph> settings);

  /// See <meander/detail/key_summary.hpp>. Empty for an operation that has none.
  std::string key_summary() const;
  void merge_key_summary(std::string_view summary);

  /// Merges the step's inputs. `watermark` is that of the steps before.
  step_work take_in(inbox::step next, timestamp watermark);
  /// Up to `most` rows of the work, from `first` on, as if they had come as a fragment. All the rest, if the
  /// operation cannot take them so.
  step_work slice_of(const step_work& work, std::uint32_t first, std::size_t most) const;
  /// For `room`, see step_input.
  processed process(const step_work& work, std::size_t room, task_progress& progress);

 private:
  const graph_component& component() const { return settings_->components[number_]; }

  task_context context_;
  std::uint16_t number_;
  std::shared_ptr<const job_graph> settings_;
  /// The graph that made the operation, which may refer to it.
  std::shared_ptr<const job_graph> maker_;
  std::unique_ptr<operation> code_;
  bool merges_as_table_ = false;
  /// See <meander/detail/keyed_batch.hpp>.
  bool merges_as_keyed_ = false;
  /// See has_strict_order().
  bool may_be_out_of_order_ = false;
  /// The latest input of a stateless operation, on which to try new options.
  batch sample_;
};

}  // namespace meander
