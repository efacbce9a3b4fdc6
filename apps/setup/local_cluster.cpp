#include "apps/setup/local_cluster.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "apps/client/remote_gateway.hpp"
#include "apps/setup/remote_cluster.hpp"
#include "apps/setup/this_process.hpp"
#include "storage/base/disk.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;
using steady = std::chrono::steady_clock;

constexpr auto start_patience = 60s;
constexpr auto poll_interval = 5ms;

/// The log's last line if it is the message with which a node gave up.
std::string last_words(const std::string& log_file) {
  constexpr std::string_view prefix = "meander: ";
  std::string tail(4096, '\0');
  const descriptor log(::open(log_file.c_str(), O_RDONLY | O_CLOEXEC));
  const off_t start = std::max<off_t>(::lseek(log.get(), 0, SEEK_END) - std::ssize(tail), 0);
  tail.resize(
      static_cast<std::size_t>(std::max<ssize_t>(::pread(log.get(), tail.data(), tail.size(), start), 0)));
  if (tail.ends_with('\n')) tail.pop_back();
  tail.erase(0, tail.rfind('\n') + 1);
  return tail.starts_with(prefix) ? ": " + tail.substr(prefix.size()) : "";
}

}  // namespace

local_cluster::local_cluster(local_cluster_plan plan)
    : plan_(std::move(plan)),
      executable_(own_executable()),
      token_(unique_name()),
      members_(plan_.nodes.size()) {}

result<std::unique_ptr<local_cluster>> local_cluster::start(local_cluster_plan plan) {
  invariant(!plan.nodes.empty(), "a cluster has a node");
  std::unique_ptr<local_cluster> cluster(new local_cluster(std::move(plan)));
  std::vector<std::string> flags;
  if (cluster->plan_.await_submit) flags.emplace_back("--await-submit");

  // The others need the first node's address, and then start side by side.
  result<> progress = cluster->claim_folder();
  if (progress) progress = cluster->launch(0, flags);
  if (progress) progress = cluster->await_addresses(0);
  for (std::size_t i = 1; progress && i < cluster->size(); ++i) progress = cluster->launch(i, flags);
  for (std::size_t i = 1; progress && i < cluster->size(); ++i) progress = cluster->await_addresses(i);
  if (progress) progress = cluster->await_members();
  if (!progress) return progress.error();
  return cluster;
}

local_cluster::~local_cluster() {
  // Not SIGTERM, on which the nodes would drain into each other.
  for (member& each : members_) {
    if (each.process) each.process->signal(SIGINT);
  }
  // Whichever is left is killed by its own destructor.
  const auto deadline = steady::now() + 1s;
  for (member& each : members_) {
    if (each.process) each.process->await_end(ceil<std::chrono::milliseconds>(deadline - steady::now()));
  }
}

http_endpoint local_cluster::endpoint(std::size_t node) const {
  return {.address = *parse_address(members_.at(node).http), .token = token_};
}

std::string local_cluster::data_folder(std::size_t node) const {
  return fmt::format("{}/n{}", plan_.folder, node + 1);
}

std::optional<std::string> local_cluster::ending(std::size_t node) {
  const auto how = process(node).await_end(0ms);
  if (!how) return std::nullopt;
  return fmt::format("node {} {}{} (log: {})", plan_.nodes[node].name, *how, last_words(log_file(node)),
                     log_file(node));
}

void local_cluster::kill(std::size_t node) {
  process(node).signal(SIGKILL);
  process(node).await_end(start_patience);
}

void local_cluster::wipe(std::size_t node) {
  kill(node);
  std::filesystem::remove_all(data_folder(node));
  members_[node].was_wiped = true;
}

result<> local_cluster::restart(std::size_t node) {
  kill(node);
  const result<> launched = launch(node, {});
  return launched ? await_addresses(node) : launched;
}

