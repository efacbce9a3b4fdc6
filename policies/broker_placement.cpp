#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include <meander/policy.hpp>

#include "builtins.hpp"
#include "payoff.hpp"

namespace meander::policies {

struct broker_placement_options {
  std::uint16_t min_brokers = 2;
  std::uint16_t max_brokers = 8;
  std::uint32_t subscriptions_per_broker = 1000;
  /// A new broker gets up to `neighbors`, from those that have fewer than `max_degree`.
  std::uint16_t neighbors = 2;
  std::uint16_t max_degree = 4;
  /// How long a broker must have been spare, or badly linked.
  std::chrono::milliseconds patience{30'000};
  std::chrono::milliseconds horizon{60'000};

  void check() const {
    check_horizon(horizon);
    if (min_brokers < 1) throw option_error("min_brokers", "must be at least 1");
    if (max_brokers < min_brokers) throw option_error("max_brokers", "must be at least min_brokers");
    if (subscriptions_per_broker < 1) throw option_error("subscriptions_per_broker", "must be at least 1");
    if (neighbors < 1 || neighbors > max_degree)
      throw option_error("neighbors", "must be from 1 to max_degree");
  }
};
MEANDER_FIELDS(broker_placement_options, min_brokers, max_brokers, subscriptions_per_broker, neighbors,
               max_degree, patience, horizon)

namespace {

using node_list = std::vector<const node_facts*>;

/// Infinite if it has not been measured.
double round_trip_ms(const cluster_view& view, const std::string& one, const std::string& other) {
  for (const link_facts* link : {view.link(one, other), view.link(other, one)}) {
    if (const double time = link != nullptr ? link->history.typical(&link_reading::round_trip_ms) : 0;
        time > 0)
      return time;
  }
  return std::numeric_limits<double>::infinity();
}

class broker_placement final : public policy {
 public:
  using options = broker_placement_options;

  explicit broker_placement(const options& chosen) : chosen_(chosen) {}

  void observe(const cluster_view& now, proposals& out) override {
    // The view of the overlay is a few seconds old, and must first show what was last proposed.
    constexpr timestamp settling_ms = 5'000;
    if (acted_at_ == 0) acted_at_ = now.time();
    if (now.time() < acted_at_ + settling_ms) return;
    node_list brokers;
    double subscriptions = 0;
    for (const node_facts& node : now.nodes()) {
      if (node.broker && node.available()) brokers.push_back(&node);
      subscriptions += node.subscriptions;
    }
    const auto needed_at = [&](double fill) {
      return static_cast<std::size_t>(
          std::clamp<double>(std::ceil(subscriptions / (fill * chosen_.subscriptions_per_broker)),
                             chosen_.min_brokers, chosen_.max_brokers));
    };
    const auto count = static_cast<double>(brokers.size());
    const double work =
        std::min<double>(subscriptions / chosen_.subscriptions_per_broker, chosen_.max_brokers);
    if (brokers.size() < chosen_.min_brokers || is_worth_a_change(now, count, work))
      join(now, brokers,
           fmt::format("{} brokers are wanted for {} subscriptions", needed_at(1), subscriptions), out);
    for (const node_facts& node : now.nodes()) {
      if (node.broker && node.up && node.draining && !brokers.empty())
        out.leave_broker(node, "its node is draining");
    }
    const bool has_spare = brokers.size() > chosen_.max_brokers ||
                           is_worth_a_change(now, static_cast<double>(needed_at(0.5)), count);
    if (out.made().empty()) tidy(now, brokers, has_spare, out);
    if (!out.made().empty()) acted_at_ = now.time();
  }

 private:
  /// Whether a gain of `after` over `before` repays a change, for which the brokers route every subscription
  /// anew.
  bool is_worth_a_change(const cluster_view& now, double before, double after) const {
    constexpr double seconds_per_subscription = 1e-4;
    double cost_seconds = 0.5;
    for (const node_facts& node : now.nodes()) cost_seconds += seconds_per_subscription * node.subscriptions;
    return pays_off(before, after, cost_seconds, chosen_.horizon);
  }

  /// The nearest brokers that have room for another link; for want of any, the one with the fewest.
  std::vector<std::string> neighbours_for(const cluster_view& now, const node_facts& node,
                                          node_list brokers) const {
    std::erase(brokers, &node);
    const auto degree = [&](const node_facts* other) {
      return other->neighbours.size() -
             static_cast<std::size_t>(std::ranges::count(other->neighbours, node.name));
    };
    std::ranges::stable_sort(brokers, {}, [&](const node_facts* other) {
      const bool is_full = degree(other) >= chosen_.max_degree;
      return std::tuple(is_full, is_full ? 0 : round_trip_ms(now, node.name, other->name), degree(other));
    });
    std::vector<std::string> names;
    for (const node_facts* other : brokers) {
      if (names.empty() || (names.size() < chosen_.neighbors && degree(other) < chosen_.max_degree))
        names.push_back(other->name);
    }
    return names;
  }

  void join(const cluster_view& now, const node_list& brokers, const std::string& reason,
            proposals& out) const {
    const auto merit = [](const node_facts& node) {
      return std::pair(node.available() && !node.broker,
                       node.cores * (1 - node.own_load() - node.foreign_load()));
    };
    const node_facts& best = *std::ranges::max_element(now.nodes(), {}, merit);
    if (merit(best).first) out.join_broker(best, neighbours_for(now, best, brokers), reason);
  }

  /// A change makes every broker work out its routes again, so these two wait for a gain that lasts.
  void tidy(const cluster_view& now, const node_list& brokers, bool has_spare, proposals& out) {
    const auto nearest = [&](const node_facts& node, const std::vector<std::string>& others) {
      double least = std::numeric_limits<double>::infinity();
      for (const std::string& other : others) least = std::min(least, round_trip_ms(now, node.name, other));
      return least;
    };
    const auto far = std::ranges::find_if(brokers, [&](const node_facts* node) {
      const double present = nearest(*node, node->neighbours);
      const double offered = nearest(*node, neighbours_for(now, *node, brokers));
      return std::isfinite(present) && present > 2 * offered + 5 && is_worth_a_change(now, offered, present);
    });
    if (!has_spare && far == brokers.end()) untidy_since_ = 0;
    if (!has_spare && far == brokers.end()) return;
    if (untidy_since_ == 0) untidy_since_ = now.time();
    if (now.time() < untidy_since_ + chosen_.patience.count()) return;
    untidy_since_ = 0;
    if (has_spare) {
      const auto use = [](const node_facts* node) {
        return std::pair(node->subscriptions, node->neighbours.size());
      };
      out.leave_broker(**std::ranges::min_element(brokers, {}, use),
                       "the other brokers would be at most half full");
    } else {
      out.join_broker(**far, neighbours_for(now, **far, brokers),
                      "other brokers are much nearer than its neighbours");
    }
  }

  options chosen_;
  /// Neither is saved: after a failover the policy only waits anew.
  timestamp acted_at_ = 0;
  timestamp untidy_since_ = 0;
};

}  // namespace

void add_broker_placement(registry& types) {
  add_described<broker_placement>(
      types, "broker_placement", "Keeps as many brokers as the subscriptions need, linked to near ones",
      {{"min_brokers", "the fewest brokers; 2 by default"},
       {"max_brokers", "the most brokers; 8 by default"},
       {"subscriptions_per_broker", "what one broker should carry; 1000 by default"},
       {"neighbors", "how many of the nearest brokers a new one is linked to; 2 by default"},
       {"max_degree", "a broker with this many links gets no more, unless all have; 4 by default"},
       {"patience", "how long a broker must be spare or badly linked; 30s by default"},
       horizon_help()});
}

}  // namespace meander::policies
