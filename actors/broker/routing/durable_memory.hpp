#pragma once

// What this node remembers of durable subscriptions, in case the store goes back in time. Each record that a
// node saves in the store is also kept on its own disk and on another broker's.

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "actors/broker/overlay/disk_queue.hpp"
#include "actors/broker/overlay/node_query.hpp"
#include "actors/broker/overlay/store_client.hpp"

namespace meander::overlay {

using durable_records = std::map<std::string, durable_record>;

class durable_memory {
 public:
  /// In the database, followed by the name.
  static constexpr std::string_view key_prefix = "bs";
  using recalled = std::function<void(const std::optional<durable_record>&)>;

  durable_memory(broker_context& context, store_client& store, disk_queue& disk, durable_records stored);

  /// From now on, drops the subscriptions that are forgotten.
  void start();
  void review();
  void link_changed(node_id peer);

  /// The record is in the store.
  void remember(const std::string& name, const durable_record& record);
  /// Gives `then`, later, the latest record that any node remembers.
  void recall(const std::string& name, recalled then);

  void receive(const durable_note& note) { keep(note.name, note.record); }
  void receive(node_id from, const durable_query& query);
  void receive(node_id from, const durable_answer& answer);

 private:
  struct state_report {
    node_query asking;
    recalled then;
    std::optional<durable_record> latest;
  };

  void keep(const std::string& name, const durable_record& record);
  void drop_forgotten();
  void flush();

  broker_context& context_;
  store_client& store_;
  disk_queue& disk_;
  deferred_task flush_;
  /// Those of the store, and any that were forgotten while this node was long away.
  durable_records records_;
  /// The names for which the disk is out of date.
  std::set<std::string> unflushed_;
  std::map<std::uint64_t, state_report> recalling_;
};

}  // namespace meander::overlay
