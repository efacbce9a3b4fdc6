#include "actors/connectors/mqtt/mqtt_connection.hpp"

#include <mosquitto.h>
#include <mqtt_protocol.h>
#include <openssl/ssl.h>
#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include <meander/error.hpp>

namespace meander::endpoints {
namespace {

using namespace std::chrono_literals;

constexpr url_scheme mqtt_scheme{"mqtt", 1883, 8883};
constexpr int keep_alive_seconds = 60;
constexpr int session_present_flag = 1;
/// How many messages a broker of version 5 may send before we acknowledge one. A crash repeats at most these.
constexpr int receive_window = 1000;
/// A wait notices a stop within this time.
constexpr std::chrono::milliseconds longest_poll = 250ms;

mosquitto* new_client(const mqtt_settings& settings, void* owner) {
  [[maybe_unused]] static const int initialised = mosquitto_lib_init();
  const char* id = settings.client_id.empty() ? nullptr : settings.client_id.c_str();
  mosquitto* client = mosquitto_new(id, /*clean_session=*/settings.session_expiry == 0s, owner);
  if (client == nullptr)
    throw unavailable("cannot make an MQTT client: " + std::generic_category().message(errno));
  return client;
}

mqtt_connection& owner_of(void* data) {
  return *static_cast<mqtt_connection*>(data);
}

}  // namespace

std::vector<option_help> mqtt_settings::help() {
  std::vector<option_help> all{{"url", "mqtt://HOST:PORT, or mqtts:// for TLS"},
                               {"version", "5 (the default) or 3.1.1"},
                               {"client_id", "the name by which the broker knows this client"},
                               {"username", "for the broker"},
                               {"password", "{env: NAME} or {file: PATH}"},
                               {"ca_file", "the authorities to trust (default: the system's)"},
                               {"certificate_file", "a PEM certificate to show the broker"},
                               {"key_file", "the certificate's key"}};
  for (auto& each : retry_rule::help()) all.push_back(std::move(each));
  return all;
}

mqtt_settings mqtt_settings::from(const component_setup& setup, blueprint& design) {
  const options& given = setup.options;
  mqtt_settings made{.broker = location_from(given["url"], &mqtt_scheme),
                     .version_5 = !given["version"] || given["version"].one_of({"5", "3.1.1"}) == 0,
                     .client_id = given["client_id"] ? given["client_id"].text() : "",
                     .username = given["username"] || given["password"] ? given["username"].text() : "",
                     .password = secret::if_given(given["password"], setup, design),
                     .ca_file = library_file(given["ca_file"], setup, design),
                     .certificate_file = library_file(given["certificate_file"], setup, design),
                     .key_file = library_file(given["key_file"], setup, design),
                     .retry = retry_rule::from(given)};
  if (made.broker.target != "/") given["url"].fail("the URL names only the broker; topics go in `topic`");
  if (made.certificate_file.empty() != made.key_file.empty())
    given.fail("`certificate_file` and `key_file` go together");
  if (!made.broker.tls && !(made.ca_file + made.key_file).empty())
    given["url"].fail("with certificates, use mqtts://");
  return made;
}

mqtt_connection::mqtt_connection(mqtt_settings settings, const task_context& task)
    : settings_(std::move(settings)),
      stop_(task.stop),
      client_(new_client(settings_, this), mosquitto_destroy) {
  mosquitto* client = client_.get();
  check(mosquitto_threaded_set(client, true));
  check(mosquitto_int_option(client, MOSQ_OPT_PROTOCOL_VERSION,
                             settings_.version_5 ? MQTT_PROTOCOL_V5 : MQTT_PROTOCOL_V311));
  check(mosquitto_int_option(client, MOSQ_OPT_RECEIVE_MAXIMUM, receive_window));
  check(mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, 1));
  listen_to_library();
  secure(*task.files);
  connect();
}

