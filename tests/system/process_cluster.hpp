#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "apps/client/http_client.hpp"
#include "tests/support/etcd_cluster.hpp"
#include "tests/system/program.hpp"

namespace meander {

struct node_options {
  words flags;  ///< After those of the cluster.
  std::string host = own_loopback_address();
  words launcher;  ///< See workspace::start().
  /// Where it listens for nodes, with HTTP on the next port. With 0 it gets two that are unused.
  std::uint16_t port = 0;
};

struct cluster_options {
  /// Started at once. Without etcd the others join the first.
  words nodes{"a", "b", "c"};
  std::optional<etcd_options> etcd;
  words flags;  ///< For every node.
  /// Certificates and a token are taken from tls/, which the test makes before it starts a node.
  bool tls = false;
};

/// Real `meander node` processes, whose jobs may use the files of the workspace. Node NAME keeps its data in
/// NAME.data there, and its ports for life. If the test has failed, destruction prints every node's log.
class process_cluster : public workspace {
 public:
  explicit process_cluster(cluster_options options = {});
  ~process_cluster();

  /// Starts a node without waiting for it. One that has run before is killed if need be, and keeps its
  /// options unless it is given new ones.
  child_process& launch(const std::string& name, std::optional<node_options> options = {});
  /// Launches it, and returns once it has joined.
  void start_node(const std::string& name, std::optional<node_options> options = {});
  void kill(const std::string& name) { process(name).kill(); }
  /// kill -9, and the deletion of its data folder.
  void destroy(const std::string& name);
  /// SIGSTOP. The test does not talk to the node until thaw().
  void freeze(const std::string& name);
  void thaw(const std::string& name);
  /// Keeps the test from talking to a node that it has cut off.
  void avoid(const std::string& name, bool avoided = true) { nodes_.at(name).avoided = avoided; }

  /// Nodes that start from now on are given this etcd, and no node to join.
  void use_etcd(const etcd_cluster& outside) { etcd_urls_ = outside.settings().endpoints; }

  child_process& process(const std::string& name) { return *nodes_.at(name).process; }
  etcd_cluster& etcd() { return *etcd_; }
  /// HOST:PORT.
  std::string listen_address(const std::string& name) const;
  std::string http_address(const std::string& name) const;
  http_endpoint endpoint(const std::string& name) const;
  /// A port on which nothing listens, and which no node of this process will get.
  static std::uint16_t unused_port(const std::string& host = own_loopback_address());
  static std::string unused_address() { return own_loopback_address() + ":" + std::to_string(unused_port()); }

  /// Runs a client command with --at a node: by default the first, by name, that can answer.
  ending client(const words& arguments, const std::string& at = "");
  /// Writes JOB.yaml and submits it, which must succeed.
  void submit(const std::string& job, const std::string& job_file, const words& flags = {});

  /// These poll through elections and restarts, and return the status that met the condition.
  cluster_status await_status(const std::string& what,
                              const std::function<bool(const cluster_status&)>& holds);
  /// Throws at once if the job has failed, unless that meets the condition.
  job_status await_job(const std::string& job, const std::string& what,
                       const std::function<bool(const job_status&)>& holds);
  job_status await_state(const std::string& job, job_state state);
  void await_node(const std::string& name, bool up);
  /// Until the job has made new steps stable, with all their copies.
  job_status await_progress(const std::string& job);
  cluster_status status();
  job_status job(const std::string& name);

 private:
  struct member {
    node_options options;
    std::uint16_t listen_port = 0;
    std::uint16_t http_port = 0;
    std::unique_ptr<child_process> process;
    std::string earlier_logs;
    bool avoided = false;
  };

  words store_flags(const std::string& name);
  std::string any_node();
  void await_joined(const std::string& name);
  void print_logs() const;

  cluster_options options_;
  std::unique_ptr<etcd_cluster> etcd_;
  words etcd_urls_;
  std::map<std::string, member> nodes_;
  std::string founder_;
  std::string last_answer_;
};

}  // namespace meander
