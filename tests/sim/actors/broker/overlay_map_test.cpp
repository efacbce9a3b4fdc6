#include "actors/broker/overlay/overlay_map.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "actors/simulation/timeline.hpp"
#include "storage/base/codec.hpp"
#include "tests/sim/seeds.hpp"

namespace meander::overlay {
namespace {

using testing::ElementsAre;
using named_link = std::pair<std::string, std::string>;

broker_info info_of(node_id id) {
  return {id, "b" + std::to_string(id), 1};
}

overlay_map with_broker(const overlay_map& map, node_id id, std::vector<std::string> neighbors = {}) {
  return map.after({map.epoch() + 1, operation::kind::insert, info_of(id), std::move(neighbors)});
}

overlay_map without_broker(const overlay_map& map, node_id id) {
  return map.after({map.epoch() + 1, operation::kind::remove, info_of(id)});
}

std::set<named_link> links_of(const overlay_map& map) {
  std::set<named_link> links;
  for (std::size_t from = 0; from < map.size(); ++from) {
    for (const broker_index to : map.neighbors(from))
      links.insert(std::minmax(map.brokers()[from].name, map.brokers()[to].name));
  }
  return links;
}

std::vector<std::size_t> route_back(const overlay_map& map, std::size_t source, std::size_t to) {
  std::vector<std::size_t> route{to};
  while (route.back() != source && route.size() <= map.size())
    route.push_back(map.predecessor(source, route.back()));
  return route;
}

std::vector<std::size_t> breadth_first_distances(const std::vector<std::vector<broker_index>>& links,
                                                 std::size_t source) {
  std::vector<std::size_t> distances(links.size(), SIZE_MAX);
  distances[source] = 0;
  for (std::deque<std::size_t> queue{source}; !queue.empty(); queue.pop_front()) {
    for (const broker_index next : links[queue.front()]) {
      if (distances[next] != SIZE_MAX) continue;
      distances[next] = distances[queue.front()] + 1;
      queue.push_back(next);
    }
  }
  return distances;
}

testing::AssertionResult has_sound_routes(const overlay_map& map) {
  std::vector<std::vector<broker_index>> links;
  for (std::size_t each = 0; each < map.size(); ++each) links.push_back(map.neighbors(each));
  for (std::size_t source = 0; source < map.size(); ++source) {
    const std::vector<std::size_t> distances = breadth_first_distances(links, source);
    for (std::size_t to = 0; to < map.size(); ++to) {
      const auto wrong = [&] {
        return testing::AssertionFailure() << "from " << source << " to " << to << ": ";
      };
      if (map.distance(source, to) != distances[to])
        return wrong() << "the distance is not " << distances[to];
      const std::vector<std::size_t> back = route_back(map, source, to);
      if (back.size() != distances[to] + 1) return wrong() << "the route is not a shortest one";
      if (to != source && map.distance(back[1], to) != 1) return wrong() << "the last hop is no link";
      const std::vector<std::size_t> forth = route_back(map, to, source);
      if (!std::equal(back.begin(), back.end(), forth.rbegin(), forth.rend()))
        return wrong() << "the way back differs";
    }
  }
  return testing::AssertionSuccess();
}

/// Makes one random change, and checks that it leaves the other brokers' links alone.
overlay_map changed_at_random(const overlay_map& map, dice& random, node_id fresh) {
  std::vector<std::string> neighbors;
  for (std::uint64_t left = map.size() == 0 ? 0 : random.below(4); left > 0; --left) {
    neighbors.push_back(random.pick(map.brokers()).name);
  }
  const std::uint64_t roll = map.size() == 0 ? 0 : random.below(10);
  const node_id subject = roll < 7 ? fresh : random.pick(map.brokers()).id;
  overlay_map next = roll < 8 ? with_broker(map, subject, neighbors) : without_broker(map, subject);

  const std::string name = info_of(subject).name;
  const std::set<named_link> links = links_of(next);
  for (const named_link& each : links_of(map)) {
    EXPECT_TRUE(links.contains(each) || each.first == name || each.second == name);
  }
  for (const std::string& neighbor : neighbors) {
    EXPECT_TRUE(roll >= 8 || neighbor == name || links.contains(std::minmax(name, neighbor)));
  }
  return next;
}

TEST(the_matrices, hold_breadth_first_distances_and_symmetric_routes_through_random_changes) {
  for (std::uint64_t seed = 1; seed <= test::seed_count(60); ++seed) {
    dice random(seed);
    overlay_map map;
    const node_id changes = seed == 1 ? 200 : 36;
    for (node_id step = 1; step <= changes; ++step) {
      map = changed_at_random(map, random, step);
      if (step > 36 && step % 40 != 0) continue;
      ASSERT_TRUE(has_sound_routes(map)) << "seed " << seed << ", step " << step;
    }
  }
}

TEST(a_removal, relinks_the_neighbors_only_if_the_overlay_would_fall_apart) {
  overlay_map star = with_broker({}, 1);
  for (const node_id leaf : {2, 3, 4}) star = with_broker(star, leaf, {"b1"});
  EXPECT_THAT(links_of(without_broker(star, 1)), ElementsAre(named_link("b2", "b3"), named_link("b3", "b4")));

  const overlay_map ring = with_broker(without_broker(star, 4), 5, {"b2", "b3"});
  EXPECT_THAT(links_of(without_broker(ring, 1)), ElementsAre(named_link("b2", "b5"), named_link("b3", "b5")));
}

TEST(a_removal, spares_a_later_run_of_the_node) {
  const overlay_map pair = with_broker(with_broker({}, 1), 2);
  const overlay_map restarted = pair.after({3, operation::kind::insert, {2, "b2", 7}});
  EXPECT_EQ(links_of(restarted), links_of(pair));
  EXPECT_EQ(without_broker(restarted, 2).size(), 2);
}

TEST(chosen_neighbors, keep_routes_short_and_make_no_hub_up_to_the_limit) {
  overlay_map map;
  for (node_id id = 1; id <= max_brokers + 1; ++id) map = with_broker(map, id);
  ASSERT_EQ(map.size(), max_brokers);
  for (std::size_t each = 0; each < map.size(); ++each) {
    EXPECT_THAT(map.neighbors(each).size(), testing::AllOf(testing::Ge(2), testing::Le(6)));
    EXPECT_LE(map.distance(map.size() - 1, each), 14);
  }
  EXPECT_LT(encode(map).size(), std::size_t{1} << 18);
}

}  // namespace
}  // namespace meander::overlay
