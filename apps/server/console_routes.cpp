#include "apps/server/console_routes.hpp"

#include <map>
#include <memory>

#include "apps/forms/status_lookup.hpp"
#include "apps/server/dashboard_files.hpp"
#include "apps/server/fault_api.hpp"
#include "apps/server/metrics.hpp"
#include "apps/server/type_list.hpp"
#include "apps/server/viewers.hpp"

namespace meander {
namespace {

/// The files hold nothing of the cluster, and the page must load before it can ask for the token.
http_route file_route(const dashboard_file& file) {
  static const std::map<std::string_view, std::string> content_types{
      {".html", "text/html"}, {".css", "text/css"}, {".js", "text/javascript"}, {".svg", "image/svg+xml"}};
  const std::string type = content_types.at(file.name.substr(file.name.rfind('.'))) + "; charset=utf-8";
  const auto answer = [bytes = file.bytes, type](const http_request& /*request*/) {
    return http_reply{.body = std::string(bytes), .content_type = type};
  };
  const std::string path = file.name == "index.html" ? "/" : "/dashboard/" + std::string(file.name);
  return {"GET", path, answer, /*needs_token=*/false};
}

http_reply scrape(cluster_client& cluster, const http_request& /*request*/) {
  return {.body = metrics_text(take_snapshot(cluster)),
          .content_type = "text/plain; version=0.0.4; charset=utf-8"};
}

/// A page may call only the node that served it, so that node passes a fault on to its target.
http_reply relay_fault(cluster_client& cluster, http_endpoint target, const http_request& request) {
  const std::string& name = request.names[0];
  const auto status = cluster.status();
  if (!status) return error_reply(status.error());
  const node_status* node = find_member(*status, name);
  if (node == nullptr) return error_reply(404, "there is no node '" + name + "'");
  const auto address = parse_address(fault_address(node->labels, node->address));
  if (!address) return error_reply(403, faults_refusal(name));
  target.address = *address;
  const auto answer =
      call_node(
          target,
          {.method = "POST", .path = faults_path, .body = request.body, .timeout = std::chrono::seconds(5)})
          .body;
  return answer ? http_reply{.body = *answer} : error_reply(answer.error());
}

}  // namespace

std::vector<http_route> console_routes(const api_backend& backend, const installed_types& installed,
                                       const http_endpoint& peer) {
  std::vector<http_route> routes = api_routes(backend);
  for (const dashboard_file& file : dashboard_files()) routes.push_back(file_route(file));
  routes.push_back({"GET", "/v1/types", [types = types_json(list_types(installed))](const http_request&) {
                      return http_reply{.body = types};
                    }});
  routes.push_back(
      {"POST", "/v1/nodes/*/faults", std::bind_front(relay_fault, std::ref(*backend.cluster), peer)});
  routes.push_back({"GET", "/metrics", std::bind_front(scrape, std::ref(*backend.cluster))});
  const auto seats = std::make_shared<viewer_seats>(backend);
  routes.push_back({"POST", "/v1/jobs/*/viewers", [seats](const http_request& request) {
                      return seats->join(request.names[0], request.body);
                    }});
  routes.push_back({"POST", "/v1/jobs/*/viewers/*", [seats](const http_request& request) {
                      return seats->steer(request.names[0], request.names[1], request.body);
                    }});
  return routes;
}

}  // namespace meander
