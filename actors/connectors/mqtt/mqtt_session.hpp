#pragma once

// What a source knows of its session at the broker. MQTT has no way to ask what a session subscribes to, so
// this is saved with the source's position.

#include <cstdint>
#include <set>
#include <string>

#include <meander/detail/bytes.hpp>

#include "actors/connectors/mqtt/mqtt_connection.hpp"
#include "actors/connectors/mqtt/mqtt_filters.hpp"

namespace meander::endpoints {

class mqtt_session {
 public:
  /// That of a new job. The arguments outlive it.
  mqtt_session(const mqtt_settings& settings, const mqtt_filters& filters, const task_context& task);

  void save(std::string& out) const;
  /// `in` is empty if version 0.1.0 saved the position.
  void restore(detail::byte_reader& in, bool had_messages);

  /// The job's settings, with a client id.
  mqtt_settings settings() const;

  /// Queues the requests that give a new connection's session the job's subscriptions, and no others.
  void begin(mqtt_connection& broker);
  bool is_confirming() const { return confirming_; }
  /// Call it when the broker has answered all requests. True if there is something new to save.
  bool confirm();
  /// Call it when the broker has had nothing to send for a while.
  void rest(mqtt_connection& broker);

  /// Whether the connection's retained messages are ones that the job has had.
  bool repeats_retained() const { return repeats_retained_; }
  /// True once for each time that the broker had lost the session, as soon as there is a new one.
  bool take_loss();

 private:
  std::string address() const;

  const mqtt_settings& settings_;
  const mqtt_filters& filters_;
  const task_context& task_;

  /// Ends the default client id, to tell this job from others of its name. Empty for a job of version 0.1.0.
  std::string suffix_;
  /// The broker and client id that last had a session. Empty before that.
  std::string held_at_;
  /// The subscriptions that the broker has confirmed, and all that it may have.
  std::set<std::string> confirmed_;
  std::set<std::string> possible_;

  bool confirming_ = false;
  bool lost_ = false;
  /// Subscriptions that this connection has not asked for again.
  std::set<std::string> presumed_;
  bool repeats_retained_ = false;
};

}  // namespace meander::endpoints