void mqtt_connection::listen_to_library() {
  mosquitto_connect_with_flags_callback_set(client_.get(), [](mosquitto*, void* data, int code, int flags) {
    mqtt_connection& self = owner_of(data);
    self.connected_ = code == 0;
    self.found_session_ = (flags & session_present_flag) != 0;
    if (self.connected_) return;
    self.refusal_ =
        code < MQTT_RC_UNSPECIFIED ? mosquitto_connack_string(code) : mosquitto_reason_string(code);
    self.refusal_may_pass_ = code == CONNACK_REFUSED_SERVER_UNAVAILABLE ||
                             code == MQTT_RC_SERVER_UNAVAILABLE || code == MQTT_RC_SERVER_BUSY;
  });
  mosquitto_subscribe_callback_set(
      client_.get(), [](mosquitto*, void* data, int id, int count, const int* granted) {
        mqtt_connection& self = owner_of(data);
        if (count > 0 && granted[0] != 1)
          self.refusal_ = "it grants no subscription to '" + self.unanswered_[id] + "' at QoS 1";
        self.unanswered_.erase(id);
      });
  mosquitto_unsubscribe_callback_set(
      client_.get(), [](mosquitto*, void* data, int id) { owner_of(data).unanswered_.erase(id); });
  mosquitto_publish_v5_callback_set(
      client_.get(), [](mosquitto*, void* data, int id, int code, const mosquitto_property*) {
        mqtt_connection& self = owner_of(data);
        if (code == MQTT_RC_QUOTA_EXCEEDED) {
          self.refusal_ = std::string("it does not take a message: ") + mosquitto_reason_string(code);
          self.refusal_may_pass_ = true;
          return;
        }
        const auto answered = self.unacknowledged_.extract(id);
        if (answered && code >= MQTT_RC_UNSPECIFIED)
          self.refused_[answered.mapped()] = mosquitto_reason_string(code);
      });
  mosquitto_message_callback_set(client_.get(), [](mosquitto*, void* data, const mosquitto_message* message) {
    const std::string_view payload(static_cast<const char*>(message->payload),
                                   static_cast<std::size_t>(message->payloadlen));
    owner_of(data).arrived_.push_back(
        {message->topic, std::string(payload), message->retain, message->qos > 0});
  });
}

void mqtt_connection::secure(files& node_files) {
  if (!settings_.username.empty()) {
    const std::string password = settings_.password ? settings_.password->read(node_files) : "";
    check(mosquitto_username_pw_set(client_.get(), settings_.username.c_str(),
                                    password.empty() ? nullptr : password.c_str()));
  }
  if (!settings_.broker.tls) return;
  const auto admitted = [&](const std::string& path) {
    require_readable(path, node_files);
    return path.empty() ? nullptr : path.c_str();
  };
  // Without a callback, OpenSSL would ask for an encrypted key's password on the terminal.
  check(mosquitto_tls_set(client_.get(), admitted(settings_.ca_file),
                          settings_.ca_file.empty() ? X509_get_default_cert_dir() : nullptr,
                          admitted(settings_.certificate_file), admitted(settings_.key_file),
                          [](char*, int, int, void*) { return 0; }));
}

void mqtt_connection::connect() {
  mosquitto_property* properties = nullptr;
  if (settings_.version_5 && settings_.session_expiry > 0s) {
    check(mosquitto_property_add_int32(&properties, MQTT_PROP_SESSION_EXPIRY_INTERVAL,
                                       static_cast<std::uint32_t>(settings_.session_expiry.count())));
  }
  const location& broker = settings_.broker;
  const int outcome = mosquitto_connect_bind_v5(client_.get(), broker.host.c_str(), broker.port,
                                                keep_alive_seconds, nullptr, properties);
  const int error = errno;
  mosquitto_property_free_all(&properties);
  errno = error;
  check(outcome);
  // Nothing arrives before the broker's answer, so nothing is acknowledged here.
  const auto deadline = std::chrono::steady_clock::now() + settings_.retry.timeout;
  while (!connected_) {
    if (stop_.stop_requested() || std::chrono::steady_clock::now() > deadline)
      throw transient_failure("the broker at " + broker.describe() + " does not answer");
    check(mosquitto_loop_write(client_.get(), 1));
    receive(10ms);
  }
}

