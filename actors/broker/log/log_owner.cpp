#include "actors/broker/log/log_owner.hpp"

#include <algorithm>

namespace meander::overlay {
namespace {

constexpr std::size_t least_read_bytes = std::size_t{16} << 10;
constexpr std::size_t most_read_bytes = std::size_t{1} << 20;
/// What is not yet durable stays in memory, for as long as a holder cannot sync.
constexpr std::size_t max_waiting_bytes = std::size_t{64} << 20;
/// Of the latest batches, for readers and holders that are a little behind.
constexpr std::size_t kept_bytes = std::size_t{16} << 20;
constexpr duration durable_saving_delay = std::chrono::milliseconds(500);

}  // namespace

log_owner::log_owner(broker_context& context, store_client& store, disk_queue& disk, log_id log,
                     log_copy& copy, log_listener& listener, holder_set::divergence_handler diverged)
    : context_(context),
      store_(store),
      disk_(disk),
      log_(log),
      term_(copy.term()),
      copy_(copy),
      listener_(listener),
      recent_(copy.end()),
      copies_(
          context, disk, log, copy, recent_, [this] { advance(); }, std::move(diverged)),
      publishers_(copy.publishers()),
      inherited_(copy.end()) {
  await_own_sync();
}

void log_owner::receive(node_id from, append_request& request) {
  if (waiting_bytes_ >= max_waiting_bytes) return static_cast<void>(turned_away_.insert(from));
  const std::uint64_t seen = sequence_of(request.publisher);
  auto events = std::make_shared<const event_batch>(std::move(request.lines), copy_.end());
  if (seen < request.previous || events->size() == 0 || events->size() > UINT64_MAX - copy_.end()) return;

  const std::uint64_t last = request.first + (events->size() - 1);
  const std::uint64_t repeats = seen < request.first ? 0 : std::min(seen, last) - request.first + 1;
  std::size_t bytes = sizeof(receipt);
  if (repeats < events->size()) {
    if (repeats > 0) {
      const char* fresh = events->line(repeats).data();
      events = std::make_shared<const event_batch>(events->lines().substr(fresh - events->lines().data()),
                                                   copy_.end());
    }
    bytes += sizeof(logged_batch) + sizeof(event_batch) + events->lines().size();
    append(request.publisher, last, std::move(events));
  }
  // A repeat too is acknowledged only once what it repeats is durable.
  receipts_.push_back({copy_.end(), from, {request.channel, last, repeats}, bytes});
  waiting_bytes_ += bytes;
  answer_waiting();
}

void log_owner::receive(node_id from, const tail_request& request) {
  if (tail() < request.least) {
    tail_requests_[from] = request;
  } else {
    context_.send(from, log_tail{log_, term_, tail(), request.token});
  }
}

void log_owner::receive(node_id from, const home_query& query) {
  context_.send(from, home_answer{log_, query.channel, sequence_of(query.publisher)});
}

void log_owner::receive(node_id from, const read_request& request,
                        const std::function<void(std::uint64_t)>& served) {
  const event_number after = std::max(request.after, copy_.start());
  const auto read_bytes = std::clamp<std::size_t>(request.budget_bytes, least_read_bytes, most_read_bytes);
  if (after >= tail() || recent_.remembers(after)) {
    return answer_read(from, request, recent_.recall(after, tail(), read_bytes), served);
  }
  copies_.read(after, tail(), read_bytes,
               [this, from, request, served](result<std::vector<logged_batch>>& entries) {
                 if (entries) return answer_read(from, request, std::move(*entries), served);
                 context_.timers.after(retry_pause,
                                       life_.guard([this, from] { context_.send(from, ask_again{log_}); }));
               });
}

std::uint64_t log_owner::sequence_of(const std::string& publisher) const {
  const auto known = publishers_.find(publisher);
  return known == publishers_.end() ? 0 : known->second.sequence;
}

void log_owner::append(const std::string& publisher, std::uint64_t sequence, event_batch_ptr events) {
  logged_batch entry{{.after = copy_.end(),
                      .upto = copy_.end() + events->size(),
                      .term = term_,
                      .wall_ms = context_.world.time().wall_ms(),
                      .bytes = static_cast<std::uint32_t>(events->lines().size()),
                      .publisher = publisher,
                      .sequence = sequence},
                     std::move(events)};
  const bool is_put = copy_.put(entry, disk_.staged());
  invariant(is_put, "a batch can be put at the end of a log");
  for (const std::string& silent : note_publisher(publishers_, entry.head)) forget_home(silent);
  recent_.remember(std::move(entry));
  await_own_sync();
  copies_.send_news();
  context_.world.reach(failpoint::broker_appended);
}

void log_owner::await_own_sync() {
  disk_.when_synced(life_.guard([this, upto = copy_.end()] {
    if (!std::exchange(synced_, upto)) context_.review.soon();
    advance();
  }));
}

void log_owner::advance() {
  if (!synced_) return;
  const event_number before = tail();
  copy_.note_durable(std::min(*synced_, copies_.copied_by_all()));
  if (tail() < inherited_ || (is_serving_ && tail() == before)) return;
  if (!std::exchange(is_serving_, true)) {
    listener_.opened(log_, term_, tail());
  } else {
    context_.world.reach(failpoint::broker_durable);
    // Publishers first, so that they send more while these are matched.
    answer_waiting();
    for (const logged_batch& entry : recent_.recall(before, tail())) listener_.released(log_, term_, entry);
  }
  if (tail() > before) save_durable_soon();
  trim();
}

/// A copy that returns to a log which went on without it loses its last batches, unless it knows that they
/// were acknowledged. No later batch may come to tell it.
void log_owner::save_durable_soon() {
  if (std::exchange(awaits_saving_, true)) return;
  context_.timers.after(durable_saving_delay, life_.guard([this] {
    awaits_saving_ = false;
    copy_.save_durable(disk_.staged());
    copies_.send_durable();
  }));
}

void log_owner::answer_waiting() {
  for (; !receipts_.empty() && receipts_.front().upto <= tail(); receipts_.pop_front()) {
    context_.send(receipts_.front().to, receipts_.front().done);
    waiting_bytes_ -= receipts_.front().bytes;
  }
  if (waiting_bytes_ <= max_waiting_bytes / 2) {
    for (const node_id sender : std::exchange(turned_away_, {})) context_.send(sender, ask_again{log_});
  }
  std::erase_if(tail_requests_, [&](const auto& each) {
    const bool is_due = tail() >= each.second.least;
    if (is_due) context_.send(each.first, log_tail{log_, term_, tail(), each.second.token});
    return is_due;
  });
}

void log_owner::trim() {
  const std::int64_t wall_ms = context_.world.time().wall_ms();
  if (auto base = copy_.next_base(context_.settings, wall_ms, tail())) {
    copy_.rebase(std::move(*base), disk_.staged());
    copies_.send_news();
  }
  recent_.forget(copy_.start());
  recent_.forget(tail(), kept_bytes);
  const auto expiry = copy_.expiry_ms(context_.settings);
  if (!expiry || std::exchange(awaits_expiry_, true)) return;
  // The clock may be set meanwhile, and an expired batch may not be durable yet.
  const duration wait = std::clamp<duration>(std::chrono::milliseconds(*expiry - wall_ms), retry_pause,
                                             std::chrono::minutes(10));
  context_.timers.after(wait, life_.guard([this] {
    awaits_expiry_ = false;
    trim();
  }));
}

void log_owner::answer_read(node_id from, const read_request& request, std::vector<logged_batch> entries,
                            const std::function<void(std::uint64_t)>& served) {
  context_.world.reach(failpoint::broker_log_read);
  const event_number start = entries.empty() ? copy_.start() : entries.front().head.after;
  served(entries.empty() ? 0 : entries.back().head.upto - start);
  context_.send(from, read_result{log_, request.id, start, tail(), std::move(entries)});
}

/// If this fails, a key is left that does no harm.
void log_owner::forget_home(const std::string& publisher) {
  if (publisher.starts_with(unnamed_mark)) return;
  const std::string key = keys::publishers + publisher;
  store_.call(reading(key), [&store = store_, key, log = log_](const store_answer& answer) {
    const auto home = record_in<log_id>(answer);
    if (home && *home == log) store.call(writing(key, revision_in(answer), std::nullopt), [](auto&) {});
  });
}

}  // namespace meander::overlay
