#include "storage/metadata/etcd/messages.hpp"

#include <openssl/evp.h>

#include <charconv>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "storage/kv/stored_form.hpp"

namespace meander {
namespace {

using nlohmann::json;

enum class grpc_code : std::uint8_t {
  invalid_argument = 3,
  not_found = 5,
  permission_denied = 7,
  unauthenticated = 16,
};

/// Runs one of OpenSSL's two Base64 functions.
std::string convert(const auto& function, std::string_view from, std::size_t most_bytes) {
  std::string to(most_bytes, '\0');
  const int size =
      function(reinterpret_cast<unsigned char*>(to.data()),
               reinterpret_cast<const unsigned char*>(from.data()), static_cast<int>(from.size()));
  if (size < 0) throw std::invalid_argument("not Base64");
  to.resize(static_cast<std::size_t>(size));
  return to;
}

std::string base64(std::string_view bytes) {
  return convert(EVP_EncodeBlock, bytes, bytes.size() / 3 * 4 + 5);
}

json one_key(const std::string& key) {
  return {{"key", base64(key)}};
}

/// A zero byte stands for the first key, and as an end for the last.
json keys_with_prefix(const std::string& prefix) {
  const auto or_zero = [](const std::string& key) { return key.empty() ? std::string(1, '\0') : key; };
  return {{"key", base64(or_zero(prefix))}, {"range_end", base64(or_zero(prefix_end(prefix)))}};
}

etcd_request request_to(const char* path, const json& body) {
  return {path, body.dump()};
}

std::string bytes_at(const json& object, const char* name) {
  const auto text = object.value(name, std::string());
  auto bytes = convert(EVP_DecodeBlock, text, text.size());
  // OpenSSL decodes padding as zeros.
  const auto padding = text.size() - (text.find_last_not_of('=') + 1);
  bytes.resize(bytes.size() - std::min(padding, bytes.size()));
  return bytes;
}

std::int64_t number_at(const json& object, const char* name) {
  return std::stoll(object.value(name, std::string("0")));
}

failure read_error(const json& error) {
  const auto message = error.at("message").get<std::string>();
  switch (static_cast<grpc_code>(error.value("code", error.value("grpc_code", 0)))) {
    case grpc_code::not_found:
      // Anything else that is not found is a wrong server, not an answer.
      if (message.find("lease") == std::string::npos) break;
      return {failure::kind::missing, message};
    case grpc_code::invalid_argument:
    case grpc_code::permission_denied:
    case grpc_code::unauthenticated:
      return {failure::kind::invalid, message};
  }
  failure refusal{failure::kind::unavailable, message};
  if (exceeds_quota(refusal))
    refusal.message +=
        " (Meander compacts and defragments it; if this lasts, raise its --quota-backend-bytes)";
  return refusal;
}

void read_entries(const json& range, std::vector<store_entry>& entries) {
  if (!range.contains("kvs")) return;
  for (const auto& each : range.at("kvs")) {
    entries.push_back({bytes_at(each, "key"), bytes_at(each, "value"), number_at(each, "mod_revision")});
  }
}

result<etcd_reply> read_reply(const json& whole) {
  if (whole.contains("message")) return read_error(whole);
  if (whole.contains("error")) return read_error(whole.at("error"));
  const auto& body = whole.contains("result") ? whole.at("result") : whole;
  etcd_reply reply;
  if (body.contains("alarms")) {
    for (const auto& alarm : body.at("alarms")) {
      if (alarm.value("alarm", "") == "NOSPACE") reply.full_members.push_back(alarm.value("memberID", "0"));
    }
    return reply;
  }
  reply.store_revision = number_at(body.at("header"), "revision");
  reply.file_bytes = number_at(body, "dbSize");
  reply.used_bytes = number_at(body, "dbSizeInUse");
  reply.succeeded = body.value("succeeded", false);
  reply.lease = number_at(body, "ID");
  reply.lease_seconds = number_at(body, "TTL");
  reply.watch_canceled = body.value("canceled", false);
  reply.has_events = body.contains("events");
  read_entries(body, reply.entries);
  if (body.contains("responses") && !reply.succeeded) {
    read_entries(body.at("responses").at(0).at("response_range"), reply.entries);
  }
  return reply;
}

}  // namespace

etcd_request etcd_request::get(const std::string& key) {
  return request_to("/v3/kv/range", one_key(key));
}

etcd_request etcd_request::list(const std::string& prefix) {
  return request_to("/v3/kv/range", keys_with_prefix(prefix));
}

etcd_request etcd_request::test_and_set(const std::string& key, revision expected,
                                        const std::optional<std::string>& value, lease_id lease) {
  json body;
  body["compare"][0] = {{"target", "MOD"},
                        {"result", "EQUAL"},
                        {"key", base64(key)},
                        {"mod_revision", std::to_string(expected)}};
  if (value) {
    body["success"][0]["request_put"] = {
        {"key", base64(key)}, {"lease", std::to_string(lease)}, {"value", base64(*value)}};
  } else {
    body["success"][0]["request_delete_range"] = one_key(key);
  }
  body["failure"][0]["request_range"] = one_key(key);
  return request_to("/v3/kv/txn", body);
}

etcd_request etcd_request::watch(const std::string& prefix) {
  return request_to("/v3/watch", {{"create_request", keys_with_prefix(prefix)}});
}

etcd_request etcd_request::grant_lease(std::chrono::seconds lifetime) {
  return request_to("/v3/lease/grant", {{"TTL", std::to_string(lifetime.count())}});
}

etcd_request etcd_request::renew_lease(lease_id lease) {
  return request_to("/v3/lease/keepalive", {{"ID", std::to_string(lease)}});
}

etcd_request etcd_request::revoke_lease(lease_id lease) {
  return request_to("/v3/lease/revoke", {{"ID", std::to_string(lease)}});
}

etcd_request etcd_request::status() {
  return request_to("/v3/maintenance/status", json::object());
}

etcd_request etcd_request::metrics() {
  return {"/metrics", ""};
}

etcd_request etcd_request::compact(revision upto) {
  return request_to("/v3/kv/compaction", {{"revision", std::to_string(upto)}, {"physical", true}});
}

etcd_request etcd_request::defragment() {
  return request_to("/v3/maintenance/defragment", json::object());
}

etcd_request etcd_request::list_alarms() {
  return request_to("/v3/maintenance/alarm", {{"action", "GET"}});
}

etcd_request etcd_request::disarm(const std::string& member_id) {
  return request_to("/v3/maintenance/alarm",
                    {{"action", "DEACTIVATE"}, {"memberID", member_id}, {"alarm", "NOSPACE"}});
}

bool exceeds_quota(const failure& refusal) {
  return refusal.message.find("database space exceeded") != std::string::npos;
}

std::int64_t quota_in_metrics(std::string_view text) {
  constexpr std::string_view name = "\netcd_server_quota_backend_bytes ";
  const auto found = text.find(name);
  if (found == std::string_view::npos) return 0;
  double bytes = 0;
  std::from_chars(text.data() + found + name.size(), text.data() + text.size(), bytes);
  constexpr double beyond_any_disk = 1e18;
  return bytes > -beyond_any_disk && bytes < beyond_any_disk ? static_cast<std::int64_t>(bytes) : 0;
}

result<etcd_reply> etcd_reply::parse(std::string_view text) {
  try {
    return read_reply(json::parse(text));
  } catch (const std::exception&) {
    constexpr std::size_t shown_bytes = 160;
    return failure{failure::kind::unavailable,
                   "this is no reply of etcd's v3 gateway: " + printable_key(text.substr(0, shown_bytes))};
  }
}

}  // namespace meander
