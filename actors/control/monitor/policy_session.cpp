#include "actors/control/monitor/policy_session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <meander/detail/archives.hpp>

namespace meander {

policy_session::policy_session(const policy_maker& make, policy_memory memory)
    : code_(make()), memory_(std::move(memory)) {
  if (memory_.state.empty()) return;
  try {
    detail::byte_reader bytes(memory_.state);
    detail::archive_reader reader(bytes);
    code_->restore(reader.archive());
  } catch (...) {
    const policy& made = *code_;
    detail::rethrow_as_misfit(typeid(made));
  }
}

proposals policy_session::run_round(const cluster_view& view, std::vector<policy_event> events) {
  std::erase_if(memory_.timers, [&](const auto& timer) {
    if (timer.second <= view.time()) events.push_back({policy_event::kind::timer, timer.first});
    return timer.second <= view.time();
  });
  proposals out;
  for (const policy_event& event : events) code_->notice(event, view, out);
  code_->observe(view, out);

  for (const auto& [name, delay] : out.timers()) {
    memory_.timers.erase(name);
    if (delay) memory_.timers[name] = view.time() + std::min(delay->count(), end_of_time / 2);
  }
  if (memory_.timers.size() > proposals::most_timers)
    throw std::length_error(fmt::format("it has more than {} timers", proposals::most_timers));

  std::string state;
  detail::archive_writer writer(state);
  const std::size_t header_bytes = state.size();
  code_->save(writer.archive());
  if (const std::size_t size = state.size() - header_bytes; size > policy::max_state_bytes) {
    throw std::length_error(
        fmt::format("its state takes {} bytes, and the limit is {}", size, policy::max_state_bytes));
  }
  memory_.state = state.size() > header_bytes ? state : "";
  return out;
}

}  // namespace meander
