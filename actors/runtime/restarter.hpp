#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "actors/runtime/actor.hpp"

namespace meander {

/// Supervises an actor that can start over from what is on the disk or in the store. If an exception escapes
/// it, a successor takes its address and the rest of its mail. That is first told which links are up, and the
/// latest of each kind of standing news. One failure too many ends the node.
class restarter final : public actor {
 public:
  static constexpr std::size_t most_restarts = 3;
  static constexpr duration within = std::chrono::minutes(1);

  /// Given how many have failed before.
  using factory = std::function<std::unique_ptr<actor>(std::uint32_t restarts)>;

  /// A message of a `Standing` type replaces the one before it, and is not sent again.
  template <class... Standing>
  static std::unique_ptr<actor> of(message_router& router, const factory& make) {
    return std::unique_ptr<actor>(new restarter(
        router, make(0), make,
        []([[maybe_unused]] const message& content) { return (content.is<Standing>() || ...); }));
  }

  runs_on threads() const override { return child_->threads(); }
  void handle(envelope letter) override { receive(letter.from, letter.content); }

 private:
  using message_filter = bool (*)(const message&);

  restarter(message_router& router, std::unique_ptr<actor> first, factory make, message_filter is_standing)
      : actor(router, first->self()),
        make_(std::move(make)),
        is_standing_(is_standing),
        child_(std::move(first)) {}

  void receive(const address& from, message& content) override;
  void remember(const address& from, const message& content);
  void restart();

  factory make_;
  message_filter is_standing_;
  std::unique_ptr<actor> child_;
  std::map<node_id, node_info> links_;
  std::vector<envelope> standing_;
  std::uint32_t restarts_ = 0;
  std::deque<instant> recent_restarts_;
};

}  // namespace meander
