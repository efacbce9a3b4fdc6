#pragma once

#include <map>
#include <set>
#include <string>

#include "actors/broker/overlay/broker_context.hpp"

namespace meander::overlay {

/// Asks every log whether it has a publisher of which the store knows nothing. The store may have gone back
/// in time, and a second home would take the publisher's repeats for new events.
class home_search {
 public:
  home_search(broker_context& context, std::uint64_t channel, std::string publisher)
      : context_(context),
        channel_(channel),
        publisher_(std::move(publisher)),
        begun_(context.timers.now()) {}

  /// Asks the owners that have not been asked. Returns true when there is nothing more to wait for.
  bool review();
  void ask_again(log_id log) { asked_.erase(log); }
  void link_up() { asked_.clear(); }
  void receive(const home_answer& answer);

  /// 0 if no log has the publisher.
  log_id found() const { return best_.log; }

 private:
  broker_context& context_;
  std::uint64_t channel_;
  std::string publisher_;
  instant begun_;
  /// The term in which each log was asked.
  std::map<log_id, std::uint64_t> asked_;
  std::set<log_id> answered_;
  home_answer best_;
};

}  // namespace meander::overlay
