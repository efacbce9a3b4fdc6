#include "actors/farm/operation_cache.hpp"

#include <meander/error.hpp>

namespace meander {

std::shared_ptr<operation> operation_cache::get(const std::shared_ptr<const job_graph>& settings,
                                                std::uint16_t number) {
  const graph_component& wanted = settings->components[component_];
  if (!latest_ || latest_->number != number ||
      latest_->settings->components[component_].options_fingerprint != wanted.options_fingerprint) {
    auto next = std::make_shared<made>(made{settings, number, context_});
    const blueprint& design = wanted.blueprint;
    next->code = (design.module ? design.module->operations[number].make : design.make)(next->context);
    next->code->start();
    latest_ = std::move(next);
  }
  return {latest_, latest_->code.get()};
}

step_output work_on(operation& code, const step_work& work, row_range rows) {
  const step_work some = work.only(rows);
  step_output out;
  code.process(some.view(), out);
  if (!out.timers.empty()) throw fatal_error("a stateless component cannot have timers");
  return out;
}

}  // namespace meander