void mqtt_connection::subscribe(const std::string& filter) {
  const int options = settings_.version_5 ? MQTT_SUB_OPT_SEND_RETAIN_NEW : 0;
  int id = 0;
  check(mosquitto_subscribe_v5(client_.get(), &id, filter.c_str(), /*qos=*/1, options, nullptr));
  unanswered_[id] = filter;
}

void mqtt_connection::unsubscribe(const std::string& filter) {
  int id = 0;
  check(mosquitto_unsubscribe(client_.get(), &id, filter.c_str()));
  unanswered_[id] = filter;
}

void mqtt_connection::publish(const std::string& topic, const std::string& payload, bool retain,
                              std::size_t tag) {
  if (topic.empty() || mosquitto_pub_topic_check2(topic.data(), topic.size()) != MOSQ_ERR_SUCCESS ||
      mosquitto_validate_utf8(topic.data(), static_cast<int>(topic.size())) != MOSQ_ERR_SUCCESS) {
    throw record_error("a topic has 1 to 65,535 bytes, and no +, # or control character");
  }
  int id = 0;
  const int size = static_cast<int>(std::min<std::size_t>(payload.size(), INT32_MAX));
  const int outcome =
      mosquitto_publish(client_.get(), &id, topic.c_str(), size, payload.data(), /*qos=*/1, retain);
  if (outcome == MOSQ_ERR_PAYLOAD_SIZE || outcome == MOSQ_ERR_OVERSIZE_PACKET) {
    throw record_error("the record is larger than the broker allows");
  }
  check(outcome);
  unacknowledged_[id] = tag;
}

void mqtt_connection::flush() {
  for (check(mosquitto_loop_write(client_.get(), 1)); mosquitto_want_write(client_.get());
       check(mosquitto_loop_write(client_.get(), 1))) {
    if (!await(POLLOUT, settings_.retry.timeout))
      throw transient_failure("the broker at " + settings_.broker.describe() + " does not read");
  }
}

bool mqtt_connection::receive(std::chrono::milliseconds patience) {
  check(mosquitto_loop_misc(client_.get()));
  const auto* tls = static_cast<const SSL*>(mosquitto_ssl_get(client_.get()));
  if ((tls == nullptr || SSL_pending(tls) == 0) && !await(POLLIN, patience)) return false;
  check(mosquitto_loop_read(client_.get(), 1));
  return true;
}

bool mqtt_connection::await(short events, std::chrono::milliseconds patience) {
  pollfd wanted{.fd = mosquitto_socket(client_.get()), .events = events};
  if (wanted.fd < 0) check(MOSQ_ERR_CONN_LOST);
  for (;; patience -= longest_poll) {
    if (::poll(&wanted, 1, static_cast<int>(std::min(patience, longest_poll).count())) > 0) return true;
    if (patience <= longest_poll) return false;
    if (stop_.stop_requested()) throw transient_failure("the task is ending");
  }
}

void mqtt_connection::check(int outcome) const {
  if (outcome == MOSQ_ERR_SUCCESS && refusal_.empty()) return;
  std::string cause =
      outcome == MOSQ_ERR_ERRNO ? std::generic_category().message(errno) : mosquitto_strerror(outcome);
  if (!refusal_.empty()) cause = refusal_;
  if (cause.ends_with('.')) cause.pop_back();
  cause = "the broker at " + settings_.broker.describe() + ": " + cause;
  if (refusal_may_pass_) throw transient_failure(cause);
  if (!refusal_.empty()) throw unavailable(cause);

  const bool garbled = outcome == MOSQ_ERR_MALFORMED_UTF8 || outcome == MOSQ_ERR_MALFORMED_PACKET ||
                       outcome == MOSQ_ERR_PROTOCOL;
  if (outcome == MOSQ_ERR_MALFORMED_UTF8) cause += ", as in a message whose topic has a control character";
  if (!garbled && awaits_answers())
    cause += ", with no answer for the topic '" + unanswered_.begin()->second + "'";
  throw broken_connection(cause, garbled);
}

}  // namespace meander::endpoints
