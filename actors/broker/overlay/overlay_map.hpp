#pragma once

// The overlay of one epoch: its brokers, and the distance and predecessor matrices from which each broker
// reads every source's shortest-path tree. A map is a function of the one before it and of one operation, so
// whoever completes an operation writes the same bytes.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "actors/runtime/net/node_info.hpp"

namespace meander::overlay {

inline constexpr std::size_t max_brokers = 250;

/// A broker's row in the matrices. It holds for one epoch only.
using broker_index = std::uint8_t;

/// Brokers, as the sources of events.
class source_set {
 public:
  static source_set everyone() {
    return source_set().combined({}, [](auto, auto) { return ~0ULL; });
  }

  void add(broker_index source) { words_[source / 64] |= std::uint64_t{1} << source % 64; }
  bool has(broker_index source) const { return (words_[source / 64] >> source % 64 & 1) != 0; }
  bool empty() const { return (words_[0] | words_[1] | words_[2] | words_[3]) == 0; }

  source_set operator|(const source_set& other) const {
    return combined(other, [](auto ours, auto theirs) { return ours | theirs; });
  }
  source_set operator&(const source_set& other) const {
    return combined(other, [](auto ours, auto theirs) { return ours & theirs; });
  }
  source_set operator-(const source_set& other) const {
    return combined(other, [](auto ours, auto theirs) { return ours & ~theirs; });
  }

  bool operator==(const source_set&) const = default;
  void serialize(auto& archive) { archive(words_); }

 private:
  template <class Combine>
  source_set combined(const source_set& other, Combine combine) const {
    source_set made;
    for (std::size_t at = 0; at < words_.size(); ++at)
      made.words_[at] = combine(words_[at], other.words_[at]);
    return made;
  }

  std::array<std::uint64_t, 4> words_{};
};

struct broker_info {
  node_id id = 0;
  std::string name;
  /// A broker that restarts has lost its routes, so each run is inserted anew.
  std::uint64_t boot = 0;
  /// Rises with each request for other neighbours.
  std::uint32_t edition = 0;

  bool operator==(const broker_info&) const = default;
  void serialize(auto& archive) { archive(id, name, boot, edition); }
};

struct operation {
  enum class kind : std::uint8_t { insert, remove };

  /// The epoch that it leads to.
  std::uint64_t epoch = 0;
  kind what = kind::insert;
  /// A removal spares a later run of the same node.
  broker_info broker;
  /// For an insertion. If none of them is a broker, a newcomer's are chosen, and a broker keeps its own.
  std::vector<std::string> neighbors;

  void serialize(auto& archive) { archive(epoch, what, broker, neighbors); }
};

class overlay_map {
 public:
  /// The map of `change.epoch`. It is connected, and the route between two brokers is the same both ways.
  overlay_map after(const operation& change) const;

  /// The same overlay, as that of an epoch to which no operation has led.
  overlay_map carried_to(std::uint64_t epoch) const;
  std::uint64_t checksum() const;

  std::uint64_t epoch() const { return made_by_.epoch; }
  const operation& made_by() const { return made_by_; }
  const std::vector<broker_info>& brokers() const { return brokers_; }
  std::size_t size() const { return brokers_.size(); }
  std::optional<broker_index> find(node_id id) const;
  std::optional<broker_index> find(const std::string& name) const;

  /// In links.
  std::size_t distance(std::size_t from, std::size_t to) const { return distances_[from * size() + to]; }
  /// The broker before `to` on the route from `source`; for the source, itself.
  broker_index predecessor(std::size_t source, std::size_t to) const {
    return predecessors_[source * size() + to];
  }
  std::vector<broker_index> neighbors(std::size_t of) const;

  /// Whether a decoded map is safe to use.
  bool is_whole() const;
  void serialize(auto& archive) { archive(made_by_, brokers_, distances_, predecessors_); }

 private:
  using link_lists = std::vector<std::vector<broker_index>>;

  void insert(const broker_info& newcomer, const std::vector<broker_index>& chosen);
  void remove(broker_index leaver);
  void rewire(broker_index moved, const std::vector<broker_index>& chosen);
  std::vector<broker_index> default_neighbors() const;
  link_lists links_without(broker_index absent) const;
  link_lists links_bridging(broker_index absent) const;
  void compute_routes(const link_lists& links);
  void relax_through(std::size_t via);
  void set_route(std::size_t from, std::size_t to, std::size_t length, std::size_t last_hop);

  operation made_by_;
  std::vector<broker_info> brokers_;
  std::vector<std::uint8_t> distances_;
  std::vector<broker_index> predecessors_;
};

}  // namespace meander::overlay
