#include "apps/chaos/private_etcd.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "actors/runtime/faults/old_copies.hpp"
#include "actors/runtime/net/sockets.hpp"
#include "apps/forms/terminal.hpp"
#include "storage/base/disk.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

constexpr auto etcd_start_patience = 30s;

result<std::string> find_etcd_program() {
  const char* path = std::getenv("PATH");
  for (const std::string& folder : split_at(':', path == nullptr ? "" : path)) {
    if (!folder.empty() && ::access((folder + "/etcd").c_str(), X_OK) == 0) return folder + "/etcd";
  }
  return failure{failure::kind::missing,
                 "the store is to be etcd, but no `etcd` is in PATH; Debian's is in etcd-server"};
}

result<std::pair<host_and_port, host_and_port>> two_free_addresses() {
  const auto one = listen_on("127.0.0.1:0");
  const auto other = listen_on("127.0.0.1:0");
  if (!one || !other) return (one ? other : one).error();
  return std::pair(one->reached_at, other->reached_at);
}

}  // namespace

result<private_etcd> private_etcd::start(const std::string& folder) {
  const auto program = find_etcd_program();
  if (!program) return program.error();
  if (const auto made = system_disk().make_folders(folder); !made) return made.error();
  const auto addresses = two_free_addresses();
  if (!addresses) return addresses.error();

  private_etcd made;
  made.folder_ = folder;
  made.clients_ = {.address = addresses->first};
  const std::string peers = "http://" + to_string(addresses->second);
  // A short election timeout lets leases be as short as the nodes ask.
  made.words_ = {*program,
                 "--name=chaos",
                 "--data-dir=" + folder + "/etcd",
                 "--listen-client-urls=" + made.url(),
                 "--advertise-client-urls=" + made.url(),
                 "--listen-peer-urls=" + peers,
                 "--initial-advertise-peer-urls=" + peers,
                 "--initial-cluster=chaos=" + peers,
                 "--heartbeat-interval=10",
                 "--election-timeout=50"};
  if (const auto launched = made.launch(); !launched) return launched.error();
  return made;
}

result<> private_etcd::take_snapshot() {
  process_->signal(SIGSTOP);
  result<> copied = snapshot_folder(folder_ + "/etcd");
  process_->signal(SIGCONT);
  return copied;
}

result<> private_etcd::restore_snapshot() {
  if (!has_folder_snapshot(folder_ + "/etcd")) return failure{failure::kind::missing, "etcd has no snapshot"};
  process_.reset();
  const result<> restored = restore_folder(folder_ + "/etcd");
  const result<> launched = launch();
  return restored ? launched : restored;
}

result<> private_etcd::launch() {
  const std::string log_file = folder_ + "/etcd.log";
  auto process = subprocess::start({.words = words_, .log_file = log_file});
  if (!process) return process.error();
  process_ = std::move(*process);
  const instant deadline = system_clock().now() + etcd_start_patience;
  while (!process_->await_end(10ms) && system_clock().now() < deadline) {
    if (call_node(clients_, {.path = "/health", .timeout = 1s}).body) return {};
  }
  return failure{failure::kind::unavailable, "etcd did not start; see " + log_file};
}

}  // namespace meander
