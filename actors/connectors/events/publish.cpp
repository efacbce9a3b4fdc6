// Events are numbered under a name that is part of the checkpoint, and the brokers drop numbers that they
// have. So a replay, or a second task during a migration, publishes nothing twice.
//
// Each step's numbers start from its clock. If the job is edited after a crash, the replayed steps may give
// fewer or more events than before, and with a plain count the later ones would be dropped or doubled.

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include <meander/event_bus.hpp>
#include <meander/json.hpp>

#include "actors/connectors/connector_types.hpp"
#include "actors/connectors/saved_bytes.hpp"

namespace meander {
namespace {

struct publish_state {
  static constexpr std::uint64_t version = 2;

  /// Random, so that a job that starts over is a new publisher. It is saved before the first record comes.
  std::string name;
  std::uint64_t published = 0;
  /// A publisher of version 1 goes on counting, since its replay must arrive at the numbers that it used.
  bool follows_clock = true;

  void serialize(auto& archive) {
    archive(name, published);
    if (archive.version >= 2) return archive(follows_clock);
    follows_clock = false;
  }
};

class publish_sink final : public operation {
 public:
  explicit publish_sink(const task_context& task) : task_(task) {}

  void restore(key_group /*group*/, std::string_view segment) override {
    state_ = from_saved_bytes<publish_state>(segment);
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
    if (in.rows && state_.follows_clock) {
      constexpr std::uint64_t numbers_per_ms = 1'000'000;
      state_.published = std::max(state_.published, static_cast<std::uint64_t>(in.clock) * numbers_per_ms);
      publisher_->skip_to(state_.published + 1);
    }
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
  return {
      .structure = structure::sequential, .make = make, .state_layout = "publish", .takes_fragments = true};
}

}  // namespace

component_type publish_type() {
  return {"publish", "Publishes each record to the brokers, as an event", {}, configure_publish};
}

}  // namespace meander
