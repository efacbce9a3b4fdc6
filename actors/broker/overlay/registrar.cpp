#include "actors/broker/overlay/registrar.hpp"

#include <algorithm>

namespace meander::overlay {
namespace {

using namespace std::chrono_literals;

/// How long an operation is left to its claimant.
constexpr duration helping_patience = 1s;
/// A neighbour that is linked may only be slow, or the store may have restarted, which ends all leases.
constexpr duration lapse_patience = 3 * broker_lease_lifetime;
/// Nodes that start together name neighbours that have yet to join.
constexpr duration neighbor_patience = 5s;

std::string epoch_key(std::uint64_t epoch) {
  const std::string digits = std::to_string(epoch);
  return keys::epochs + std::string(20 - digits.size(), '0') + digits;
}

}  // namespace

registrar::registrar(broker_context& context, store_client& store, membership_wish wish)
    : context_(context),
      store_(store),
      lease_(context, store),
      look_again_(context.timers, [this] { review(); }),
      wish_(std::move(wish)),
      wished_at_(context.timers.now()) {}

void registrar::start() {
  is_started_ = true;
  for (const auto& [prefix, flag] :
       {std::pair(keys::head, &head_is_stale_), {keys::alive, &leases_are_stale_}}) {
    store_.watch(prefix, [this, is_stale = flag] {
      *is_stale = true;
      look_again_.soon();
    });
  }
}

void registrar::review() {
  if (!is_started_) return;
  const bool is_in = context_.own_index().has_value();
  const bool awaits_change = !head_.operations.empty() || (context_.knows_map && !is_content());
  store_.charge_to(head_.epoch + (awaits_change ? 1 : 0));
  if (context_.knows_map) lease_.want(joins() || is_in);
  if (is_calling_) return;
  // The map comes first, or a head that keeps changing would keep it from being read.
  if (context_.map.epoch() < head_.epoch && mapless_epoch_ != head_.epoch) return read_map();
  if (head_is_stale_ || highest_epoch() > std::max(head_.epoch, least_epoch_)) return read_head();
  if (is_store_behind()) return restore_store();
  if (auto change = own_operation()) return claim(std::move(*change));
  if (should_complete())
    return written_ && written_->epoch() == head_.epoch + 1 ? advance() : write_matrices();
  if (!is_in) return;
  if (leases_are_stale_) return read_leases();
  if (auto change = removal_of_dead_neighbor()) claim(std::move(*change));
}

void registrar::change_wish(membership_wish wish, bool stays_if_last) {
  stays_if_last_ = stays_if_last;
  if (!wish.neighbors.empty()) ++edition_;
  wish_ = std::move(wish);
  wished_at_ = context_.timers.now();
  context_.review.soon();
}

void registrar::note_disk(bool is_sick) {
  const bool was_aside = stands_aside_;
  stands_aside_ = is_sick && (was_aside || context_.map.size() > context_.settings.replicas);
  if (was_aside && !stands_aside_) wished_at_ = context_.timers.now();
}

bool registrar::is_content() const {
  if (!context_.knows_map || is_listed(context_.self.id)) return false;
  const auto index = context_.map.find(context_.self.id);
  return joins() ? index && context_.map.brokers()[*index] == wished_info() : !index;
}

bool registrar::is_last() const {
  std::set<node_id> staying;
  for (const broker_info& each : context_.map.brokers()) staying.insert(each.id);
  for (const operation& each : head_.operations) {
    if (each.what == operation::kind::remove) staying.erase(each.broker.id);
    if (each.what == operation::kind::insert) staying.insert(each.broker.id);
  }
  return staying == std::set{context_.self.id};
}

bool registrar::has_seen(const overlay_head& head) const {
  return context_.map.epoch() == head_.epoch && head_.epoch >= head.epoch &&
         head_.epoch + head_.operations.size() >= head.epoch + head.operations.size();
}

bool registrar::is_expected(const std::string& name) const {
  return context_.map.find(name) ||
         std::any_of(head_.operations.begin(), head_.operations.end(), [&](const operation& each) {
           return each.what == operation::kind::insert && each.broker.name == name;
         });
}

void registrar::call(store_call request, store_client::continuation then) {
  is_calling_ = true;
  store_.call_for_change(std::move(request), [this, then = std::move(then)](store_answer& answer) {
    is_calling_ = false;
    then(answer);
    review();
  });
}

void registrar::read_head() {
  head_is_stale_ = false;
  least_epoch_ = highest_epoch();
  call(reading(keys::head), [this](const store_answer& answer) {
    auto head = record_in<overlay_head>(answer);
    if (head) return take_head(std::move(*head), revision_in(answer));
    head_is_stale_ = true;
  });
}

void registrar::read_map() {
  call(reading(epoch_key(head_.epoch)), [this](const store_answer& answer) {
    auto map = record_in<overlay_map>(answer);
    if (map && map->epoch() == head_.epoch && map->is_whole()) return adopt(std::move(*map));
    if (answer.failed) return;
    // It was erased, since the epoch has moved on. If the head says otherwise, the store has lost it.
    mapless_epoch_ = head_.epoch;
    head_is_stale_ = true;
  });
}

void registrar::read_leases() {
  leases_are_stale_ = false;
  call(listing(keys::alive), [this, held = lease_.held()](const store_answer& answer) {
    if (answer.failed) leases_are_stale_ = true;
    alive_.clear();
    for (const stored_value& each : answer.found) {
      if (const auto boot = decode<std::uint64_t>(each.value)) alive_.insert(*boot);
    }
    if (!answer.failed && held != 0 && held == lease_.held() && !alive_.contains(context_.self.boot))
      lease_.start_over();
  });
}

void registrar::claim(operation change) {
  overlay_head next = head_;
  claimed_ = change.epoch = head_.epoch + head_.operations.size() + 1;
  next.operations.push_back(std::move(change));
  call(writing(keys::head, head_revision_, encode(next)), [this, next](const store_answer& answer) {
    if (answer.failed) return read_head();
    context_.world.reach(failpoint::broker_claimed);
    take_head(next, answer.number);
  });
}

void registrar::write_matrices() {
  overlay_map next = context_.map.after(head_.operations.front());
  store_call request = writing(epoch_key(next.epoch()), 0, encode(next));
  call(std::move(request), [this, next = std::move(next)](const store_answer& answer) {
    if (!answer.failed) context_.world.reach(failpoint::broker_matrices_written);
    // Whoever was first wrote the same. If not, the head's checksum will show it.
    if (!answer.failed || failed_as(answer, failure::kind::conflict)) written_ = next;
  });
}

void registrar::advance() {
  write_head(
      {written_->epoch(), {head_.operations.begin() + 1, head_.operations.end()}, written_->checksum()});
}

/// The pending operations are dropped, and their claimants make them anew.
void registrar::restore_store() {
  overlay_map next =
      context_.map.carried_to(std::max(least_epoch_, head_.epoch + head_.operations.size()) + 1);
  store_call request = writing(epoch_key(next.epoch()), 0, encode(next));
  call(std::move(request), [this, next = std::move(next)](const store_answer& answer) {
    if (answer.failed && !failed_as(answer, failure::kind::conflict)) return;
    written_ = next;
    write_head({.epoch = next.epoch(), .map_checksum = next.checksum()});
  });
}

void registrar::write_head(const overlay_head& next) {
  call(writing(keys::head, head_revision_, encode(next)), [this, next](const store_answer& answer) {
    if (answer.failed) return read_head();
    context_.world.reach(failpoint::broker_advanced);
    take_head(next, answer.number);
    erase_old_matrices();
  });
}

/// All of them, since a crash or a late helper may have left one behind.
void registrar::erase_old_matrices() {
  store_.call_for_change(
      listing(keys::epochs), [this, kept = epoch_key(head_.epoch)](const store_answer& answer) {
        for (const stored_value& each : answer.found) {
          if (each.key < kept)
            store_.call_for_change(writing(each.key, each.modified, std::nullopt), [](auto&) {});
        }
      });
}

void registrar::take_head(overlay_head head, revision modified) {
  if (head.epoch != head_.epoch || head_.operations.empty()) first_since_ = context_.timers.now();
  head_ = std::move(head);
  head_revision_ = modified;
  if (head_.epoch == 0) context_.knows_map = true;
  if (written_ && written_->epoch() != head_.epoch + 1) {
    overlay_map map = *std::exchange(written_, std::nullopt);
    if (map.epoch() > context_.map.epoch() && map.checksum() == head_.map_checksum) adopt(std::move(map));
  }
  context_.review.soon();
}

void registrar::adopt(overlay_map map) {
  context_.map = std::move(map);
  context_.knows_map = true;
  map_checksum_ = context_.map.checksum();
  store_.describe_change(context_.map);
  // A newcomer had its lease before its claim, but perhaps not yet when we last looked.
  for (const broker_info& each : context_.map.brokers()) {
    if (!alive_.contains(each.boot)) leases_are_stale_ = true;
  }
  context_.review.soon();
}

std::optional<operation> registrar::own_operation() {
  if (is_content() || is_listed(context_.self.id)) return std::nullopt;
  const auto index = context_.map.find(context_.self.id);
  if (!joins() && (stays_if_last_ || wish_.joins) && is_last()) return std::nullopt;
  if (!joins()) return operation{.what = operation::kind::remove, .broker = context_.map.brokers()[*index]};
  if (lease_.held() == 0) return std::nullopt;
  // A broker that has only restarted keeps its links.
  if (index && edition_ == 0) return operation{.broker = wished_info()};
  if (!index && context_.map.size() >= max_brokers) return std::nullopt;
  const bool all_expected = std::all_of(wish_.neighbors.begin(), wish_.neighbors.end(),
                                        [&](const std::string& name) { return is_expected(name); });
  if (!all_expected && !has_passed(wished_at_ + neighbor_patience)) return std::nullopt;
  return operation{.broker = wished_info(), .neighbors = wish_.neighbors};
}

std::optional<operation> registrar::removal_of_dead_neighbor() {
  std::erase_if(lapsed_, [&](const auto& each) { return alive_.contains(each.first); });
  std::map<std::uint64_t, instant> lapsed;
  std::optional<operation> removal;
  for (const broker_index index : context_.map.neighbors(*context_.own_index())) {
    const broker_info& neighbor = context_.map.brokers()[index];
    if (alive_.contains(neighbor.boot)) continue;
    const instant since = lapsed_.try_emplace(neighbor.boot, context_.timers.now()).first->second;
    lapsed.emplace(neighbor.boot, since);
    const bool is_dead = context_.reaches(neighbor.id)
                             ? has_passed(since + lapse_patience)
                             : has_passed(context_.out_of_reach_since(neighbor.id) + helping_patience);
    if (is_dead && !is_listed(neighbor.id)) removal = {.what = operation::kind::remove, .broker = neighbor};
  }
  lapsed_ = std::move(lapsed);
  return removal;
}

bool registrar::should_complete() {
  if (head_.operations.empty()) return false;
  if (claimed_ > head_.epoch || is_listed(context_.self.id)) return true;
  return has_passed(first_since_ + helping_patience);
}

/// Requires that the head has just been read, and that the store has been asked for its map.
bool registrar::is_store_behind() const {
  if (head_.epoch < least_epoch_ || head_.epoch != context_.map.epoch()) return true;
  return head_.map_checksum != 0 && head_.map_checksum != map_checksum_;
}

std::uint64_t registrar::highest_epoch() const {
  std::uint64_t highest = context_.map.epoch();
  for (const auto& [log, record] : context_.logs) highest = std::max(highest, record.epoch);
  return highest;
}

bool registrar::is_listed(node_id broker) const {
  return std::any_of(head_.operations.begin(), head_.operations.end(),
                     [&](const operation& each) { return each.broker.id == broker; });
}

bool registrar::has_passed(instant deadline) {
  const instant now = context_.timers.now();
  if (now < deadline) look_again_.within(deadline - now);
  return now >= deadline;
}

broker_info registrar::wished_info() const {
  broker_info info = context_.self;
  info.edition = edition_;
  return info;
}

}  // namespace meander::overlay
