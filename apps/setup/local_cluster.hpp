#pragma once

// A cluster of `meander node` processes on loopback, whose jobs may use any file. Node i, counted from 0,
// keeps its data in FOLDER/n<i+1> and its log in FOLDER/n<i+1>.log. The first founds the cluster. Their HTTP
// asks for the token in FOLDER/token, since other users of the machine can reach it.

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "apps/client/http_client.hpp"
#include "storage/base/descriptor.hpp"
#include "storage/base/subprocess.hpp"

namespace meander {

struct planned_node {
  std::string name;
  std::map<std::string, std::string> labels;
};

struct local_cluster_plan {
  /// Absolute. Made if it is missing.
  std::string folder;
  std::vector<planned_node> nodes;
  /// Further flags for every node.
  std::vector<std::string> flags;
  /// The URL of an etcd to keep the store in, rather than in the nodes.
  std::string etcd;
  /// A job found in the store stays at rest until it is submitted again. Not so after a restart().
  bool await_submit = false;
  /// The folder's last run had more nodes, which may have held the store.
  bool has_shrunk = false;
};

/// The nodes end with this object, or with this process. Not thread-safe.
class local_cluster {
 public:
  /// Returns once every node has joined.
  static result<std::unique_ptr<local_cluster>> start(local_cluster_plan plan);
  ~local_cluster();

  std::size_t size() const { return members_.size(); }
  http_endpoint endpoint(std::size_t node) const;
  subprocess& process(std::size_t node) { return *members_.at(node).process; }
  std::string data_folder(std::size_t node) const;
  std::string log_file(std::size_t node) const { return data_folder(node) + ".log"; }

  /// If the node has ended, a sentence that says how.
  std::optional<std::string> ending(std::size_t node);
  /// kill -9. Returns once the process is gone.
  void kill(std::size_t node);
  /// Kills the node and removes its data folder. It comes back as a newcomer, so another must hold the store.
  void wipe(std::size_t node);
  /// Kills the node if it runs, and starts it at the same addresses. Returns once it listens.
  result<> restart(std::size_t node);

 private:
  struct member {
    std::string listen = "127.0.0.1:0";
    std::string http = "127.0.0.1:0";
    bool was_wiped = false;
    std::unique_ptr<subprocess> process;
  };

  explicit local_cluster(local_cluster_plan plan);
  result<> claim_folder();
  result<> launch(std::size_t node, const std::vector<std::string>& extra_flags);
  /// Another node, which is running if any is.
  std::size_t contact_for(std::size_t node);
  result<> await_addresses(std::size_t node);
  result<> await_members();

  local_cluster_plan plan_;
  /// Read once: the link to a program that has been replaced no longer gives its path.
  std::string executable_;
  std::string token_;
  descriptor lock_;  ///< Shared with the nodes, so that the folder is free only once they are all gone.
  std::vector<member> members_;
};

}  // namespace meander
