#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <meander/operation.hpp>

namespace meander {

/// A task's saved state, in memory: for each key group, a whole segment and then its changes.
struct segment_chains final : state_writer {
  bool wants_whole(key_group group) const override {
    return !chains.contains(group) || chains.at(group).size() >= longest_chain;
  }
  void put_whole(key_group group, std::string bytes) override { chains[group] = {std::move(bytes)}; }
  void put_changes(key_group group, std::string bytes) override {
    chains.at(group).push_back(std::move(bytes));
  }

  /// `target` has the restore() of an operation.
  void restore_into(auto& target) const {
    for (const auto& [group, chain] : chains) {
      for (const std::string& segment : chain) target.restore(group, segment);
    }
  }

  std::map<key_group, std::vector<std::string>> chains;
  /// Short, so that a few checkpoints exercise both kinds of segment.
  std::size_t longest_chain = 4;
};

}  // namespace meander
