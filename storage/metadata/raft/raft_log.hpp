#pragma once

// What a member of the store's Raft group keeps on its disk (docs/internals/formats.md).

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "storage/kv/database.hpp"

namespace meander {

/// A spare gets nothing, a standby gets the log, and a voter also counts towards a majority.
enum class raft_role : std::uint8_t { standby, voter, spare };

/// By node.
using raft_servers = std::map<std::uint64_t, raft_role>;

/// Orders logs as Raft's elections do: the greater has every committed entry of the lesser.
struct raft_position {
  std::uint64_t generation = 0;
  std::uint64_t term = 0;
  std::uint64_t index = 0;

  auto operator<=>(const raft_position&) const = default;
  void serialize(auto& archive) { archive(generation, term, index); }
};

struct raft_image {
  struct header {
    std::uint64_t cluster = 0;
    /// Rises when an operator replaces the group by force. Different generations exchange no Raft messages.
    std::uint64_t generation = 0;
    std::uint64_t term = 0;
    std::uint64_t vote = 0;

    void serialize(auto& archive) { archive(cluster, generation, term, vote); }
  };
  struct snapshot {
    std::uint64_t index = 0;
    std::uint64_t term = 0;
    raft_servers servers;
    std::uint64_t servers_index = 0;
    std::string state;

    void serialize(auto& archive) { archive(index, term, servers, servers_index, state); }
  };
  struct entry {
    std::uint64_t term = 0;
    /// The library's: a command, or a change of the servers.
    std::uint16_t type = 0;
    std::string bytes;

    void serialize(auto& archive) { archive(term, type, bytes); }
  };

  header head;
  snapshot base;
  /// Those after the snapshot.
  std::vector<entry> entries;

  raft_position end() const {
    return {head.generation, entries.empty() ? base.term : entries.back().term, base.index + entries.size()};
  }
  void serialize(auto& archive) { archive(head, base, entries); }
};

/// A raft_image in a database, and in memory. Each change is synced. After a failure, open it again.
class raft_log {
 public:
  /// Fails with `missing` if the database has none.
  static result<raft_log> open(database& data);
  /// In place of any other. The changes in `also` are made with it.
  static result<raft_log> create(database& data, raft_image image, write_batch also = {});

  const raft_image& image() const { return image_; }

  result<> set_term(std::uint64_t term, std::uint64_t vote);
  result<> append(std::vector<raft_image::entry> entries);
  /// Erases the entries from `index` on.
  result<> truncate(std::uint64_t index);
  /// Erases the entries that the snapshot covers, or with `replaces_all` every one.
  result<> put_snapshot(raft_image::snapshot base, bool replaces_all);

 private:
  raft_log(database& data, raft_image image) : data_(&data), image_(std::move(image)) {}

  database* data_;
  raft_image image_;
};

}  // namespace meander
