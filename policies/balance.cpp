#include <fmt/core.h>

#include <algorithm>

#include "builtins.hpp"
#include "relocation.hpp"

namespace meander::policies {
namespace {

class balance final : public policy {
 public:
  using options = relocation_options;

  explicit balance(const options& chosen) : chosen_(chosen) {}

  void observe(const cluster_view& now, proposals& out) override {
    const auto model = held_back_by(strain::resource::node, now, chosen_);
    if (!model) return;
    const std::vector<strain> strains = model->strains(model->present());
    const node_facts& full =
        now.nodes()[std::ranges::find(strains, strain::resource::node, &strain::of)->first];
    const std::string trouble =
        fmt::format("node {} holds the job back, with {:.0f}% own and {:.0f}% foreign load", full.name,
                    100 * full.own_load(), 100 * full.foreign_load());
    propose_relocation(*model, {model->present()}, trouble, chosen_, out);
  }

 private:
  options chosen_;
};

}  // namespace

void add_balance(registry& types) {
  add_described<balance>(types, "balance", "Moves tasks off a node whose processors hold the job back",
                         relocation_options::help());
}

}  // namespace meander::policies
