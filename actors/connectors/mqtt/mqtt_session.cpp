#include "actors/connectors/mqtt/mqtt_session.hpp"

#include <fmt/core.h>

#include <random>
#include <utility>

#include <meander/error.hpp>

namespace meander::endpoints {
namespace {

constexpr std::uint8_t session_format = 1;

}  // namespace

mqtt_session::mqtt_session(const mqtt_settings& settings, const mqtt_filters& filters,
                           const task_context& task)
    : settings_(settings),
      filters_(filters),
      task_(task),
      suffix_(fmt::format("-{:08x}", std::random_device()())),
      possible_(filters.subscriptions) {}

void mqtt_session::save(std::string& out) const {
  detail::put_number(out, session_format);
  detail::put_text(out, suffix_);
  detail::put_text(out, held_at_);
  detail::put_count(out, possible_.size());
  for (const std::string& filter : possible_) {
    detail::put_text(out, filter);
    detail::put_number(out, confirmed_.contains(filter));
  }
}

void mqtt_session::restore(detail::byte_reader& in, bool had_messages) {
  if (in.left() == 0) {
    suffix_.clear();
    possible_.insert(filters_.written.begin(), filters_.written.end());
    if (had_messages) held_at_ = address();
    if (had_messages && !task_.edited) confirmed_.insert(filters_.written.begin(), filters_.written.end());
    return;
  }
  if (in.number<std::uint8_t>() != session_format)
    throw fatal_error("its saved position has a form that this release cannot read");
  suffix_ = in.text();
  held_at_ = in.text();
  for (std::size_t left = in.count(); left > 0; --left) {
    const std::string filter(in.text());
    possible_.insert(filter);
    if (in.flag()) confirmed_.insert(filter);
  }
  in.expect_end();
}

mqtt_settings mqtt_session::settings() const {
  mqtt_settings named = settings_;
  if (named.client_id.empty()) named.client_id = "meander-" + task_.job + "-" + task_.component + suffix_;
  return named;
}

std::string mqtt_session::address() const {
  return settings_.broker.describe() + " " + settings().client_id;
}

void mqtt_session::begin(mqtt_connection& broker) {
  // The last connection broke over some request. A filter that the broker cannot bear may be why, and asking
  // to end a subscription to it would break this one too.
  if (confirming_) {
    std::erase_if(possible_, [this](const std::string& filter) {
      return !filters_.subscriptions.contains(filter) && !confirmed_.contains(filter);
    });
  }
  const bool is_known = held_at_ == address();
  lost_ = lost_ || (is_known && !broker.found_session());
  if (!is_known || !broker.found_session()) confirmed_.clear();
  presumed_.clear();
  repeats_retained_ = false;
  for (const std::string& filter : filters_.subscriptions) {
    // Version 3.1.1 answers every subscription with the retained messages, even one that it has already.
    if (!settings_.version_5 && confirmed_.contains(filter))
      presumed_.insert(filter);
    else
      broker.subscribe(filter);
  }
  // These come last, so that no message falls between an old subscription and a new one.
  for (const std::string& filter : possible_) {
    if (!filters_.subscriptions.contains(filter)) broker.unsubscribe(filter);
  }
  confirming_ = true;
}

bool mqtt_session::confirm() {
  if (!std::exchange(confirming_, false)) return false;
  const bool is_news =
      held_at_ != address() || confirmed_ != filters_.subscriptions || possible_ != confirmed_;
  held_at_ = address();
  confirmed_ = possible_ = filters_.subscriptions;
  return is_news;
}

/// A session may lack what it once confirmed, as when the broker went back to an older save. Now that nothing
/// waits in it, any retained message can only be an answer to these requests.
void mqtt_session::rest(mqtt_connection& broker) {
  for (const std::string& filter : std::exchange(presumed_, {})) {
    broker.subscribe(filter);
    repeats_retained_ = true;
  }
}

bool mqtt_session::take_loss() {
  return !confirming_ && std::exchange(lost_, false);
}

}  // namespace meander::endpoints
