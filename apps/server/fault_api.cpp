#include "apps/server/fault_api.hpp"

#include <memory>

#include "actors/control/node/local_node.hpp"
#include "actors/runtime/faults/fault_injector.hpp"
#include "apps/forms/fault_form.hpp"
#include "apps/forms/job_file_parts.hpp"
#include "apps/forms/json_forms.hpp"
#include "apps/forms/json_parts.hpp"
#include "storage/base/log.hpp"

namespace meander {
namespace {

/// JSON is YAML too.
template <class T>
result<T> read_message(std::string_view body, const auto& convert) {
  try {
    const job_file_parts::text_origin origin{.name = faults_path, .has_lines = false};
    options message = job_file_parts::parse_yaml(job_file_parts::decode_text(body, origin), origin);
    return convert(message.placed_at(origin.name));
  } catch (const job_error& error) {
    return failure{failure::kind::invalid, error.what()};
  }
}

json_parts::json fault_object(const fault& strike) {
  json_parts::json object;
  for (const options& entry : fault_form(strike).entries()) object[entry.name()] = entry.text();
  return object;
}

http_reply show_faults(const std::string& node, const local_node& actors, fault_injector& injector) {
  json_parts::json form;
  form["node"] = node;
  form["faults"] = json_parts::json::array();
  for (const fault& strike : injector.active()) form["faults"].push_back(fault_object(strike));
  form["replica_of"] = actors.replica_of();
  form["peers"] = json_parts::json::object();
  for (const auto& [name, info] : injector.links().peers_seen()) {
    form["peers"][name] = fault_address(info.labels, info.address);
  }
  return {.body = json_parts::line_of(form)};
}

/// Runs an action when the server lets go of a reply, whether or not the client stayed for it.
class after_reply {
 public:
  explicit after_reply(std::function<void()> action) : action_(std::move(action)) {}
  after_reply(const after_reply&) = delete;
  after_reply& operator=(const after_reply&) = delete;
  ~after_reply() { action_(); }

 private:
  std::function<void()> action_;
};

http_reply take_fault(const std::string& node, fault_injector& injector, const std::string& body) {
  const auto strike = read_message<fault>(body, [](const options& form) { return read_fault(form); });
  if (!strike) return error_reply(strike.error());
  if (!strike->node.empty() && strike->node != node && !strikes_store(*strike)) {
    return error_reply({failure::kind::conflict, "this is node '" + node + "', not '" + strike->node + "'"});
  }
  auto done = injector.inject(*strike);
  if (!done) return error_reply(done.error());
  log(log_level::warning, "fault: " + describe(*strike) + (done->note.empty() ? "" : ": " + done->note));

  const std::string answer = json_member("note", done->note);
  if (!done->last_act) return {.body = answer};
  return {.stream = [answer, last = std::make_shared<after_reply>(std::move(done->last_act))](
                        const chunk_writer& write) { write(answer); }};
}

}  // namespace

std::vector<http_route> fault_routes(const std::string& node, const local_node& actors,
                                     fault_injector* injector) {
  const auto refuse = [node] { return error_reply(403, faults_refusal(node)); };
  return {{"GET", faults_path,
           [=, &actors](const http_request&) {
             return injector != nullptr ? show_faults(node, actors, *injector) : refuse();
           }},
          {"POST", faults_path, [=](const http_request& request) {
             return injector != nullptr ? take_fault(node, *injector, request.body) : refuse();
           }}};
}

std::string fault_address(const std::map<std::string, std::string>& labels, const std::string& link_address) {
  const auto label = labels.find(faults_label);
  if (label == labels.end()) return "";
  auto address = parse_address(label->second);
  if (!address) return "";
  const auto links = parse_address(link_address);
  if (links && (address->host == "0.0.0.0" || address->host == "::")) address->host = links->host;
  return to_string(*address);
}

std::string faults_refusal(const std::string& node) {
  return "node '" + node + "' refuses faults, since it was started without --allow-faults";
}

result<node_faults> ask_faults(const http_endpoint& node, std::chrono::milliseconds timeout) {
  const auto body = call_node(node, {.path = faults_path, .timeout = timeout}).body;
  if (!body) return body.error();
  return read_message<node_faults>(*body, [](const options& form) {
    node_faults shown{.node = form["node"].text()};
    for (const options& each : form["faults"].items()) shown.active.push_back(read_fault(each));
    for (const options& job : form["replica_of"].items()) shown.replica_of.push_back(job.text());
    for (const options& peer : form["peers"].entries()) shown.peers[peer.name()] = peer.text();
    return shown;
  });
}

result<std::string> send_fault(const http_endpoint& node, const fault& strike,
                               std::chrono::milliseconds timeout) {
  auto body =
      call_node(node, {.method = "POST", .path = faults_path, .body = fault_json(strike), .timeout = timeout})
          .body;
  if (!body) return body;
  return read_message<std::string>(*body, [](const options& form) { return form["note"].text(); });
}

std::string fault_json(const fault& strike) {
  return json_parts::line_of(fault_object(strike));
}

}  // namespace meander
