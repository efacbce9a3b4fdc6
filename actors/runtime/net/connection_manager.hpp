#pragma once

// A node's links as a state machine without I/O. It turns connections, which may be many to one peer, foreign
// or silently dead, into the one link per peer that network.hpp promises. See docs/internals/wire.md.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "actors/runtime/net/admission.hpp"
#include "actors/runtime/net/channel.hpp"
#include "actors/runtime/net/dial_plan.hpp"

namespace meander {

/// May be used again once the connection is closed.
using connection_id = std::int64_t;

/// The effects of a connection manager. None may call back into it.
class transport {
 public:
  virtual ~transport() = default;
  /// To be answered by dialled() or dial_failed().
  virtual void dial(const std::string& address) = 0;
  /// Sends `bytes`, and leaves the vector empty. To be answered by written(); no other write comes before.
  virtual void write(connection_id id, std::vector<char>& bytes) = 0;
  /// Lets the peer read to the end of what was written, while we go on reading.
  virtual void finish_writing(connection_id id) = 0;
  /// No event for this connection may follow.
  virtual void close(connection_id id) = 0;
};

/// The events of a transport.
class transport_listener {
 public:
  virtual ~transport_listener() = default;
  virtual void accepted(connection_id id, const std::string& remote_host) = 0;
  virtual void dialled(connection_id id, const std::string& address) = 0;
  virtual void dial_failed(const std::string& address, const failure& cause) = 0;
  virtual void received(connection_id id, std::string_view bytes) = 0;
  virtual void written(connection_id id) = 0;
  /// The peer or the system closed the connection.
  virtual void closed(connection_id id) = 0;
  /// Does all that is due: decisions, timeouts, writes and dials. Returns when to call it again at the
  /// latest.
  virtual instant advance() = 0;
};

struct link_settings {
  duration heartbeat_interval = std::chrono::milliseconds(250);
  duration heartbeat_timeout = std::chrono::seconds(2);
  duration handshake_timeout = std::chrono::seconds(5);
  std::size_t max_handshakes = 128;  ///< Of accepted connections; one more closes the oldest.
  std::size_t queue_bound_bytes = max_queued_bytes;
  std::optional<tls_context> tls;
};

/// Call advance() after any event or run of events. The listener must not call back into the connection
/// manager.
class connection_manager final : public transport_listener {
 public:
  connection_manager(node_info own, link_settings settings, const clock& time, transport& io,
                     network_listener& listener);

  void connect(const std::string& address);
  void stop_connecting(const std::string& address);
  void send(node_id peer, lane priority, std::string frame);
  void join_cluster(std::uint64_t cluster);

  void accepted(connection_id id, const std::string& remote_host) override;
  void dialled(connection_id id, const std::string& address) override;
  void dial_failed(const std::string& address, const failure& cause) override;
  void received(connection_id id, std::string_view bytes) override;
  void written(connection_id id) override;
  void closed(connection_id id) override;
  instant advance() override;

  /// Who is at the other end of an open connection. Its id is 0 until it has said hello.
  const node_info& peer_on(connection_id id) const { return connections_.at(id).peer; }

 private:
  enum class phase : std::uint8_t {
    greeting,  ///< Awaits the peer's hello.
    greeted,   ///< The offer is still to be made, by either end.
    offered,   ///< Awaits the decision, of either end.
    linked,
    finishing,  ///< Our last words are on their way; what arrives is discarded.
    dead,       ///< To be closed.
  };

  struct connection {
    channel wire;
    bool dialled = false;
    std::string address;  ///< The one dialled; else the peer's own, or its host until it has said hello.
    instant deadline{};   ///< Of the handshake, of the next sign of life, or of finishing.
    phase now_in = phase::greeting;
    node_info peer;
    wire::offer offer;
    instant last_write{};
    bool writing = false;
    bool finished_writing = false;

    std::uint64_t probe_awaited = 0;  ///< As a newcomer: the probe that its rivals must answer.
    instant takeover_at{};
    std::uint64_t probe_sent = 0;  ///< As a link.
    std::uint64_t probe_answered = 0;
  };

  // connection_manager.cpp
  void open(connection_id id, bool dialled, const std::string& address);
  connection* link_to(node_id peer);
  void excuse_own_stall(instant now);
  void check_deadline(connection& each, instant now);
  void write(connection_id id, connection& each, instant now);
  instant next_due(const connection& each, instant now) const;
  void end(connection& each, phase next, const failure& cause);
  void drop(connection& each, std::string cause);
  void refuse(connection& each, const std::string& cause);
  void report(const std::string& address, const failure& cause, bool dialled);

  // connection_handshake.cpp
  void hear(connection& from, const wire::notice& message);
  void hear_hello(connection& from, const node_info& peer);
  bool decides(const connection& each) const { return own_.id < each.peer.id; }
  void negotiate(connection& each, instant now);
  bool outlasts_rivals(connection& newcomer, instant now);
  void make_offer(connection& each);
  void decide(connection& each);
  void establish(connection& each);
  void dismiss(connection& each);

  node_info own_;
  link_settings settings_;
  const clock& time_;
  transport& io_;
  network_listener& listener_;

  std::map<connection_id, connection> connections_;
  std::map<node_id, connection*> links_;  ///< Exactly the connections that are linked.
  dial_plan plan_;
  std::vector<char> output_;
  std::uint64_t last_number_ = 0;  ///< Of offers and probes.
  instant due_ = instant::max();

  failure_filter filter_;
  instant report_window_end_{};
  int reports_in_window_ = 0;
};

}  // namespace meander
