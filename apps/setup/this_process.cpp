#include "apps/setup/this_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pwd.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <climits>
#include <csignal>
#include <cstdio>
#include <thread>

#include "storage/base/descriptor.hpp"
#include "storage/base/disk.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_small_file_bytes = std::size_t{1} << 20;

std::atomic<int> first_signal{0};

void await_signals(sigset_t signals, const std::stop_source& stop) {
  int number = 0;
  ::sigwait(&signals, &number);
  // timeout(1) signals the process and then its group, which is one request and not two.
  const auto echo_ends = std::chrono::steady_clock::now() + 50ms;
  first_signal = number;
  stop.request_stop();
  do {
    ::sigwait(&signals, &number);
  } while (std::chrono::steady_clock::now() < echo_ends);
  ::_exit(128 + number);
}

}  // namespace

void ignore_write_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void raise_open_file_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) < 0) return;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 1 << 20));
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

std::stop_token stop_on_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const std::stop_source stop;
  std::thread(await_signals, signals, stop).detach();
  return stop.get_token();
}

int stop_signal() {
  return first_signal;
}

void exit_soon(int status) {
  std::thread([status] {
    std::this_thread::sleep_for(2s);
    ::_exit(status);
  }).detach();
}

bool standard_output_is_closed() {
  pollfd output{.fd = STDOUT_FILENO, .events = 0, .revents = 0};
  return ::poll(&output, 1, 0) > 0 && (output.revents & POLLERR) != 0;
}

std::string own_executable() {
  std::array<char, PATH_MAX> path{};
  const ssize_t size = ::readlink("/proc/self/exe", path.data(), path.size() - 1);
  return size > 0 ? path.data() : "";
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string user_name() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> texts{};
  ::getpwuid_r(::getuid(), &entry, texts.data(), texts.size(), &found);
  return found != nullptr ? found->pw_name : "user " + std::to_string(::getuid());
}

result<std::string> absolute_path(const std::string& path) {
  if (path.starts_with('/')) return system_disk().resolve(path);
  std::array<char, PATH_MAX> folder{};
  if (::getcwd(folder.data(), folder.size()) == nullptr) return disk_failure("resolve", path, errno);
  return system_disk().resolve(folder.data() + ("/" + path));
}

result<std::string> read_small_file(const std::string& path) {
  const descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return disk_failure("read", path, errno);
  std::string bytes;
  std::array<char, 4096> block{};
  while (bytes.size() <= max_small_file_bytes) {
    const ssize_t size = ::read(file.get(), block.data(), block.size());
    if (size < 0) return disk_failure("read", path, errno);
    if (size == 0) return bytes;
    bytes.append(block.data(), static_cast<std::size_t>(size));
  }
  return failure{failure::kind::invalid, path + " is larger than 1 MiB"};
}

result<> write_private_file(const std::string& path, const std::string& bytes) {
  const std::string draft = path + ".new";
  const descriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!file) return disk_failure("create", path, errno);
  const ssize_t written = ::write(file.get(), bytes.data(), bytes.size());
  if (written != std::ssize(bytes)) return disk_failure("write", path, written < 0 ? errno : ENOSPC);
  if (std::rename(draft.c_str(), path.c_str()) != 0) return disk_failure("replace", path, errno);
  return {};
}

}  // namespace meander
