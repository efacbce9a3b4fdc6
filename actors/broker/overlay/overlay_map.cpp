#include "actors/broker/overlay/overlay_map.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "storage/base/checksum.hpp"
#include "storage/base/codec.hpp"

namespace meander::overlay {
namespace {

constexpr std::uint8_t no_route = 255;
static_assert(max_brokers < no_route);

void mark_reachable(const std::vector<std::vector<broker_index>>& links, broker_index from,
                    source_set& seen) {
  seen.add(from);
  for (const broker_index next : links[from]) {
    if (!seen.has(next)) mark_reachable(links, next, seen);
  }
}

template <class Field>
std::optional<broker_index> index_by(const std::vector<broker_info>& brokers, Field broker_info::*field,
                                     const Field& wanted) {
  for (std::size_t at = 0; at < brokers.size(); ++at) {
    if (brokers[at].*field == wanted) return static_cast<broker_index>(at);
  }
  return std::nullopt;
}

}  // namespace

overlay_map overlay_map::after(const operation& change) const {
  overlay_map next = *this;
  next.made_by_ = change;
  const auto present = find(change.broker.id);
  if (change.what == operation::kind::remove) {
    if (present && brokers_[*present].boot == change.broker.boot) next.remove(*present);
    return next;
  }
  std::vector<broker_index> chosen;
  for (const std::string& name : change.neighbors) {
    const auto found = find(name);
    if (found && found != present && std::count(chosen.begin(), chosen.end(), *found) == 0) {
      chosen.push_back(*found);
    }
  }
  if (present) {
    next.brokers_[*present] = change.broker;
    if (!chosen.empty()) next.rewire(*present, chosen);
  } else if (size() < max_brokers) {
    next.insert(change.broker, chosen.empty() ? default_neighbors() : chosen);
  }
  return next;
}

overlay_map overlay_map::carried_to(std::uint64_t epoch) const {
  overlay_map next = *this;
  next.made_by_ = {.epoch = epoch};
  return next;
}

std::uint64_t overlay_map::checksum() const {
  return meander::checksum(encode(*this));
}

std::optional<broker_index> overlay_map::find(node_id id) const {
  return index_by(brokers_, &broker_info::id, id);
}

std::optional<broker_index> overlay_map::find(const std::string& name) const {
  return index_by(brokers_, &broker_info::name, name);
}

std::vector<broker_index> overlay_map::neighbors(std::size_t of) const {
  std::vector<broker_index> found;
  for (std::size_t other = 0; other < size(); ++other) {
    if (distance(of, other) == 1) found.push_back(static_cast<broker_index>(other));
  }
  return found;
}

bool overlay_map::is_whole() const {
  return size() <= max_brokers && distances_.size() == size() * size() &&
         predecessors_.size() == distances_.size() &&
         std::ranges::all_of(predecessors_, [this](broker_index each) { return each < size(); });
}

void overlay_map::insert(const broker_info& newcomer, const std::vector<broker_index>& chosen) {
  const std::size_t last = size();
  for (std::vector<std::uint8_t>* matrix : {&distances_, &predecessors_}) {
    std::vector<std::uint8_t> wider((last + 1) * (last + 1));
    for (std::size_t row = 0; row < last; ++row) {
      std::copy_n(matrix->data() + row * last, last, wider.data() + row * (last + 1));
    }
    *matrix = std::move(wider);
  }
  brokers_.push_back(newcomer);
  set_route(last, last, 0, last);
  for (std::size_t other = 0; other < last; ++other) {
    const broker_index nearest = *std::min_element(chosen.begin(), chosen.end(), [&](auto left, auto right) {
      return distance(left, other) < distance(right, other);
    });
    const std::size_t length = distance(nearest, other) + 1;
    set_route(last, other, length, nearest == other ? last : predecessor(nearest, other));
    set_route(other, last, length, nearest);
  }
  relax_through(last);
}

void overlay_map::remove(broker_index leaver) {
  link_lists links = links_bridging(leaver);
  links.erase(links.begin() + leaver);
  for (auto& list : links) {
    for (broker_index& other : list) other -= other > leaver ? 1 : 0;
  }
  brokers_.erase(brokers_.begin() + leaver);
  compute_routes(links);
}

void overlay_map::rewire(broker_index moved, const std::vector<broker_index>& chosen) {
  link_lists links = links_without(moved);
  links[moved] = chosen;
  for (const broker_index other : chosen) links[other].push_back(moved);
  // A former neighbour that this cuts off takes the broker's place at its first new neighbour.
  source_set connected;
  mark_reachable(links, moved, connected);
  for (const broker_index former : neighbors(moved)) {
    if (connected.has(former)) continue;
    mark_reachable(links, former, connected);
    links[former].push_back(chosen.front());
    links[chosen.front()].push_back(former);
  }
  compute_routes(links);
}

/// Two, so that no loss cuts the newcomer off; central ones, which keeps routes short; but no hubs.
std::vector<broker_index> overlay_map::default_neighbors() const {
  constexpr std::size_t enough_links = 6;
  std::vector<std::tuple<bool, std::size_t, broker_index>> ranking;
  for (std::size_t each = 0; each < size(); ++each) {
    const auto* row = distances_.data() + each * size();
    ranking.emplace_back(neighbors(each).size() >= enough_links,
                         std::accumulate(row, row + size(), std::size_t{0}), each);
  }
  std::sort(ranking.begin(), ranking.end());
  std::vector<broker_index> chosen;
  for (std::size_t at = 0; at < ranking.size() && at < 2; ++at) chosen.push_back(std::get<2>(ranking[at]));
  return chosen;
}

overlay_map::link_lists overlay_map::links_without(broker_index absent) const {
  link_lists links(size());
  for (std::size_t each = 0; each < size(); ++each) {
    if (each != absent) links[each] = neighbors(each);
    std::erase(links[each], absent);
  }
  return links;
}

/// Where the overlay would fall apart, the former neighbours are chained.
overlay_map::link_lists overlay_map::links_bridging(broker_index absent) const {
  link_lists links = links_without(absent);
  source_set connected;
  std::optional<broker_index> previous;
  for (const broker_index former : neighbors(absent)) {
    if (connected.has(former)) continue;
    mark_reachable(links, former, connected);
    if (previous) {
      links[former].push_back(*previous);
      links[*previous].push_back(former);
    }
    previous = former;
  }
  return links;
}

void overlay_map::compute_routes(const link_lists& links) {
  distances_.assign(size() * size(), no_route);
  predecessors_.assign(size() * size(), 0);
  for (std::size_t from = 0; from < size(); ++from) {
    set_route(from, from, 0, from);
    for (const broker_index to : links[from]) set_route(from, to, 1, from);
  }
  for (std::size_t via = 0; via < size(); ++via) relax_through(via);
}

/// One pass of Floyd-Warshall. Taking only strict improvements is what keeps the routes symmetric.
void overlay_map::relax_through(std::size_t via) {
  const std::size_t count = size();
  const std::uint8_t* onward = distances_.data() + via * count;
  for (std::size_t from = 0; from < count; ++from) {
    const std::uint8_t* known = distances_.data() + from * count;
    const std::size_t so_far = known[via];
    if (so_far == no_route) continue;
    for (std::size_t to = 0; to < count; ++to) {
      if (so_far + onward[to] < known[to]) set_route(from, to, so_far + onward[to], predecessor(via, to));
    }
  }
}

void overlay_map::set_route(std::size_t from, std::size_t to, std::size_t length, std::size_t last_hop) {
  distances_[from * size() + to] = static_cast<std::uint8_t>(length);
  predecessors_[from * size() + to] = static_cast<broker_index>(last_hop);
}

}  // namespace meander::overlay