result<> local_cluster::claim_folder() {
  if (auto made = system_disk().make_folders(plan_.folder); !made) return made;
  const std::string path = plan_.folder + "/nodes.lock";
  lock_ = descriptor(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0644));
  if (!lock_) return disk_failure("open", path, errno);
  // The nodes of a run that was just killed take a moment to go.
  const auto deadline = steady::now() + 2s;
  while (::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return disk_failure("lock", path, errno);
    if (steady::now() > deadline) {
      return failure{failure::kind::conflict, plan_.folder + " is in use by another process"};
    }
    std::this_thread::sleep_for(poll_interval);
  }
  return write_private_file(plan_.folder + "/token", token_ + "\n");
}

result<> local_cluster::launch(std::size_t node, const std::vector<std::string>& extra_flags) {
  member& subject = members_.at(node);
  const std::string address_file = data_folder(node) + ".address";
  ::unlink(address_file.c_str());
  std::vector<std::string> words{executable_,
                                 "node",
                                 "--name=" + plan_.nodes[node].name,
                                 "--data=" + data_folder(node),
                                 "--listen=" + subject.listen,
                                 "--http=" + subject.http,
                                 "--token-file=" + plan_.folder + "/token",
                                 "--address-file=" + address_file,
                                 "--files=/"};
  if (!plan_.etcd.empty()) {
    words.push_back("--etcd=" + plan_.etcd);
  } else if (node > 0 || subject.was_wiped) {
    words.push_back("--join=" + members_[contact_for(node)].listen);
  }
  for (const auto& [key, value] : plan_.nodes[node].labels) {
    words.push_back(fmt::format("--label={}={}", key, value));
  }
  words.insert(words.end(), plan_.flags.begin(), plan_.flags.end());
  words.insert(words.end(), extra_flags.begin(), extra_flags.end());

  auto started = subprocess::start({.words = words, .log_file = log_file(node), .inherited = lock_.get()});
  if (!started) return started.error();
  subject.process = std::move(*started);
  return {};
}

std::size_t local_cluster::contact_for(std::size_t node) {
  // At the first start, only the founder's address is known.
  if (!members_[node].process) return 0;
  for (std::size_t other = 0; other < size(); ++other) {
    if (other != node && !process(other).await_end(0ms)) return other;
  }
  return node == 0 ? 1 : 0;
}

result<> local_cluster::await_addresses(std::size_t node) {
  for (const auto deadline = steady::now() + start_patience; steady::now() < deadline;) {
    if (const auto line = read_small_file(data_folder(node) + ".address")) {
      const std::size_t space = line->find(' ');
      members_[node].listen = line->substr(0, space);
      members_[node].http = line->substr(space + 1, line->find('\n') - space - 1);
      return {};
    }
    if (process(node).await_end(poll_interval)) return failure{failure::kind::conflict, *ending(node)};
  }
  return failure{failure::kind::unavailable,
                 fmt::format("node {} did not start; see {}", plan_.nodes[node].name, log_file(node))};
}

result<> local_cluster::await_members() {
  remote_cluster first(endpoint(0), {.unavailable = 0ms});
  std::size_t joined = 0;
  bool may_need_promotion = plan_.has_shrunk;
  for (const auto deadline = steady::now() + start_patience; steady::now() < deadline;) {
    if (const auto seen = first.status_once()) {
      // By address, since the store remembers the nodes of an earlier run.
      const auto is_next = [&](const node_status& node) {
        return node.up && node.address == members_[joined].listen;
      };
      while (joined < size() && std::ranges::any_of(seen->nodes, is_next)) ++joined;
    } else if (may_need_promotion) {
      // Each is refused unless it is needed, and the node has a copy.
      may_need_promotion = std::ranges::none_of(
          plan_.nodes, [&](const planned_node& node) { return static_cast<bool>(first.promote(node.name)); });
    }
    if (joined == size()) return {};
    if (const auto how = ending(0)) return failure{failure::kind::conflict, *how};
    if (process(joined).await_end(poll_interval)) return failure{failure::kind::conflict, *ending(joined)};
  }
  return failure{failure::kind::unavailable,
                 fmt::format("node {} did not join; see {}", plan_.nodes[joined].name, log_file(joined))};
}

}  // namespace meander
