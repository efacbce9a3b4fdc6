#pragma once

// The rules that the real and the simulated network share: who may link with whom, and what is reported.

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "actors/runtime/net/network.hpp"

namespace meander {

/// What may wait to be sent to one peer: the largest frame and 256 MiB more. Beyond it the link is dropped.
inline constexpr std::size_t max_queued_bytes = network::max_frame_bytes + (std::size_t{256} << 20);
/// What a frame counts for in a queue besides its bytes, so that empty frames are bounded too.
inline constexpr std::size_t queued_frame_overhead = 64;

/// What a frame grows by when it is relayed, and so the largest that a direct link must carry.
inline constexpr std::size_t relay_trailer_bytes = 11;
inline constexpr std::size_t max_carried_bytes = network::max_frame_bytes + relay_trailer_bytes;

/// Why a link must be dropped rather than queue this frame behind `queued_bytes`, if it must.
std::optional<std::string> overflow(std::size_t frame_bytes, std::size_t queued_bytes, std::size_t bound);

bool same_process(const node_info& one, const node_info& other);

/// Why these two processes may not link, if they may not.
std::optional<std::string> objection(const node_info& own, const node_info& peer);

/// True if two processes claim one name or one id, so that a node may be linked with only one of them. A
/// linked process keeps its place for as long as it answers.
bool are_rivals(const node_info& one, const node_info& other);
std::string describe_rivalry(const node_info& incumbent, const node_info& newcomer);

/// True if a silent `incumbent` need not be waited for: its rival now listens where it did.
bool has_taken_over(const node_info& newcomer, const node_info& incumbent);

/// Causes quote what strangers sent, and end up in logs and on terminals.
std::string loggable(std::string_view text);

/// Keeps repeats of a cause from link_failed().
class failure_filter {
 public:
  /// True the first time that `address` fails in this way since it was last forgotten.
  bool is_news(const std::string& address, const std::string& cause);
  void forget(const std::string& address) { reported_.erase(address); }

 private:
  std::map<std::string, std::set<std::string>> reported_;
};

}  // namespace meander
