#pragma once

// The messages of Raft, with the fields that libraft gives them.

#include <cstdint>
#include <variant>
#include <vector>

#include "storage/metadata/raft/raft_log.hpp"

namespace meander::rpc {

struct append_entries {
  std::uint64_t term = 0;
  std::uint64_t prev_index = 0;
  std::uint64_t prev_term = 0;
  std::uint64_t leader_commit = 0;
  std::vector<raft_image::entry> entries;

  void serialize(auto& archive) { archive(term, prev_index, prev_term, leader_commit, entries); }
};

struct append_result {
  std::uint64_t term = 0;
  std::uint64_t rejected = 0;
  std::uint64_t last_index = 0;

  void serialize(auto& archive) { archive(term, rejected, last_index); }
};

struct request_vote {
  std::uint64_t term = 0;
  std::uint64_t last_index = 0;
  std::uint64_t last_term = 0;
  bool pre_vote = false;

  void serialize(auto& archive) { archive(term, last_index, last_term, pre_vote); }
};

struct vote_result {
  std::uint64_t term = 0;
  bool granted = false;
  bool pre_vote = false;

  void serialize(auto& archive) { archive(term, granted, pre_vote); }
};

struct install_snapshot {
  std::uint64_t term = 0;
  raft_image::snapshot base;

  void serialize(auto& archive) { archive(term, base); }
};

using message = std::variant<append_entries, append_result, request_vote, vote_result, install_snapshot>;

}  // namespace meander::rpc
