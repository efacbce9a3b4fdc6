#include "tests/system/process_cluster.hpp"

#include <fmt/core.h>

#include <exception>
#include <stdexcept>

#include "apps/forms/reports.hpp"

namespace meander {

process_cluster::process_cluster(cluster_options options) : options_(std::move(options)) {
  if (options_.etcd) etcd_ = std::make_unique<etcd_cluster>(*options_.etcd);
  try {
    for (const std::string& name : options_.nodes) launch(name);
    for (const std::string& name : options_.nodes) await_joined(name);
    // On its way from one voter to three, the store has two, and needs both.
    if (!etcd_ && options_.nodes.size() >= 3) {
      await_status("three nodes hold the store", [](const cluster_status& seen) {
        return std::ranges::count(seen.nodes, "voter", &node_status::store) >= 3;
      });
    }
  } catch (...) {
    print_logs();
    throw;
  }
}

process_cluster::~process_cluster() {
  if (testing::Test::HasFailure() || std::uncaught_exceptions() > 0) print_logs();
}

void process_cluster::print_logs() const {
  for (const auto& [name, node] : nodes_) {
    fmt::print(stderr, "--- node {}\n{}{}", name, node.earlier_logs, node.process->errors());
  }
  fmt::print(stderr, "--- the last status\n{}\n", last_answer_);
}

std::uint16_t process_cluster::unused_port(const std::string& host) {
  // Below the ports that the kernel hands out, so nothing takes one by chance while its node is down.
  static std::uint16_t next = 17400;
  while (true) {
    const int probe = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const sockaddr_in address{AF_INET, htons(++next), {::inet_addr(host.c_str())}, {}};
    const bool taken = ::bind(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 &&
                       errno == EADDRINUSE;
    ::close(probe);
    if (!taken) return next;
  }
}

words process_cluster::store_flags(const std::string& name) {
  if (founder_.empty()) founder_ = name;
  if (etcd_) use_etcd(*etcd_);
  if (etcd_urls_.empty()) return name == founder_ ? words() : words{"--join=" + listen_address(founder_)};
  words flags;
  for (const std::string& url : etcd_urls_) flags.push_back("--etcd=" + url);
  return flags;
}

child_process& process_cluster::launch(const std::string& name, std::optional<node_options> options) {
  member& node = nodes_[name];
  if (options) node.options = std::move(*options);
  if (node.process) {
    node.process->kill();
    node.earlier_logs += node.process->errors() + "--- started again\n";
  } else if (node.options.port != 0) {
    node.listen_port = node.options.port;
    node.http_port = node.options.port + 1;
  } else {
    node.listen_port = unused_port(node.options.host);
    node.http_port = unused_port(node.options.host);
  }
  words command{"node",
                "--name=" + name,
                "--data=" + name + ".data",
                "--listen=" + listen_address(name),
                "--http=" + http_address(name),
                "--files=" + path()};
  if (options_.tls) command.emplace_back("--tls=tls");
  node.process =
      start(command + store_flags(name) + options_.flags + node.options.flags, node.options.launcher);
  node.avoided = false;
  return *node.process;
}

void process_cluster::start_node(const std::string& name, std::optional<node_options> options) {
  launch(name, std::move(options));
  await_joined(name);
}

void process_cluster::await_joined(const std::string& name) {
  await("node " + name + " has joined", [&] {
    if (!process(name).running()) throw std::runtime_error("node " + name + " has ended");
    return static_cast<bool>(call_node(endpoint(name), {.path = "/healthz"}).body);
  });
  await_node(name, true);
}

void process_cluster::destroy(const std::string& name) {
  kill(name);
  remove(name + ".data");
}

void process_cluster::freeze(const std::string& name) {
  process(name).freeze();
  avoid(name);
}

void process_cluster::thaw(const std::string& name) {
  process(name).thaw();
  avoid(name, false);
}

std::string process_cluster::listen_address(const std::string& name) const {
  return fmt::format("{}:{}", nodes_.at(name).options.host, nodes_.at(name).listen_port);
}

std::string process_cluster::http_address(const std::string& name) const {
  return fmt::format("{}:{}", nodes_.at(name).options.host, nodes_.at(name).http_port);
}

http_endpoint process_cluster::endpoint(const std::string& name) const {
  http_endpoint node{.address = {nodes_.at(name).options.host, nodes_.at(name).http_port},
                     .tls = options_.tls};
  if (!options_.tls) return node;
  const std::string token = read("tls/token");
  node.authority_file = *this / "tls/ca.crt";
  node.token = token.substr(0, token.find('\n'));
  return node;
}

std::string process_cluster::any_node() {
  for (auto& [name, node] : nodes_) {
    if (!node.avoided && node.process->running()) return name;
  }
  throw std::runtime_error("no node is left to talk to");
}

ending process_cluster::client(const words& arguments, const std::string& at) {
  words flags{"--at=" + endpoint(at.empty() ? any_node() : at).url()};
  if (options_.tls) flags.emplace_back("--tls=tls");
  return meander(arguments + flags);
}

void process_cluster::submit(const std::string& job, const std::string& job_file, const words& flags) {
  const ending submitted = client(words{"submit", write(job + ".yaml", job_file)} + flags);
  if (submitted.status != 0) throw std::runtime_error("submit failed:\n" + submitted.errors);
}

cluster_status process_cluster::await_status(const std::string& what,
                                             const std::function<bool(const cluster_status&)>& holds) {
  cluster_status seen;
  await(what, [&] {
    const auto answer = call_node(endpoint(any_node()), {.path = "/v1/status"}).body;
    if (answer) seen = parse_status(*answer);
    last_answer_ = answer ? cluster_report(seen) : answer.error().message;
    return answer && holds(seen);
  });
  return seen;
}

job_status process_cluster::await_job(const std::string& job, const std::string& what,
                                      const std::function<bool(const job_status&)>& holds) {
  const auto job_holds = [&](const cluster_status& cluster) {
    const job_status* seen = cluster.job(job);
    if (seen == nullptr) return false;
    if (holds(*seen)) return true;
    if (seen->state == job_state::failed) throw std::runtime_error(job + " has failed: " + seen->reason);
    return false;
  };
  return *await_status(job + " " + what, job_holds).job(job);
}

job_status process_cluster::await_state(const std::string& job, job_state state) {
  return await_job(job, "is " + to_string(state),
                   [&](const job_status& seen) { return seen.state == state; });
}

void process_cluster::await_node(const std::string& name, bool up) {
  await_status("node " + name + (up ? " is up" : " is down"), [&](const cluster_status& cluster) {
    return std::ranges::any_of(cluster.nodes,
                               [&](const node_status& node) { return node.name == name && node.up == up; });
  });
}

job_status process_cluster::await_progress(const std::string& name) {
  const step_number reached = job(name).step;
  return await_job(name, "makes new steps stable", [&](const job_status& seen) {
    return seen.state == job_state::running && seen.stable_step > reached && seen.copies >= seen.replicas;
  });
}

cluster_status process_cluster::status() {
  return await_status("the cluster answers", [](const cluster_status&) { return true; });
}

job_status process_cluster::job(const std::string& name) {
  return await_job(name, "is listed", [](const job_status&) { return true; });
}

}  // namespace meander
