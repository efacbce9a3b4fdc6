#pragma once

// libmosquitto acknowledges a message as soon as it has read it, with no way to do so later. But a client
// that is marked as threaded only queues what it has to send, until it is told to write. So this class drives
// the library itself and keeps reading apart from writing: an acknowledgement leaves only with flush().

#include <chrono>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/connectors/location.hpp"
#include "actors/connectors/retries.hpp"
#include "actors/connectors/secret.hpp"

struct mosquitto;

namespace meander::endpoints {

/// The options that `mqtt_source` and `mqtt_sink` share.
struct mqtt_settings {
  location broker;
  bool version_5 = true;
  /// Empty for one that the broker or the library makes up.
  std::string client_id;
  std::string username;
  std::optional<secret> password;
  std::string ca_file;
  std::string certificate_file;
  std::string key_file;
  retry_rule retry;
  /// How long the broker keeps subscriptions and messages while we are away. Zero for no session.
  std::chrono::seconds session_expiry{0};

  static std::vector<option_help> help();
  static mqtt_settings from(const component_setup& setup, blueprint& design);
};

struct mqtt_message {
  std::string topic;
  std::string payload;
  /// The broker had kept it for new subscribers.
  bool retained = false;
  /// The broker sends it again unless it is acknowledged.
  bool needs_acknowledgement = false;
};

/// The connection has ended, where other setbacks are for a broker that is silent or busy.
class broken_connection : public transient_failure {
 public:
  broken_connection(const std::string& cause, bool garbled) : transient_failure(cause), garbled_(garbled) {}

  /// The library ended it, over a packet that is not valid MQTT.
  bool garbled() const { return garbled_; }

 private:
  bool garbled_;
};

/// One connection to a broker, for one thread. All is at QoS 1. Calls throw `transient_failure` if the
/// connection fails or the task is to end, after which it is of no use, and `unavailable` if the broker
/// refuses.
class mqtt_connection {
 public:
  mqtt_connection(mqtt_settings settings, const task_context& task);
  mqtt_connection(const mqtt_connection&) = delete;
  mqtt_connection& operator=(const mqtt_connection&) = delete;

  /// Whether the broker still had a session for the client id.
  bool found_session() const { return found_session_; }

  void subscribe(const std::string& filter);
  void unsubscribe(const std::string& filter);
  /// Whether the broker has yet to answer one of those.
  bool awaits_answers() const { return !unanswered_.empty(); }
  /// Throws `record_error` for a topic or a size that MQTT or the broker does not allow.
  void publish(const std::string& topic, const std::string& payload, bool retain, std::size_t tag);

  /// Sends all that is queued, and so acknowledges every message that has arrived.
  void flush();
  /// Reads a packet, and sends nothing. Returns false if none began within `patience`.
  bool receive(std::chrono::milliseconds patience);

  /// For the caller to take.
  std::deque<mqtt_message>& arrived() { return arrived_; }
  /// The messages that the broker will not take, by tag and with the reason. Also for the caller to take.
  std::map<std::size_t, std::string>& refused() { return refused_; }
  /// The tags of published messages that the broker has yet to acknowledge, by message id.
  const std::map<int, std::size_t>& unacknowledged() const { return unacknowledged_; }

 private:
  void listen_to_library();
  void secure(files& node_files);
  void connect();
  bool await(short events, std::chrono::milliseconds patience);
  void check(int outcome) const;

  const mqtt_settings settings_;
  std::stop_token stop_;
  bool connected_ = false;
  bool found_session_ = false;
  /// Set by callbacks, which must not throw.
  std::string refusal_;
  bool refusal_may_pass_ = false;
  std::deque<mqtt_message> arrived_;
  std::map<int, std::size_t> unacknowledged_;
  std::map<std::size_t, std::string> refused_;
  /// The filters of requests, by message id.
  std::map<int, std::string> unanswered_;
  std::unique_ptr<mosquitto, void (*)(mosquitto*)> client_;
};

}  // namespace meander::endpoints
