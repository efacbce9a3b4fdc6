#include "apps/forms/adaptation_json.hpp"

#include <cmath>

#include "apps/forms/change_form.hpp"
#include "apps/forms/json_parts.hpp"
#include "apps/forms/reports.hpp"

namespace meander {
namespace json_parts {

namespace {

/// Every entry of a job's history is stored with the job, and sent with each status.
constexpr std::size_t max_remark_bytes = 1000;

std::string remark_in(const json& from, const std::string& member) {
  std::string text = from.value(member, "");
  if (text.size() <= max_remark_bytes) return text;
  throw job_error("'" + member + "' has at most " + std::to_string(max_remark_bytes) + " bytes");
}

adaptation_request adaptation_from(const json& from) {
  if (!from.is_object() || from.contains("changes") == from.contains("tree")) {
    throw job_error("an adaptation is an object with its changes as either 'changes' or 'tree'");
  }
  allow_members(from, {"changes", "tree", "who", "why", "token"});
  adaptation_request request{.who = remark_in(from, "who"), .why = remark_in(from, "why")};
  if (from.contains("tree")) {
    request.changes = read_changes(options_from(from.at("tree")));
  } else {
    request.changes = read_changes(plain_options(from.at("changes")));
    request.who = (request.who.empty() ? "someone" : request.who) + " by HTTP";
  }
  if (from.contains("token")) {
    if (!from.at("token").is_number_unsigned())
      throw job_error("'token' is a whole number from 0 to 2^64 - 1");
    request.token = from.at("token");
  }
  return request;
}

double in_milliseconds(std::chrono::microseconds span) {
  return std::chrono::duration<double, std::milli>(span).count();
}

std::chrono::microseconds span_in(const json& from, const char* key) {
  return std::chrono::microseconds(std::llround(from.at(key).get<double>() * 1000));
}

std::optional<switch_outcome> switch_outcome_from(const json& entry) {
  if (!entry.contains("protocol")) return std::nullopt;
  return switch_outcome{entry.at("protocol") == "rollback", span_in(entry, "predicted_ms"),
                        span_in(entry, "measured_ms"), entry.at("redone")};
}

}  // namespace

json entry_form(const adaptation_entry& entry) {
  json form;
  form["aid"] = entry.aid;
  form["what"] = entry.what;
  form["who"] = entry.who;
  form["why"] = entry.why;
  form["outcome"] = to_string(entry.state);
  if (!entry.detail.empty()) form["detail"] = entry.detail;
  form["asked_at"] = entry.asked_at;
  form["duration_ms"] = entry.took.count();
  form["pause_ms"] = in_milliseconds(entry.pause);
  if (entry.switched) {
    form["protocol"] = entry.switched->rolled_back ? "rollback" : "rollforward";
    form["predicted_ms"] = in_milliseconds(entry.switched->predicted);
    form["measured_ms"] = in_milliseconds(entry.switched->measured);
    form["redone"] = entry.switched->redone;
  }
  return form;
}

adaptation_entry entry_from(const json& from) {
  return {.aid = from.at("aid"),
          .what = from.at("what"),
          .who = from.at("who"),
          .why = from.at("why"),
          .state = choice_in<adaptation_entry::outcome>(from, "outcome",
                                                        names_through(adaptation_entry::outcome::noted)),
          .detail = from.value("detail", ""),
          .asked_at = from.at("asked_at"),
          .took = std::chrono::milliseconds(from.at("duration_ms").get<std::int64_t>()),
          .pause = span_in(from, "pause_ms"),
          .switched = switch_outcome_from(from)};
}

}  // namespace json_parts

using namespace json_parts;

std::string json_text(const adaptation_entry& entry) {
  return line_of(entry_form(entry));
}

std::string history_json(const job_status& job) {
  json form;
  form["job"] = job.name;
  json& history = form["history"] = json::array();
  for (const adaptation_entry& entry : job.history) history.push_back(entry_form(entry));
  return line_of(form);
}

result<std::string> json_text(const adaptation_request& request) {
  std::vector<options> forms;
  for (const change& wanted : request.changes) forms.push_back(change_form(wanted));
  json form;
  form["tree"] = options_form(options::list(std::move(forms)));
  form["who"] = request.who;
  form["why"] = request.why;
  form["token"] = request.token;
  try {
    return form.dump();
  } catch (const json::type_error&) {
    return failure{failure::kind::invalid, "a name, a path or the reason is not valid UTF-8"};
  }
}

result<adaptation_request> read_adaptation_request(std::string_view text) {
  return read_json(text, adaptation_from);
}

std::string aid_json(std::uint64_t aid) {
  return line_of({{"aid", aid}});
}

result<std::uint64_t> read_aid(std::string_view text) {
  return read_json<std::uint64_t>(text, [](const json& from) { return from.at("aid").get<std::uint64_t>(); });
}

result<drain_order> read_drain_order(std::string_view text) {
  return read_json<drain_order>(text.empty() ? "{}" : text, [](const json& from) {
    const bool until_restart = from.value("until_restart", false);
    allow_members(from, {"until_restart"});
    return until_restart ? drain_order::drain_until_restart : drain_order::drain;
  });
}

}  // namespace meander
