#include "actors/connectors/connector_types.hpp"

namespace meander {
namespace {

class discard final : public operation {
 public:
  void process(const step_input& /*in*/, step_output& /*out*/) override {}
};

blueprint configure_discard(const component_setup& /*setup*/) {
  return {.structure = structure::stateless,
          .make = [](const task_context&) { return std::make_unique<discard>(); },
          .may_block = false};
}

}  // namespace

component_type discard_type() {
  return {"discard", "Takes records and does nothing with them", {}, configure_discard};
}

}  // namespace meander
