#pragma once

// What the nodes' store actors say to each other and to their callers, inside msg::store_frame.

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "actors/runtime/net/node_info.hpp"
#include "storage/metadata/raft/raft_messages.hpp"
#include "storage/metadata/store_state.hpp"

namespace meander::store_msg {

/// How a node's copy stands. It is sent on each new link, and when anything but the log's length changes.
struct hello {
  /// Zero without a copy.
  raft_position end;
  std::uint64_t term = 0;
  raft_servers servers;
  bool leads = false;
  bool has_leader = false;
  bool disk_works = true;

  void serialize(auto& archive) { archive(end, term, servers, leads, has_leader, disk_works); }
};

/// From a node that has only now learned which cluster it is in, and so has ignored all mail.
struct hello_request {};

struct raft {
  std::uint64_t generation = 0;
  rpc::message content;

  void serialize(auto& archive) { archive(generation, content); }
};

struct copy_request {};

struct copy {
  std::optional<raft_image> image;

  void serialize(auto& archive) { archive(image); }
};

struct call {
  std::uint64_t id = 0;
  store_request request;

  void serialize(auto& archive) { archive(id, request); }
};

struct answer {
  std::uint64_t id = 0;
  store_reply reply;

  void serialize(auto& archive) { archive(id, reply); }
};

/// All that the sender watches.
struct watching {
  std::set<std::string> prefixes;

  void serialize(auto& archive) { archive(prefixes); }
};

/// Without a key, any may have changed.
struct changed {
  std::optional<std::string> key;

  void serialize(auto& archive) { archive(key); }
};

using content = std::variant<hello, hello_request, raft, copy_request, copy, call, answer, watching, changed>;

/// Never blocks. Mail for the node itself also waits its turn.
using sender = std::function<void(node_id to, content letter)>;

}  // namespace meander::store_msg

namespace meander::msg {

/// All traffic of the store that the nodes keep themselves.
struct store_frame {
  std::uint64_t cluster = 0;
  std::string bytes;

  void serialize(auto& archive) { archive(cluster, bytes); }
};

}  // namespace meander::msg
