#include "actors/runtime/net/admission.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace meander {

std::optional<std::string> overflow(std::size_t frame_bytes, std::size_t queued_bytes, std::size_t bound) {
  if (frame_bytes > max_carried_bytes) {
    return fmt::format("a frame of {} bytes is over the limit of {}", frame_bytes, network::max_frame_bytes);
  }
  if (queued_bytes + frame_bytes > bound) {
    return fmt::format("the peer is too slow: more than {} bytes wait to be sent to it", bound);
  }
  return std::nullopt;
}

bool same_process(const node_info& one, const node_info& other) {
  return one.id == other.id && one.boot == other.boot;
}

std::optional<std::string> objection(const node_info& own, const node_info& peer) {
  if (peer.id == 0) return fmt::format("node '{}' has no id", peer.name);
  if (own.cluster != 0 && peer.cluster != 0 && own.cluster != peer.cluster) {
    return fmt::format("node '{}' belongs to another cluster ({:x}) than node '{}' ({:x})", peer.name,
                       peer.cluster, own.name, own.cluster);
  }
  if (are_rivals(own, peer)) return describe_rivalry(own, peer);
  return std::nullopt;
}

bool are_rivals(const node_info& one, const node_info& other) {
  return !same_process(one, other) && (one.id == other.id || one.name == other.name);
}

std::string describe_rivalry(const node_info& incumbent, const node_info& newcomer) {
  if (incumbent.id == newcomer.id) {
    return fmt::format("duplicate node id: '{}' at {} and '{}' at {} run on copies of one data folder",
                       incumbent.name, incumbent.address, newcomer.name, newcomer.address);
  }
  return fmt::format("duplicate node name: the nodes at {} and {} are both called '{}'", incumbent.address,
                     newcomer.address, newcomer.name);
}

bool has_taken_over(const node_info& newcomer, const node_info& incumbent) {
  return newcomer.address == incumbent.address;
}

std::string loggable(std::string_view text) {
  std::string shown(text.substr(0, 1000));
  std::ranges::replace_if(
      shown, [](unsigned char each) { return each < ' ' || each == 0x7f; }, '?');
  return shown;
}

bool failure_filter::is_news(const std::string& address, const std::string& cause) {
  // Strangers choose both keys, so the memory is bounded at the price of a rare repeat.
  constexpr std::size_t max_addresses = 1024;
  constexpr std::size_t max_causes = 16;
  if (reported_.size() > max_addresses) reported_.clear();
  auto& causes = reported_[address];
  if (causes.size() > max_causes) causes.clear();
  return causes.insert(cause).second;
}

}  // namespace meander
