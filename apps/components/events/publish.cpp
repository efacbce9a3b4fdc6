// Events are numbered under a name that is part of the checkpoint, and the brokers drop numbers that they
// have. So a replay, or a second task during a migration, publishes nothing twice.

#include <fmt/core.h>

#include <random>

#include <meander/event_bus.hpp>
#include <meander/json.hpp>

#include "../files/saved_bytes.hpp"
#include "events.hpp"

namespace meander {
namespace {

struct publish_state {
  static constexpr std::uint64_t version = 1;

  /// Random, so that a job that starts over is a new publisher. It is saved before the first record comes.
  std::string name;
  std::uint64_t published = 0;

  void serialize(auto& archive) { archive(name, published); }
};

class publish_sink final : public operation {
 public:
  explicit publish_sink(const task_context& task) : task_(task) {}

  void restore(key_group /*group*/, std::string_view piece) override {
    state_ = from_saved_bytes<publish_state>(piece);
  }

  void start() override {
    if (state_.name.empty()) {
      std::random_device entropy;
      state_.name = fmt::format("job-{:08x}{:08x}{:08x}", entropy(), entropy(), entropy());
    }
    publisher_ =
        task_.events->publisher({.name = state_.name, .first = state_.published + 1, .stop = task_.stop});
  }

  void process(const step_input& in, step_output& out) override {
    if (in.rows) publish(*in.rows->to_table(), out);
    if (in.ends()) publisher_->flush();
  }

  void save(state_writer& out) override {
    if (publisher_) publisher_->flush();
    out.put_whole(0, to_saved_bytes(state_));
  }

 private:
  void publish(const table& rows, step_output& out) {
    std::string lines;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      append_json(lines, rows, row);
      lines += '\n';
    }
    try {
      state_.published += publisher_->publish(lines);
    } catch (const event_error&) {
      publish_singly(lines, out);
    }
  }

  void publish_singly(std::string_view lines, step_output& out) {
    for (cause row = 0; !lines.empty(); ++row) {
      const std::string_view line = lines.substr(0, lines.find('\n') + 1);
      lines.remove_prefix(line.size());
      try {
        state_.published += publisher_->publish(line);
      } catch (const event_error& error) {
        out.rejected.push_back({row, std::string(error.cause())});
      }
    }
  }

  const task_context& task_;
  publish_state state_;
  std::unique_ptr<event_publisher> publisher_;
};

blueprint configure_publish(const component_setup& /*setup*/) {
  const auto make = [](const task_context& task) {
    if (task.events == nullptr) throw fatal_error("there are no brokers here to publish to");
    return std::make_unique<publish_sink>(task);
  };
  return {.structure = structure::sequential, .make = make, .state_layout = "publish"};
}

}  // namespace

component_type publish_type() {
  return {"publish", "Publishes each record to the brokers, as an event", {}, configure_publish};
}

}  // namespace meander
