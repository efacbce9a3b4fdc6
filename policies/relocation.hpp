#pragma once

// What `balance` and `locality` share: the search for a faster layout, and the proposal to go there.

#include <chrono>
#include <string>
#include <vector>

#include <meander/fields.hpp>

#include "flow_model.hpp"
#include "payoff.hpp"

namespace meander::policies {

struct relocation_options {
  /// A move must have paid for itself within this time.
  std::chrono::milliseconds horizon{60'000};
  /// How long a hold-up is measured before anything moves.
  std::chrono::milliseconds window{1'000};

  static std::vector<option_help> help() {
    return {horizon_help(),
            {"window", "how long a hold-up is measured before anything moves; 1s by default"}};
  }

  void check() const {
    check_horizon(horizon);
    check_window(window);
  }
};
MEANDER_FIELDS(relocation_options, horizon, window)

/// The model of a job that is held back by a resource of this kind, or nothing.
std::optional<flow_model> held_back_by(strain::resource kind, const cluster_view& view,
                                       const relocation_options& chosen);

bool may_move(const flow_model& model, std::size_t which, std::size_t to, const layout& places);

/// Improves each of the layouts by moving one task at a time, and proposes the best if it pays off.
void propose_relocation(const flow_model& model, const std::vector<layout>& starts,
                        const std::string& trouble, const relocation_options& chosen, proposals& out);

}  // namespace meander::policies
