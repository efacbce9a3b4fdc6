#include "actors/runtime/restarter.hpp"

#include <fmt/core.h>

namespace meander {

void restarter::receive(const address& from, message& content) {
  if (content.is<msg::stop>()) return child_->handle({from, self(), std::move(content)});
  remember(from, content);
  for (bool has_failed = false;; has_failed = true) {
    try {
      // The message on which it failed is not tried again.
      return has_failed ? restart() : child_->handle({from, self(), std::exchange(content, {})});
    } catch (const std::exception& cause) {
      std::erase_if(recent_restarts_, [&](instant at) { return at + within <= now(); });
      if (recent_restarts_.size() == most_restarts) throw;
      recent_restarts_.push_back(now());
      router().note_failure(self(), fmt::format("{}; it starts again", cause.what()));
    }
  }
}

void restarter::remember(const address& from, const message& content) {
  if (const auto* news = content.get_if<msg::link_up>()) links_[news->peer.id] = news->peer;
  if (const auto* news = content.get_if<msg::link_down>()) links_.erase(news->peer);
  if (!is_standing_(content)) return;
  std::erase_if(standing_, [&](const envelope& each) { return each.content.type() == content.type(); });
  standing_.push_back({from, self(), content});
}

void restarter::restart() {
  child_.reset();
  child_ = make_(++restarts_);
  child_->handle({self(), self(), msg::start{}});
  for (const auto& [id, peer] : links_) {
    child_->handle({self(), self(), msg::link_up{peer}});
    child_->handle({self(), self(), msg::resync{id}});
  }
  for (const envelope& news : standing_) child_->handle(news);
}

}  // namespace meander
