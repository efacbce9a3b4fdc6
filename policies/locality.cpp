#include <fmt/core.h>

#include <algorithm>

#include "builtins.hpp"
#include "relocation.hpp"

namespace meander::policies {
namespace {

/// Moving one task across a slow link often makes things worse, as when it expands what the next one shrinks.
/// So the search starts from each cut of the job: what comes before it on one side, and the rest on the
/// other.
std::vector<layout> cuts_at(const flow_model& model, const strain& link) {
  constexpr std::size_t most_cuts = 16;
  const auto is_beside = [&](std::size_t node, std::size_t end, std::size_t other_end) {
    return node == end ||
           (node != other_end && model.bandwidth(node, end) > model.bandwidth(node, other_end));
  };
  std::vector<layout> cuts;
  for (std::size_t cut = 0; cut <= model.stages().size(); ++cut) {
    layout places = model.present();
    for (std::size_t each = 0; each < places.size(); ++each) {
      const bool sends = model.units()[each].stage < cut;
      const std::size_t side = sends ? link.first : link.second;
      if (!is_beside(places[each], side, sends ? link.second : link.first) &&
          may_move(model, each, side, places))
        places[each] = side;
    }
    if (std::ranges::count(cuts, places) == 0) cuts.push_back(std::move(places));
  }
  std::ranges::stable_sort(cuts, std::greater{}, [&](const layout& each) { return model.speed(each); });
  cuts.resize(std::min(cuts.size(), most_cuts));
  return cuts;
}

class locality final : public policy {
 public:
  using options = relocation_options;

  explicit locality(const options& chosen) : chosen_(chosen) {}

  void observe(const cluster_view& now, proposals& out) override {
    const auto model = held_back_by(strain::resource::link, now, chosen_);
    if (!model) return;
    const std::vector<strain> strains = model->strains(model->present());
    const strain& link = *std::ranges::find(strains, strain::resource::link, &strain::of);
    const std::string trouble =
        fmt::format("the link from {} to {} holds the job back, at {:.2f} MB/s", now.nodes()[link.first].name,
                    now.nodes()[link.second].name, model->bandwidth(link.first, link.second) / 1e6);
    propose_relocation(*model, cuts_at(*model, link), trouble, chosen_, out);
  }

 private:
  options chosen_;
};

}  // namespace

void add_locality(registry& types) {
  add_described<locality>(types, "locality",
                          "Puts components on the side of a slow link where the least crosses it",
                          relocation_options::help());
}

}  // namespace meander::policies
