#pragma once

#include <functional>
#include <memory>

#include <meander/detail/module_design.hpp>

#include "actors/engine/plan/job_graph.hpp"
#include "actors/farm/farm_messages.hpp"

namespace meander {

/// Makes a component's operations as they are needed, and keeps the latest.
class operation_cache {
 public:
  operation_cache(task_context context, std::uint16_t component)
      : context_(std::move(context)), component_(component) {}

  /// The started operation, under the graph's options. It keeps alive all that it refers to.
  std::shared_ptr<operation> get(const std::shared_ptr<const job_graph>& settings, std::uint16_t number);
  std::shared_ptr<detail::data_parallel_operation> get_data_parallel(
      const std::shared_ptr<const job_graph>& settings, std::uint16_t number) {
    return std::static_pointer_cast<detail::data_parallel_operation>(get(settings, number));
  }

 private:
  struct made {
    std::shared_ptr<const job_graph> settings;
    std::uint16_t number = 0;
    task_context context;
    std::unique_ptr<operation> code;
  };

  task_context context_;
  std::uint16_t component_;
  std::shared_ptr<made> latest_;
};

/// Finds partial results in a map, and hands new ones to a function.
class partial_view final : public detail::partial_store {
 public:
  using saver = std::function<void(cause row, std::string name, std::string bytes)>;

  void save(cause row, std::string name, std::string bytes) override {
    keep(row, std::move(name), std::move(bytes));
  }
  const std::string* find(cause row, const std::string& name) const override {
    if (saved == nullptr) return nullptr;
    const auto found = saved->find({row, name});
    return found == saved->end() ? nullptr : &found->second;
  }

  const partial_map* saved = nullptr;
  saver keep;
};

/// Runs a farm's operation on some rows.
step_output work_on(operation& code, const step_work& work, row_range rows);

}  // namespace meander
