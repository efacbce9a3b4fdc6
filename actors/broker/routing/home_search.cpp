#include "actors/broker/routing/home_search.hpp"

namespace meander::overlay {
namespace {

/// Long enough for a takeover.
constexpr duration home_patience = std::chrono::seconds(5);

}  // namespace

bool home_search::review() {
  bool is_complete = true;
  for (const auto& [log, record] : context_.logs) {
    if (answered_.contains(log)) continue;
    if (context_.is_stranded(log) &&
        (context_.reaches(record.owner) ||
         context_.has_passed(context_.out_of_reach_since(record.owner) + restart_patience))) {
      continue;
    }
    is_complete = false;
    if (std::exchange(asked_[log], record.term) != record.term)
      context_.send(record.owner, home_query{log, channel_, publisher_});
  }
  return is_complete || context_.has_passed(begun_ + home_patience);
}

void home_search::receive(const home_answer& answer) {
  if (!asked_.contains(answer.log)) return;
  answered_.insert(answer.log);
  if (answer.sequence > best_.sequence) best_ = answer;
  context_.review.soon();
}

}  // namespace meander::overlay
