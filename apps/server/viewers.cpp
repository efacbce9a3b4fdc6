#include "apps/server/viewers.hpp"

#include <algorithm>
#include <memory>
#include <set>
#include <thread>

#include "apps/forms/json_forms.hpp"
#include "apps/forms/json_parts.hpp"
#include "apps/forms/status_lookup.hpp"

namespace meander {
namespace {

constexpr std::chrono::seconds viewer_patience{20};

std::string seat_name(int number) {
  return number == 1 ? "viewer" : "viewer" + std::to_string(number);
}

options list_of(const std::set<std::string>& texts) {
  std::vector<options> items;
  items.reserve(texts.size());
  for (const std::string& text : texts) items.push_back(options::scalar(text));
  return options::list(std::move(items));
}

/// The components judge the values. Without a species and a level a viewer gets every field.
options view_from(const json_parts::json& from) {
  if (!from.is_object()) throw job_error("a view is an object, such as {\"species\": \"o3\", \"level\": 20}");
  json_parts::allow_members(from, {"species", "level", "north", "south", "west", "east", "stride"});
  options view = options::map();
  for (const auto& [name, content] : from.items()) {
    if (name == "species") {
      view.set(name, list_of({content.get<std::string>()}));
    } else if (!content.is_number()) {
      throw job_error("a view's '" + name + "' is a number");
    } else if (name == "level") {
      view.set("levels", list_of({content.dump()}));
    } else {
      view.set(name, options::scalar(content.dump()));
    }
  }
  return view;
}

/// The species and levels that any of the views wants.
options common_view(const std::vector<options>& views) {
  options common = options::map();
  for (const char* choice : {"species", "levels"}) {
    if (!std::ranges::all_of(views, [&](const options& view) { return bool(view[choice]); })) continue;
    std::set<std::string> wanted;
    for (const options& view : views) wanted.insert(view[choice].items().front().text());
    common.set(choice, list_of(wanted));
  }
  return common;
}

options typed_component(const std::string& type, const std::string& input) {
  return options::map().set("type", options::scalar(type)).set("input", options::scalar(input));
}

change seat_branch(const std::string& source, const std::string& name, const options& view) {
  options parts = options::map();
  parts.set(name + "_grids", typed_component("spec2grid", source).set("view", view));
  parts.set(name, typed_component("grid_reduce", name + "_grids")
                      .set("view", view)
                      .set("steer", list_of({name + "_grids"})));
  parts.set(name + "_end", typed_component("discard", name));
  return change::add_branch(source, parts);
}

const component_status* atmosphere_source(const job_status& job) {
  const auto found = std::ranges::find_if(job.components, [&](const auto& part) {
    return part.type == "atmosphere_model" || part.type == "grib_source";
  });
  return found == job.components.end() ? nullptr : &*found;
}

bool has_seat(const job_status& job, int number) {
  return std::ranges::any_of(job.components, [&](const component_status& part) {
    return part.name == seat_name(number) && part.type == "grid_reduce";
  });
}

}  // namespace

class viewer_seats::lease {
 public:
  lease(viewer_seats& seats, std::string job, int number)
      : seats_(seats), job_(std::move(job)), number_(number) {}
  lease(const lease&) = delete;
  lease& operator=(const lease&) = delete;
  ~lease() { seats_.leave(job_, number_); }

