#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>

#include "actors/control/store/replicated_store.hpp"
#include "actors/control/store/store_membership.hpp"
#include "actors/control/store/store_server.hpp"
#include "storage/metadata/raft/raft_node.hpp"

namespace meander {

/// A node's part in the replicated store: its copy, if it has one, and what it knows of the others'.
///
/// Raft trusts each disk, but ours may have gone back in time. So a copy neither votes nor leads until it has
/// been compared with the others, and a server without a leader takes over any copy that is ahead of its own.
/// That is always safe, since such a copy has every entry that was committed with the help of ours.
class store_replica final : private raft_node::host {
 public:
  using settings = replicated_store::settings;

  store_replica(settings chosen, database& data, const clock& time, store_msg::sender send);

  /// Until then it takes no mail.
  void join(std::uint64_t cluster);
  /// The cluster's members, which alone are made servers.
  void follow(const std::vector<node_info>& members);
  void link_up(node_id peer);
  void link_down(node_id peer);
  void receive(node_id from, store_msg::content& letter);
  /// Makes this node the only voter, for when a majority is gone for good.
  result<> promote();
  /// To be called after everything else. Returns when it is next due.
  std::optional<instant> advance();

  /// A leader's generation and term, and then its node.
  using reign_id = std::tuple<std::uint64_t, std::uint64_t, node_id>;
  /// The latest that is known. All zero if there is none.
  reign_id reign() const;
  node_id leader() const { return std::get<2>(reign()); }
  /// As the leader has them; empty without one.
  raft_servers servers() const;
  /// Why there is no leader.
  failure absence() const;
  /// Whether this node's own trouble leaves no hope of a leader soon.
  bool is_out_of_order() const { return peers_.empty() && (damage_ || !disk_trouble_.empty()); }
  const std::string& disk_trouble() const { return disk_trouble_; }

 private:
  void send(std::uint64_t to, rpc::message content) override;
  void apply(const std::string& command) override { server_.apply(command); }
  std::string save() const override { return server_.save(); }
  void restore(const std::string& saved) override { server_.restore(saved); }

  // The copy.
  void open();
  void run(result<raft_log> log);
  void close(const std::string& cause);
  void note_disk_failure(const failure& cause);
  /// Starts the library anew if it has to be. Returns whether there is a node to call.
  bool check_node();
  void ask_for_better_copy();
  void take_copy(node_id from, std::optional<raft_image> image);
  /// Returns until when it will wait for the others, if it must.
  std::optional<instant> finish_comparing();

  // Leading.
  void lead();
  store_outlook outlook();

  // What is known of the nodes.
  store_msg::hello own_hello() const;
  void greet_if_changed();
  bool has_leader() const;
  bool is_server() const { return node_ && node_->servers().contains(id_); }
  /// Whether it is this node, or a linked one whose disk works.
  bool is_within_reach(node_id node) const;
  std::size_t count_voters(bool only_within_reach) const;
  duration election_timeout() const { return settings_.patience / 2; }

  settings settings_;
  node_id id_ = settings_.self.id;
  database& data_;
  const clock& time_;
  store_msg::sender send_;
  std::uint64_t cluster_ = 0;
  std::map<node_id, std::string> members_;
  /// Otherwise they are as the disk remembers them, and some may be missing.
  bool members_are_current_ = false;
  /// Those that are linked.
  std::map<node_id, std::optional<store_msg::hello>> peers_;
  store_msg::hello greeted_with_;

  store_server server_{send_};
  /// Null without a copy, and while the disk is out of order.
  std::unique_ptr<raft_node> node_;
  std::uint64_t starts_ = 0;
  std::uint64_t led_term_ = 0;
  std::string disk_trouble_;
  std::optional<failure> damage_;
  instant retry_at_{0};
  instant next_tick_{0};

  instant joined_at_{0};
  bool is_compared_ = false;
  node_id copying_from_ = 0;
  /// The leader whose entries were last accepted, and when.
  std::pair<node_id, instant> followed_;
  /// On the leader: when each server was last usable.
  std::map<node_id, instant> usable_at_;
};

}  // namespace meander
