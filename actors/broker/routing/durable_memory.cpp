#include "actors/broker/routing/durable_memory.hpp"

namespace meander::overlay {
namespace {

/// A cursor that is older by this much only repeats events, while each write delays those of the logs.
constexpr duration flush_spacing = std::chrono::seconds(1);

}  // namespace

durable_memory::durable_memory(broker_context& context, store_client& store, disk_queue& disk,
                               durable_records stored)
    : context_(context),
      store_(store),
      disk_(disk),
      flush_(context.timers, [this] { flush(); }),
      records_(std::move(stored)) {}

void durable_memory::start() {
  store_.watch(keys::forgotten, [this] { drop_forgotten(); });
  drop_forgotten();
}

void durable_memory::review() {
  if (!context_.is_informed()) return;
  for (auto at = recalling_.begin(); at != recalling_.end();) {
    const auto each = at++;
    each->second.asking.review();
    if (!each->second.asking.has_heard_everyone()) continue;
    const auto done = recalling_.extract(each);
    done.mapped().then(done.mapped().latest);
  }
}

void durable_memory::link_changed(node_id peer) {
  for (auto& [id, each] : recalling_) each.asking.repeat(peer);
}

void durable_memory::remember(const std::string& name, const durable_record& record) {
  keep(name, record);
  // The next broker by id, so that they share the work.
  const node_id self = context_.self.id;
  node_id next = 0;
  for (const broker_info& each : context_.map.brokers()) {
    if (context_.peers.contains(each.id) && (next == 0 || each.id - self < next - self)) next = each.id;
  }
  context_.send(next, durable_note{name, record});
}

void durable_memory::recall(const std::string& name, recalled then) {
  const std::uint64_t id = context_.new_id();
  recalling_.emplace(id, state_report{{context_, durable_query{id, name}}, std::move(then)});
  context_.review.soon();
}

void durable_memory::receive(node_id from, const durable_query& query) {
  durable_answer answer{query.id};
  if (const auto found = records_.find(query.name); found != records_.end()) answer.record = found->second;
  context_.send(from, std::move(answer));
}

void durable_memory::receive(node_id from, const durable_answer& answer) {
  const auto found = recalling_.find(answer.id);
  if (found == recalling_.end() || !found->second.asking.note_answer(from) || !answer.record) return;
  std::optional<durable_record>& latest = found->second.latest;
  if (!latest || answer.record->is_later_than(*latest)) latest = answer.record;
}

void durable_memory::keep(const std::string& name, const durable_record& record) {
  durable_record& kept = records_[name];
  // Without the name's start, a subscriber would begin anew and skip events.
  const bool is_start = !kept.cursor || kept.birth != record.birth;
  if (record.is_later_than(kept)) kept = record;
  unflushed_.insert(name);
  flush_.within(is_start ? duration::zero() : flush_spacing);
}

void durable_memory::drop_forgotten() {
  if (records_.empty()) return;
  store_.call(reading(keys::forgotten), [this](const store_answer& answer) {
    const auto forgotten = record_in<forgotten_durables>(answer);
    if (!forgotten) return;
    std::erase_if(records_, [&](const auto& each) {
      const bool is_forgotten = forgotten->has(each.second);
      if (is_forgotten) unflushed_.insert(each.first);
      return is_forgotten;
    });
    flush_.soon();
  });
}

void durable_memory::flush() {
  for (const std::string& name : std::exchange(unflushed_, {})) {
    std::string key = std::string(key_prefix) + name;
    const auto kept = records_.find(name);
    if (kept == records_.end()) {
      disk_.staged().erase(std::move(key));
    } else {
      disk_.staged().put(std::move(key), encode(kept->second));
    }
  }
}

}  // namespace meander::overlay
