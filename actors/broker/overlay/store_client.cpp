#include "actors/broker/overlay/store_client.hpp"

namespace meander::overlay {

void store_client::call(store_call request, continuation then) {
  request.id = context_.new_id();
  waiting_.emplace(request.id, std::move(then));
  context_.world.send(context_.self.id, std::move(request));
}

void store_client::call_for_change(store_call request, continuation then) {
  const std::size_t sent = request.key.size() + (request.value ? request.value->size() : 0);
  call(std::move(request), [this, sent, then = std::move(then)](store_answer& answer) {
    if (answer.failed && !failed_as(answer, failure::kind::conflict)) {
      return context_.timers.after(retry_pause, [then, answer]() mutable { then(answer); });
    }
    std::size_t bytes = sent;
    for (const stored_value& each : answer.found) bytes += each.key.size() + each.value.size();
    // First, since the answer may be what tells of the change.
    then(answer);
    change_status& cost = cost_of(charged_epoch_);
    ++cost.store_operations;
    cost.store_bytes += bytes;
  });
}

void store_client::watch(const std::string& prefix, std::function<void()> touched) {
  watches_[prefix] = std::move(touched);
  context_.world.send(context_.self.id, store_call{.what = store_call::kind::watch, .key = prefix});
}

void store_client::receive(store_answer& answer) {
  auto asked = waiting_.extract(answer.id);
  if (!asked) return;
  const bool is_trouble = answer.failed && !failed_as(answer, failure::kind::conflict) &&
                          !failed_as(answer, failure::kind::missing);
  if (!is_trouble && !trouble_.empty()) note_gap();
  trouble_ = is_trouble ? "the store cannot be used: " + answer.failed->message : "";
  asked.mapped()(answer);
}

void store_client::receive(const store_touched& news) {
  if (const auto found = watches_.find(news.prefix); found != watches_.end()) found->second();
}

void store_client::note_gap() {
  ++gaps_;
  context_.review.soon();
  for (const auto& [prefix, touched] : watches_) touched();
}

void store_client::describe_change(const overlay_map& made) {
  change_status& change = cost_of(made.epoch());
  change.is_removal = made.made_by().what == operation::kind::remove;
  change.broker = made.made_by().broker.name;
  change.brokers = made.size();
}

change_status& store_client::cost_of(std::uint64_t epoch) {
  constexpr std::uint64_t remembered = overlay_status::most_changes;
  while (!costs_.empty() && costs_.begin()->first + remembered < epoch) costs_.erase(costs_.begin());
  change_status& cost = costs_[epoch];
  cost.epoch = epoch;
  return cost;
}

}  // namespace meander::overlay
