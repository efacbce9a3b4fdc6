#include "actors/broker/protocol/durables.hpp"

namespace meander::overlay {
namespace {

/// Acknowledgements that come in a stream share a write.
constexpr duration save_spacing = std::chrono::milliseconds(50);

}  // namespace

void durables::open(subscription_request request) {
  const subscribers::id id = request.id;
  if (request.durable.empty()) {
    readers_.add(id, request.wanted, std::move(request.from),
                 std::bind_front(&subscriber_end::notify, request.end),
                 std::bind_front(&subscriber_end::fail, request.end));
    return readers_.grant(id, request.credit);
  }
  sessions_.emplace(id,
                    session{.request = std::move(request), .holder = context_.new_id(), .is_calling = true});
  read(id);
}

void durables::acknowledge(subscribers::id id, event_cursor cursor, std::uint64_t serial) {
  const auto found = sessions_.find(id);
  if (found == sessions_.end()) return;
  found->second.unsaved = std::move(cursor);
  found->second.serial = serial;
  if (!found->second.is_calling) save(id);
}

void durables::close(subscribers::id id) {
  readers_.remove(id);
  const auto found = sessions_.find(id);
  if (found == sessions_.end()) return;
  found->second.is_closed = true;
  if (!found->second.is_calling) save(id);
}

void durables::forget(const std::string& name, std::function<void(result<>)> done) {
  store_.call(
      reading(keys::durables + name), [this, name, done = std::move(done)](const store_answer& stored) {
        if (stored.failed) return done(*stored.failed);
        if (stored.found.empty()) {
          return done(failure{failure::kind::missing, "there is no durable subscription '" + name + "'"});
        }
        store_.call(writing(keys::durables + name, revision_in(stored), std::nullopt),
                    [this, name, done](const store_answer& erased) {
                      if (failed_as(erased, failure::kind::conflict)) return forget(name, done);
                      done(erased.failed ? result<>(*erased.failed) : result<>());
                    });
      });
}

void durables::read(subscribers::id id) {
  store_.call(reading(keys::durables + sessions_.at(id).request.durable),
              [this, id](const store_answer& answer) {
                session& state = sessions_.at(id);
                if (state.is_closed && !state.holds_name) return static_cast<void>(sessions_.erase(id));
                auto stored = record_in<durable_record>(answer);
                if (stored.failed_as(failure::kind::unavailable))
                  return context_.plans.after(retry_pause, [this, id] { read(id); });
                if (!stored) return fail(id, stored.error());
                state.modified = revision_in(answer);
                if (!state.holds_name) return take_name(id, std::move(*stored));
                if (stored->holder == state.holder) return save(id);
                fail_as_displaced(id);
              });
}

void durables::take_name(subscribers::id id, durable_record stored) {
  const session& state = sessions_.at(id);
  if (state.request.resumes && stored.client != state.request.client) return fail_as_displaced(id);
  stored.holder = state.holder;
  stored.client = state.request.client;
  store_call request = writing(keys::durables + state.request.durable, state.modified, encode(stored));
  store_.call(std::move(request), [this, id, cursor = stored.cursor](const store_answer& answer) {
    if (answer.failed) return context_.plans.after(save_spacing, [this, id] { read(id); });
    session& taken = sessions_.at(id);
    taken.modified = answer.number;
    taken.holds_name = true;
    if (!taken.is_closed) begin(id, cursor);
    save(id);
  });
}

void durables::begin(subscribers::id id, const std::optional<event_cursor>& stored) {
  const subscription_request& request = sessions_.at(id).request;
  readers_.add(
      id, request.wanted, request.from ? request.from : stored,
      [this, id, end = request.end, is_new = !stored](subscriber_notice news, std::size_t weight) {
        auto* first = std::get_if<notice::subscribed>(&news);
        if (first == nullptr || !is_new) return end->notify(std::move(news), weight);
        sessions_.at(id).withheld = *first;
        acknowledge(id, std::move(first->start), 0);
      },
      std::bind_front(&subscriber_end::fail, request.end));
  if (stored) readers_.grant(id, request.credit);
}

void durables::save(subscribers::id id) {
  session& state = sessions_.at(id);
  state.is_calling = state.unsaved.has_value();
  if (!state.unsaved) {
    if (state.is_closed) sessions_.erase(id);
    return;
  }
  store_call request = writing(keys::durables + state.request.durable, state.modified,
                               encode(durable_record{state.holder, state.unsaved, state.request.client}));
  store_.call(std::move(request), [this, id, serial = state.serial](const store_answer& answer) {
    if (answer.failed) return context_.plans.after(save_spacing, [this, id] { read(id); });
    context_.world.reach(failpoint::broker_cursor_saved);
    session& saver = sessions_.at(id);
    saver.modified = answer.number;
    if (saver.serial == serial) saver.unsaved.reset();
    if (saver.withheld) {
      saver.request.end->notify(*std::exchange(saver.withheld, std::nullopt), 0);
      readers_.grant(id, saver.request.credit);
    }
    saver.request.end->saved(serial);
    context_.plans.after(save_spacing, [this, id] { save(id); });
  });
}

void durables::fail_as_displaced(subscribers::id id) {
  const std::string& name = sessions_.at(id).request.durable;
  fail(id, {failure::kind::conflict, "the durable subscription '" + name + "' was taken over or forgotten"});
}

void durables::fail(subscribers::id id, failure cause) {
  readers_.remove(id);
  sessions_.extract(id).mapped().request.end->fail(std::move(cause));
}

}  // namespace meander::overlay
