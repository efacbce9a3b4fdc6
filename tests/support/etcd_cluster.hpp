#pragma once

#include <arpa/inet.h>
#include <sys/socket.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "storage/metadata/store.hpp"
#include "tests/support/child_process.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/support/self_signed.hpp"

namespace meander {

/// On an address of this process's own, no other test takes a port while its owner is down.
inline std::string own_loopback_address() {
  const auto id = ::getpid();
  return "127." + std::to_string(1 + id / 65536) + "." + std::to_string(id / 256 % 256) + "." +
         std::to_string(id % 256);
}

struct etcd_options {
  std::size_t members = 1;
  bool tls = false;  ///< With client certificates required. Needs the openssl program.
  std::vector<std::string> flags;
  std::string host = own_loopback_address();
};

/// Real etcd processes on loopback, serving when the constructor returns. Throws if they do not start.
class etcd_cluster {
 public:
  explicit etcd_cluster(etcd_options options = {})
      : options_(std::move(options)), members_(options_.members) {
    const auto ports = free_ports(2 * options_.members);
    for (std::size_t index = 0; index < options_.members; ++index) {
      settings_.endpoints.push_back((options_.tls ? "https://" : "http://") + options_.host + ":" +
                                    ports[2 * index]);
      peers_.push_back("http://" + options_.host + ":" + ports[2 * index + 1]);
    }
    if (options_.tls) make_certificate();
    for (std::size_t index = 0; index < options_.members; ++index) start(index);
    await_running_members();
  }

  const etcd_settings& settings() const { return settings_; }
  /// To kill, freeze or thaw.
  child_process& member(std::size_t index) { return *members_.at(index); }

  /// Kills the member if it runs, and starts it again with its data, at the same address.
  void start(std::size_t index) {
    std::string cluster;
    for (std::size_t each = 0; each < peers_.size(); ++each) {
      cluster += (each == 0 ? "" : ",") + name(each) + "=" + peers_[each];
    }
    std::vector<std::string> command{"etcd",
                                     "--name=" + name(index),
                                     "--data-dir=" + folder_ / name(index),
                                     "--listen-client-urls=" + settings_.endpoints[index],
                                     "--advertise-client-urls=" + settings_.endpoints[index],
                                     "--listen-peer-urls=" + peers_[index],
                                     "--initial-advertise-peer-urls=" + peers_[index],
                                     "--initial-cluster=" + cluster};
    // A lone member cannot lose an election, so it may as well hold its one quickly.
    if (peers_.size() == 1)
      command.insert(command.end(), {"--heartbeat-interval=10", "--election-timeout=50"});
    if (options_.tls) {
      command.insert(command.end(),
                     {"--client-cert-auth", "--trusted-ca-file=" + settings_.ca_file,
                      "--cert-file=" + settings_.certificate_file, "--key-file=" + settings_.key_file});
    }
    command.insert(command.end(), options_.flags.begin(), options_.flags.end());
    members_.at(index).reset();
    members_[index] = std::make_unique<child_process>(std::move(command));
  }

  /// Returns when every member that runs answers a read, which takes a majority with a leader.
  void await_running_members() {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    bool any_runs = false;
    for (std::size_t index = 0; index < members_.size(); ++index) {
      while (member(index).running() && !answers(index)) {
        if (std::chrono::steady_clock::now() > deadline) {
          throw std::runtime_error("etcd does not answer:\n" + member(index).errors());
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
      }
      any_runs = any_runs || member(index).running();
    }
    if (!any_runs) throw std::runtime_error("etcd has ended:\n" + member(0).errors());
  }

 private:
  static std::string name(std::size_t index) { return "member" + std::to_string(index); }

  std::vector<std::string> free_ports(std::size_t count) const {
    std::vector<int> sockets(count);
    std::vector<std::string> ports;
    for (auto& each : sockets) {
      each = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
      sockaddr_in address{AF_INET, 0, {::inet_addr(options_.host.c_str())}, {}};
      socklen_t size = sizeof address;
      auto* generic = reinterpret_cast<sockaddr*>(&address);
      invariant(::bind(each, generic, size) == 0 && ::getsockname(each, generic, &size) == 0,
                "a port is free");
      ports.push_back(std::to_string(ntohs(address.sin_port)));
    }
    for (const int each : sockets) ::close(each);
    return ports;
  }

  /// One self-signed certificate stands for the authority, the members and the client.
  void make_certificate() {
    settings_.ca_file = settings_.certificate_file = folder_ / "etcd.crt";
    settings_.key_file = folder_ / "etcd.key";
    write_self_signed(options_.host, settings_.certificate_file, settings_.key_file);
  }

  bool answers(std::size_t index) const {
    auto alone = settings_;
    alone.endpoints = {settings_.endpoints[index]};
    const auto client = open_etcd_store(alone);
    if (!client) throw std::runtime_error(client.error().message);
    return static_cast<bool>((*client)->list("no such prefix"));
  }

  etcd_options options_;
  scratch_folder folder_;
  etcd_settings settings_;
  std::vector<std::string> peers_;
  std::vector<std::unique_ptr<child_process>> members_;
};

}  // namespace meander
