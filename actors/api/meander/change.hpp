#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include <meander/options.hpp>

namespace meander {

/// One change to a running job. An adaptation makes one or several, all or none.
struct change {
  enum class kind : std::uint8_t { migrate, split, merge, set, switch_operation };

  enum class split_mode : std::uint8_t {
    parallel,       ///< Each task takes a share of the records.
    redundant,      ///< Copies on different nodes do the same work.
    configuration,  ///< A branch of new components grows from the job.
  };

  enum class move_protocol : std::uint8_t {
    rollforward,  ///< The new task catches up while the old one still serves.
    rollback,     ///< The old task stops at once, as in a recovery.
    automatic,    ///< For a switch: whichever the cost models favour.
  };

  /// What a switch by rollback does again.
  enum class consistency_level : std::uint8_t {
    strong,  ///< The records that have no result.
    weak,    ///< Every record from the first of those on, so unordered output may repeat results.
  };

  /// Stands in `task` for the head of a component that has workers.
  static constexpr std::uint16_t head = UINT16_MAX;

  kind what = kind::set;
  /// When a component asks, empty stands for itself.
  std::string component;

  /// For `migrate`: which task, or all of them; and where to. Without a node the controller chooses another.
  std::optional<std::uint16_t> task;
  std::string node;
  move_protocol protocol = move_protocol::rollforward;

  /// For `split` and `merge`: the new total. A merge undoes redundant copies first, whatever its mode says,
  /// and in the mode `configuration` removes a branch.
  std::uint16_t tasks = 0;
  split_mode mode = split_mode::parallel;

  /// For `set`, a map from options (nested ones as "window.size") to their values, where an absent value
  /// removes the option. For a new branch, its components as a job file has them.
  options settings;

  /// For a switch, which also has a `protocol`.
  std::string operation;
  consistency_level consistency = consistency_level::strong;

  static change migrate(std::string component, std::string node) {
    return {.what = kind::migrate, .component = std::move(component), .node = std::move(node)};
  }
  static change split(std::string component, std::uint16_t tasks, split_mode mode = split_mode::parallel) {
    return {.what = kind::split, .component = std::move(component), .tasks = tasks, .mode = mode};
  }
  static change merge(std::string component, std::uint16_t tasks) {
    return {.what = kind::merge, .component = std::move(component), .tasks = tasks};
  }
  static change set(std::string component, std::string option, std::string value) {
    change made{.what = kind::set, .component = std::move(component)};
    made.settings.set(std::move(option), options::scalar(std::move(value)));
    return made;
  }
  static change switch_to(std::string component, std::string operation,
                          move_protocol protocol = move_protocol::automatic,
                          consistency_level consistency = consistency_level::strong) {
    return {.what = kind::switch_operation,
            .component = std::move(component),
            .protocol = protocol,
            .operation = std::move(operation),
            .consistency = consistency};
  }
  static change add_branch(std::string component, options components) {
    return {.what = kind::split,
            .component = std::move(component),
            .mode = split_mode::configuration,
            .settings = std::move(components)};
  }
  /// `component` is in the branch, or is the one from which the branch was last grown.
  static change remove_branch(std::string component) {
    return {.what = kind::merge, .component = std::move(component), .mode = split_mode::configuration};
  }

  void serialize(auto& archive) {
    archive(what, component, task, node, protocol, tasks, mode, settings, operation, consistency);
  }
};

}  // namespace meander