 private:
  viewer_seats& seats_;
  std::string job_;
  int number_;
};

http_reply viewer_seats::join(const std::string& job, std::string_view view_json) {
  const auto view = json_parts::read_json(view_json, view_from);
  if (!view) return error_reply(view.error());
  const auto cluster = backend_.cluster->status();
  const auto status = cluster ? find_job(*cluster, job) : cluster.error();
  if (!status) return error_reply(status.error());

  std::unique_lock lock(mutex_);
  const auto number = take_seat(*status, *view);
  if (!number) return error_reply(number.error());
  const std::string viewer = audiences_.at(job).seats.at(*number).viewer;
  const bool keeps_view = *number == 1 && audiences_.at(job).seats.at(1).view.entries().empty();
  const auto aid = keeps_view ? std::nullopt : std::optional(aim(job, *number));
  lock.unlock();

  const auto held = std::make_shared<lease>(*this, job, *number);
  if (const auto ready = aid ? await_commit(job, *aid) : result<>(); !ready)
    return error_reply(ready.error());
  const auto records = tap_stream(backend_.tap, job, seat_name(*number));
  return {.content_type = "application/x-ndjson",
          .stream = [held, viewer, records](const chunk_writer& write) {
            if (write(json_text(tap_notice{"viewer", viewer}))) records(write);
          }};
}

http_reply viewer_seats::steer(const std::string& job, const std::string& viewer,
                               std::string_view view_json) {
  const auto view = json_parts::read_json(view_json, view_from);
  if (!view) return error_reply(view.error());
  result<std::uint64_t> aid =
      failure{failure::kind::missing, "job '" + job + "' has no viewer '" + viewer + "'"};
  if (const std::lock_guard lock(mutex_); audiences_.contains(job)) {
    for (auto& [number, each] : audiences_.at(job).seats) {
      if (each.viewer != viewer) continue;
      each.view = *view;
      aid = aim(job, number);
    }
  }
  const auto done = await_commit(job, aid);
  const bool is_still_queued = aid && !done && done.error().what == failure::kind::unavailable;
  if (!is_still_queued) settle(job, viewer, done ? &*view : nullptr);
  return done ? outcome_reply({}) : error_reply(done.error());
}

void viewer_seats::settle(const std::string& job, const std::string& viewer, const options* committed) {
  const std::lock_guard lock(mutex_);
  if (!audiences_.contains(job)) return;
  for (auto& [number, each] : audiences_.at(job).seats) {
    if (each.viewer != viewer) continue;
    if (committed != nullptr) {
      each.last_good = *committed;
    } else {
      each.view = each.last_good;
    }
  }
}

result<int> viewer_seats::take_seat(const job_status& job, options view) {
  const component_status* source = atmosphere_source(job);
  if (source == nullptr || !has_seat(job, 1)) {
    return failure{failure::kind::conflict,
                   "job '" + job.name +
                       "' cannot be viewed: it needs an atmosphere source, and a grid_reduce named 'viewer'"};
  }
  audience& present = audiences_.try_emplace(job.name, audience{source->name}).first->second;
  // A node that died, or a removal that failed, has left branches behind.
  for (int stale = 2; stale <= max_seats; ++stale) {
    if (has_seat(job, stale) && !present.seats.contains(stale)) {
      (void)ask(job.name, change::remove_branch(seat_name(stale)), "its viewer is gone");
    }
  }
  int number = 1;
  while (present.seats.contains(number)) ++number;
  if (number > max_seats) {
    return failure{failure::kind::conflict,
                   "a job has at most " + std::to_string(max_seats) + " viewers at once"};
  }
  if (view.entries().empty() && !present.seats.empty()) view = present.seats.begin()->second.view;
  if (number > 1) {
    const auto grown =
        ask(job.name, seat_branch(present.source, seat_name(number), view), "another viewer came");
    if (!grown) return grown.error();
  }
  present.seats[number] = {std::to_string(++last_viewer_), view, view};
  return number;
}

result<std::uint64_t> viewer_seats::aim(const std::string& job, int number) {
  const audience& present = audiences_.at(job);
  std::vector<options> views;
  for (const auto& [taken, each] : present.seats) views.push_back(each.view);
  adaptation_request request{
      .changes = {{.component = present.source}}, .who = "a viewer", .why = "the view changed"};
  request.changes[0].settings.set("view", common_view(views));
  if (const auto own = present.seats.find(number); own != present.seats.end()) {
    request.changes.emplace_back(change{.component = seat_name(number)})
        .settings.set("view", own->second.view);
  }
  return backend_.cluster->adapt(job, request);
}

void viewer_seats::leave(const std::string& job, int number) {
  const std::lock_guard lock(mutex_);
  auto& seats = audiences_.at(job).seats;
  const seat leaver = seats.at(number);
  seats.erase(number);
  // These fail if the job has ended, or while there is no controller; the next viewer then tidies up.
  if (number > 1) (void)ask(job, change::remove_branch(seat_name(number)), "its viewer left");
  if (seats.empty()) {
    // The source keeps the last view, so the first seat must too, or it would drop every field.
    if (number > 1 && !leaver.view.entries().empty()) {
      seats[1].view = leaver.view;
      (void)aim(job, 1);
    }
    audiences_.erase(job);
  } else {
    (void)aim(job, number);
  }
}

result<std::uint64_t> viewer_seats::ask(const std::string& job, change wanted, std::string why) const {
  return backend_.cluster->adapt(job,
                                 {.changes = {std::move(wanted)}, .who = "a viewer", .why = std::move(why)});
}

result<> viewer_seats::await_commit(const std::string& job, const result<std::uint64_t>& aid) const {
  if (!aid) return aid.error();
  const auto deadline = std::chrono::steady_clock::now() + viewer_patience;
  for (; std::chrono::steady_clock::now() < deadline;
       std::this_thread::sleep_for(std::chrono::milliseconds(40))) {
    const auto cluster = backend_.cluster->status();
    const job_status* status = cluster ? cluster->job(job) : nullptr;
    const adaptation_entry* entry = status != nullptr ? find_adaptation(*status, *aid) : nullptr;
    if (entry == nullptr || !entry->has_ended()) continue;
    if (entry->state == adaptation_entry::outcome::committed) return {};
    return failure{failure::kind::conflict, entry->detail};
  }
  return failure{failure::kind::unavailable, "job '" + job + "' has not taken up the view yet"};
}

}  // namespace meander
