#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace meander {

/// Names a data folder, for life: a node with a wiped disk is a new node. Never 0.
using node_id = std::uint64_t;

/// What a node says of itself in the handshake.
struct node_info {
  node_id id = 0;
  std::uint64_t boot = 0;  ///< Differs for each run of the process.
  std::string name;
  std::string address;        ///< HOST:PORT at which other nodes reach it.
  std::uint64_t cluster = 0;  ///< 0 until the node has first joined one.
  std::map<std::string, std::string> labels;
  std::map<std::string, std::uint64_t> plugins;  ///< The checksum of each loaded plug-in's file.

  bool operator==(const node_info&) const = default;
  void serialize(auto& archive) { archive(id, boot, name, address, cluster, labels, plugins); }
};

/// Control frames overtake bulk frames, so that a large batch never delays a heartbeat or a credit.
/// Checkpoints take turns with bulk frames, so that no record waits behind megabytes of state.
enum class lane : std::uint8_t { control, bulk, state };
inline constexpr std::size_t lane_count = 3;

}  // namespace meander
