#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "actors/broker/matching/event.hpp"
#include "actors/engine/text/text_encoding.hpp"
#include "apps/cli/commands/commands.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/setup/bus_flags.hpp"
#include "apps/setup/this_process.hpp"
#include "storage/base/descriptor.hpp"

namespace meander {
namespace {

/// Gives a file or a pipe in whole lines, as soon as there are any.
class line_input {
 public:
  explicit line_input(const std::string& path)
      : name_(path == "-" ? "standard input" : path),
        file_(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (!file_) fail();
  }

  const std::string& name() const { return name_; }
  bool ended() const { return ended_; }

  /// May be empty. A line that is too long for an event is given once that is plain, and its rest is dropped.
  std::string next() {
    pollfd readable{.fd = file_.get(), .events = POLLIN};
    if (::poll(&readable, 1, 100) <= 0) return "";
    const ssize_t size = ::read(file_.get(), block_.data(), block_.size());
    if (size < 0 && errno != EINTR && errno != EAGAIN) fail();
    ended_ = size == 0;
    std::string_view bytes(block_.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
    if (dropping_) {
      const std::size_t end = bytes.find('\n');
      dropping_ = end == std::string_view::npos;
      bytes.remove_prefix(dropping_ ? bytes.size() : end + 1);
    }
    const std::size_t whole = bytes.rfind('\n') + 1;
    if (whole > 0 || ended_) return std::exchange(begun_, bytes.substr(whole)).append(bytes.substr(0, whole));
    begun_ += bytes;
    if (begun_.size() <= max_event_bytes + 1) return "";
    dropping_ = true;
    // Were it to end in spaces, what is left without them might pass for an event.
    return std::exchange(begun_, {}) + "...\n";
  }

 private:
  [[noreturn]] void fail() const {
    throw command_failed("cannot read " + name_ + ": " + std::strerror(errno));
  }

  std::string name_;
  descriptor file_;
  std::string block_ = std::string(256 << 10, '\0');
  std::string begun_;
  bool dropping_ = false;
  bool ended_ = false;
};

std::size_t start_of_line(std::string_view lines, std::size_t number) {
  std::size_t start = 0;
  for (; number > 1 && start < lines.size(); --number)
    start = std::min(lines.find('\n', start), lines.size() - 1) + 1;
  return start;
}

class publishing {
 public:
  explicit publishing(const arguments& given)
      : publisher_(open_bus(given)->publisher({.name = event_name(given["id"])})),
        input_(given.text("file", "-")),
        is_file_(given.text("file", "-") != "-"),
        skips_(given.on("skip-bad")) {}

  int to_the_end(const std::stop_token& interrupt) {
    while (!input_.ended() && !has_stopped() && !interrupt.stop_requested()) publish(input_.next());
    const std::uint64_t repeats = publisher_->flush();
    std::string summary = "published " + counted(events_ - repeats, "event");
    if (repeats > 0) summary += "; " + grouped(repeats) + " had been published before";
    if (refused_ > 0 && skips_) summary += "; skipped " + counted(refused_, "bad line");
    if (has_stopped()) summary += ", and stopped at that line; --skip-bad goes on past bad lines";
    // A signal is the usual end of a pipe that never closes, but leaves a file unfinished.
    const bool cut_short = is_file_ && !input_.ended() && !has_stopped();
    if (cut_short) summary += ", and was interrupted after line " + std::to_string(lines_);
    say(summary);
    return has_stopped() || cut_short ? exit_failed : exit_done;
  }

 private:
  bool has_stopped() const { return refused_ > 0 && !skips_; }

  void publish(std::string_view lines) {
    if (lines_ == 0 && lines.starts_with(byte_order_mark)) lines.remove_prefix(byte_order_mark.size());
    while (!lines.empty() && !has_stopped()) {
      try {
        events_ += publisher_->publish(lines);
        lines_ += static_cast<std::uint64_t>(std::ranges::count(lines, '\n'));
        return;
      } catch (const event_error& error) {
        events_ += publisher_->publish(lines.substr(0, start_of_line(lines, error.line())));
        lines.remove_prefix(start_of_line(lines, error.line() + 1));
        lines_ += error.line();
        ++refused_;
        say(fmt::format("meander: {} line {}: {}", input_.name(), lines_, error.cause()));
      }
    }
  }

  std::unique_ptr<event_publisher> publisher_;
  line_input input_;
  bool is_file_;
  bool skips_;
  std::uint64_t lines_ = 0;
  std::uint64_t events_ = 0;
  std::uint64_t refused_ = 0;
};

int publish_events(const arguments& given) {
  const std::stop_token interrupt = stop_on_signals();
  return publishing(given).to_the_end(interrupt);
}

}  // namespace

command publish_command() {
  const parameters own{
      {"id", "NAME", "Run again with the same NAME and input, it publishes only what is missing"},
      {"skip-bad", "", "Report lines that are not events and go on, rather than stop at the first"}};
  return {.name = "publish",
          .summary = "Publish JSON Lines to the brokers, and wait until they are durable",
          .example = "meander publish earthquakes.jsonl",
          .operands = {{.name = "file",
                        .value = "FILE",
                        .help = "One JSON object a line (default: standard input)",
                        .optional = true}},
          .flags = own + bus_flags(),
          .run = publish_events};
}

}  // namespace meander
