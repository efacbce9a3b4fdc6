#include "actors/broker/routing/feed.hpp"

#include <algorithm>

namespace meander::overlay {
namespace {

constexpr std::size_t max_held_bytes = std::size_t{8} << 20;

std::size_t weight_held(const event_batch_ptr& events) {
  return sizeof(event_batch) + (events ? events->lines().size() : 0);
}

}  // namespace

bool feed::admit(event_number cursor, std::uint64_t token) {
  // The tree was not asked for this subscriber's events before the tail that confirmed it.
  const bool stays_trusted = is_trusted() && token <= confirmed_.token;
  if (cursor < position_ || (stays_trusted && cursor < confirmed_.tail)) return false;
  ++level_;
  distrust(token);
  return true;
}

bool feed::learn_owner(node_id owner, std::uint64_t term) {
  if (term < term_ || (term == term_ && owner == owner_)) return false;
  owner_ = owner;
  term_ = term;
  return true;
}

void feed::ask_again() {
  read_ = 0;
  awaited_ = 0;
  if (asked_token_ > heard_token_) context_.send(owner_, tail_request{log_, asked_token_});
  advance();
}

void feed::ask_for_tail(std::uint64_t token) {
  if (token <= std::max(heard_token_, asked_token_)) return;
  asked_token_ = token;
  context_.send(owner_, tail_request{log_, token});
}

void feed::distrust(std::uint64_t token) {
  needed_token_ = std::max(needed_token_, token);
  advance();
}

void feed::receive(const event_range& range, parsed_batch& content) {
  tail_ = std::max(tail_, range.upto);
  if (level_ > 0 && held_.empty() && counts(range)) {
    consume(range.upto, content);
  } else if (level_ > 0) {
    held_.push_back({range, content.batch()});
    held_bytes_ += weight_held(content.batch());
    while (held_bytes_ > max_held_bytes && held_.size() > 1) drop_first_held();
  }
  advance();
}

void feed::receive(const log_tail& news) {
  tail_ = std::max(tail_, news.tail);
  if (context_.is_own_id(news.token)) {
    if (news.token > heard_token_) heard_term_ = news.term;
    heard_token_ = std::max(heard_token_, news.token);
    if (news.epoch != 0 && news.epoch == context_.map.epoch() && news.term == term_) {
      if (!is_trusted()) trusted_after_ = news.tail;
      confirmed_ = {news.epoch, news.term, news.token, news.tail};
    }
  }
  advance();
}

bool feed::receive(const read_result& result) {
  if (read_ == 0 || result.id != read_) return false;
  tail_ = std::max(tail_, result.tail);
  if (position_ >= tail_ || !is_from_replaced_owner(result, position_)) read_ = 0;
  if (result.start > position_) reader_.miss(log_, std::exchange(position_, result.start), result.start);
  for (const logged_batch& entry : result.entries) {
    if (entry.is_gap() && entry.head.upto > position_)
      reader_.miss(log_, std::exchange(position_, entry.head.upto), entry.head.upto);
    parsed_batch content(entry.events);
    consume(entry.head.upto, content);
  }
  advance();
  return true;
}

void feed::note_tail(event_number tail) {
  tail_ = std::max(tail_, tail);
  advance();
}

void feed::advance() {
  while (!held_.empty()) {
    const held_range& first = held_.front();
    if (level_ > 0 && first.range.upto > position_) {
      if (!counts(first.range)) break;
      parsed_batch content(first.events);
      consume(first.range.upto, content);
    }
    drop_first_held();
  }
  if (level_ == 0) position_ = tail_;
  if (level_ == 0 || read_ != 0) return;
  const bool lacks_events = is_trusted() ? position_ < trusted_after_ || !held_.empty() : position_ < tail_;
  if (lacks_events) {
    read_ = context_.new_id();
    context_.send(owner_, read_request{log_, read_, position_});
  } else if (!is_trusted() && awaited_ != position_ + 1) {
    awaited_ = position_ + 1;
    context_.send(owner_, tail_request{log_, 0, awaited_});
  }
}

bool feed::is_trusted() const {
  return confirmed_.epoch != 0 && confirmed_.epoch == context_.map.epoch() && confirmed_.term == term_ &&
         confirmed_.token >= needed_token_;
}

bool feed::counts(const event_range& range) const {
  return is_trusted() && range.epoch == confirmed_.epoch && range.term == confirmed_.term &&
         position_ >= std::max(trusted_after_, range.after);
}

void feed::consume(event_number upto, parsed_batch& content) {
  if (upto > position_) reader_.take(log_, std::exchange(position_, upto), upto, content);
}

void feed::drop_first_held() {
  held_bytes_ -= weight_held(held_.front().events);
  held_.pop_front();
}

}  // namespace meander::overlay
