#include "actors/broker/routing/durables.hpp"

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
  memory_.recall(request.durable, [this, id](const std::optional<durable_record>& known) {
    sessions_.at(id).known = known;
    read(id);
  });
  sessions_.emplace(id,
                    session{.request = std::move(request), .holder = context_.new_id(), .is_calling = true});
}

void durables::acknowledge(subscribers::id id, event_cursor cursor, std::uint64_t serial) {
  const auto found = sessions_.find(id);
  if (found == sessions_.end()) return;
  // A cursor beyond a log's end would be taken for a sign that the log has lost events.
  found->second.unsaved = readers_.within_reach(id, std::move(cursor));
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
  const auto found = [this, name, done](const result<lookup>& latest) {
    if (!latest) return done(latest.error());
    if (latest->record) return erase(name, *latest->record, done);
    done(failure{failure::kind::missing, "there is no durable subscription '" + name + "'"});
  };
  // The nodes are not waited for while the store is down.
  store_.call(reading(keys::forgotten),
              [this, name, found, done = std::move(done)](const store_answer& answer) {
                if (answer.failed) return done(*answer.failed);
                memory_.recall(name, [this, name, found](const auto& known) { look_up(name, known, found); });
              });
}

void durables::look_up(const std::string& name, const std::optional<durable_record>& known,
                       std::function<void(result<lookup>)> then) {
  store_.call(reading(keys::durables + name), [this, known,
                                               then = std::move(then)](const store_answer& answer) {
    const auto record = record_in<durable_record>(answer);
    if (!record) return then(record.error());
    const lookup stored{answer.found.empty() ? std::nullopt : std::optional(*record), revision_in(answer)};
    if (!known || !known->is_later_than(*record)) return then(stored);
    store_.call(reading(keys::forgotten), [known, stored, then](const store_answer& listed) {
      const auto forgotten = record_in<forgotten_durables>(listed);
      if (!forgotten) return then(forgotten.error());
      then(forgotten->has(*known) ? stored : lookup{known, stored.modified});
    });
  });
}

/// It is listed as forgotten first, so that nobody takes its absence for the store's loss.
void durables::erase(const std::string& name, const durable_record& record,
                     std::function<void(result<>)> done) {
  const auto again = [this, name, record, done](const store_answer& answer) {
    if (answer.failed && !failed_as(answer, failure::kind::conflict)) return done(*answer.failed);
    erase(name, record, done);
  };
  store_.call(reading(keys::forgotten), [=, this, done = std::move(done)](const store_answer& listed) {
    auto forgotten = record_in<forgotten_durables>(listed);
    if (!forgotten) return done(forgotten.error());
    if (!forgotten->has(record)) {
      std::vector<std::uint64_t>& births = forgotten->births;
      if (births.size() >= forgotten_durables::most) births.erase(births.begin());
      births.push_back(record.birth);
      return store_.call(writing(keys::forgotten, revision_in(listed), encode(*forgotten)), again);
    }
    store_.call(reading(keys::durables + name), [=, this](const store_answer& answer) {
      const auto stored = record_in<durable_record>(answer);
      if (!stored) return done(stored.error());
      if (answer.found.empty()) return done({});
      if (stored->birth != record.birth) return erase(name, *stored, done);
      store_.call(writing(keys::durables + name, revision_in(answer), std::nullopt),
                  [done, again](const store_answer& erased) { erased.failed ? again(erased) : done({}); });
    });
  });
}

void durables::read(subscribers::id id) {
  const session& asker = sessions_.at(id);
  look_up(asker.request.durable, asker.known, [this, id](result<lookup> latest) {
    session& state = sessions_.at(id);
    if (state.is_closed && !state.holds_name) return static_cast<void>(sessions_.erase(id));
    if (latest.failed_as(failure::kind::unavailable))
      return context_.timers.after(retry_pause, [this, id] { read(id); });
    if (!latest) return fail(id, latest.error());
    state.modified = latest->modified;
    if (!state.holds_name) return take_name(id, latest->record.value_or(durable_record{}));
    if (!latest->record || latest->record->holder != state.holder) return fail_as_displaced(id);
    state.known = std::move(latest->record);
    save(id);
  });
}

void durables::take_name(subscribers::id id, durable_record stored) {
  const session& state = sessions_.at(id);
  if (state.request.resumes && stored.client != state.request.client) return fail_as_displaced(id);
  stored.holder = state.holder;
  stored.client = state.request.client;
  if (stored.birth == 0) {
    stored.birth = state.holder;
    stored.born_ms = context_.world.time().wall_ms();
  }
  write(id, std::move(stored), [this, id](session& taken) {
    taken.holds_name = true;
    if (!taken.is_closed) begin(id, taken.known->cursor);
    save(id);
  });
}

void durables::write(subscribers::id id, durable_record record, std::function<void(session&)> then) {
  const session& state = sessions_.at(id);
  ++record.edition;
  store_call request = writing(keys::durables + state.request.durable, state.modified, encode(record));
  store_.call(std::move(request),
              [this, id, record = std::move(record), then = std::move(then)](const store_answer& answer) {
                if (answer.failed) return context_.timers.after(save_spacing, [this, id] { read(id); });
                session& writer = sessions_.at(id);
                writer.modified = answer.number;
                writer.known = record;
                memory_.remember(writer.request.durable, record);
                then(writer);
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
  durable_record record = *state.known;
  record.cursor = state.unsaved;
  write(id, std::move(record), [this, id, serial = state.serial](session& saver) {
    context_.world.reach(failpoint::broker_cursor_saved);
    if (saver.serial == serial) saver.unsaved.reset();
    if (saver.withheld) {
      saver.request.end->notify(*std::exchange(saver.withheld, std::nullopt), 0);
      readers_.grant(id, saver.request.credit);
    }
    saver.request.end->saved(serial);
    context_.timers.after(save_spacing, [this, id] { save(id); });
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
