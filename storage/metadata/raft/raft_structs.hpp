#pragma once

// Between libraft's structs and ours. What goes to the library is on its heap, and it takes that over.

extern "C" {
#include <raft.h>
}

#include <span>
#include <string>
#include <vector>

#include "storage/metadata/raft/raft_messages.hpp"

namespace meander {

raft_buffer to_library(const std::string& bytes);
raft_configuration to_library(const raft_servers& servers);
raft_snapshot* to_library(const raft_image::snapshot& base);
/// Null for none. Their bytes share one batch.
raft_entry* to_library(const std::vector<raft_image::entry>& entries);
raft_message to_library(raft_id from, const rpc::message& content);

std::string from_library(const raft_buffer& buffer);
raft_servers from_library(const raft_configuration& servers);
raft_image::snapshot from_library(const raft_snapshot& base);
std::vector<raft_image::entry> from_library(std::span<const raft_entry> entries);
rpc::message from_library(const raft_message& content);

/// Zeroed.
template <class T>
T* on_library_heap(std::size_t count = 1) {
  void* memory = raft_calloc(count, sizeof(T));
  invariant(memory != nullptr, "there is memory for the store");
  return static_cast<T*>(memory);
}

}  // namespace meander
