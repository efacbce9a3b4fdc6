#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tests/sim/actors/broker/harness/overlay_clients.hpp"

namespace meander::test {

inline overlay::admin_order joining(std::vector<std::string> neighbors = {}) {
  return {overlay::admin_order::kind::join, std::move(neighbors)};
}

inline overlay::admin_order leaving(bool is_forced = false) {
  return {.what = overlay::admin_order::kind::leave, .is_forced = is_forced};
}

/// A simulated overlay with its clients, and the steps that trials and scenarios are made of. A step that
/// does not end as it should throws `broken_promise`.
class overlay_rig : public broker_cluster {
 public:
  /// Events by (from, to).
  using link_counts = std::map<std::pair<std::string, std::string>, std::uint64_t>;

  explicit overlay_rig(const broker_cluster_settings& settings);

  /// Asks the node itself, and does not wait. `outcome` must outlive the rig's run, or be null.
  void order(std::size_t node, overlay::admin_order what,
             std::optional<result<std::uint64_t>>* outcome = nullptr);
  /// The same, and waits for the outcome.
  result<std::uint64_t> await_order(std::size_t node, overlay::admin_order what);
  /// Makes the requests at the same moment, and waits for all.
  void change(const std::map<std::size_t, overlay::admin_order>& orders);
  /// As the first node that is up sees it.
  overlay_status status();
  overlay_status await_rest();
  /// Waits until all that was published is durable, and has reached all who should get it.
  void await_delivery();

  test_publisher& add_publisher(std::size_t node, bool is_named);
  test_subscriber& add_subscriber(std::size_t node, test_filter filter, std::string durable = "",
                                  std::size_t window_bytes = std::size_t{1} << 20);
  void await_subscribers();
  /// `obstacle` is asked now and then, until it gives nothing.
  void await(const std::function<std::string()>& obstacle);

  static link_counts counts_in(const overlay_status& status);
  static std::uint64_t log_reads_in(const overlay_status& status);

  std::deque<test_publisher> publishers;
  std::deque<test_subscriber> subscribers;
};

}  // namespace meander::test
