#pragma once

// Faults of one node's links, at the level of TCP's bytes. Nothing is dropped from the middle of a stream:
// bytes and closes are held back, as a bad network holds them, and the connection managers at both ends draw
// their own conclusions.

#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "actors/runtime/faults/fault.hpp"
#include "actors/runtime/net/link_filter.hpp"

namespace meander {

class faulty_links final : public link_filter {
 public:
  /// A connection that has more than this held back on its way in is reset.
  static constexpr std::size_t most_held_bytes = std::size_t{256} << 20;

  explicit faulty_links(const clock& time) : time_(time) {}

  // These three are thread-safe.

  /// Replaces the faults in force. Those that are not about links are ignored.
  void impose(std::vector<fault> lasting);
  /// Closes the connections to `peer`, or to all if it is empty, without telling the other end.
  void break_silently(std::string peer);
  /// The latest `node_info` of every node that has said hello, by name.
  std::map<std::string, node_info> peers_seen() const;

  void attach(transport& sockets, connection_manager& manager) override;

  void dial(const std::string& address) override { sockets_->dial(address); }
  void write(connection_id id, std::vector<char>& bytes) override;
  void finish_writing(connection_id id) override;
  void close(connection_id id) override;

  void accepted(connection_id socket, const std::string& remote_host) override;
  void dialled(connection_id socket, const std::string& address) override;
  void dial_failed(const std::string& address, const failure& cause) override;
  void received(connection_id socket, std::string_view bytes) override;
  void written(connection_id socket) override;
  void closed(connection_id socket) override;
  instant advance() override;

 private:
  enum class direction : std::uint8_t { in, out };

  struct condition {
    bool cut = false;
    duration delay{0};
    std::uint64_t bytes_per_second = 0;
  };

  /// One direction of a connection.
  struct pipe {
    struct packet {
      instant sent;
      std::string bytes;
    };

    std::deque<packet> packets;
    std::size_t held_bytes = 0;
    instant busy_until{};  ///< Under a cap, when the bytes that have passed are paid for.
    std::optional<instant> ended_at;

    void put(std::string_view bytes, instant now);
    /// Up to `most` of the bytes that have arrived by now.
    std::string take(const condition& path, instant now, std::size_t most);
    bool end_has_arrived(const condition& path, instant now) const;
  };

  /// The connection manager knows a connection by an id of ours, since it may outlast its socket.
  struct line {
    std::optional<connection_id> socket;
    std::string peer;
    pipe in;
    pipe out;
    bool at_manager = true;  ///< Whether the connection manager still has it.
    bool manager_awaits_written = false;
    bool socket_is_writing = false;
    bool shut_down = false;
    bool close_wanted = false;
  };

  connection_id open(connection_id socket);
  line& line_on(connection_id socket) { return lines_.at(id_of_socket_.at(socket)); }
  condition condition_of(const line& each, direction way) const;
  void adopt_orders();
  void learn_peer(connection_id id, line& each);
  void pass_in(connection_id id, line& each, instant now);
  /// Returns whether the connection manager may now write again.
  bool pass_out(connection_id id, line& each, instant now);
  void close_socket(line& each);

  const clock& time_;
  transport* sockets_ = nullptr;
  connection_manager* manager_ = nullptr;
  std::map<connection_id, line> lines_;
  std::map<connection_id, connection_id> id_of_socket_;
  connection_id last_id_ = 0;
  std::vector<fault> in_force_;

  mutable std::mutex mutex_;  ///< Guards the rest.
  std::optional<std::vector<fault>> imposed_;
  std::vector<std::string> to_break_;
  std::map<std::string, node_info> peers_;
};

}  // namespace meander
