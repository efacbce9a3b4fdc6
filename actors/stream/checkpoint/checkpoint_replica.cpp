#include "actors/stream/checkpoint/checkpoint_replica.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "actors/stream/checkpoint/kept_rejects.hpp"
#include "storage/base/log.hpp"

namespace meander {
namespace {

/// How many of the first items make a slice.
std::size_t slice_length(const auto& items, std::size_t slice_bytes, const auto& id_of) {
  std::size_t length = 0;
  for (std::size_t bytes = 0; length < items.size() && bytes < slice_bytes; ++length)
    bytes += id_of(items[length]).size;
  return length;
}

}  // namespace

bool checkpoint_replica::wanted::needs(const segment_id& id) const {
  const auto loads_it = [&](const auto& loader) {
    return loader.second.groups.contains(id.group % key_group_count);
  };
  return !holders_waiting.empty() || id.group == segment_id::manifest_group ||
         std::ranges::any_of(loaders_waiting, loads_it);
}

void checkpoint_replica::receive(const address& from, message& content) {
  if (content.is<msg::stop>()) return;
  dispatch<interface_of<role::checkpoint_replica>>(
      content,
      [&](msg::store_segments& order) {
        unstored_.push_back(
            {from, {std::move_iterator(order.segments.begin()), std::move_iterator(order.segments.end())}});
      },
      [&](const msg::hold& order) { want(order.manifest, order.sources).holders_waiting.insert(from); },
      [&](const msg::load_checkpoint& order) {
        wanted& entry = want(order.part.manifest, {order.part.holders.begin(), order.part.holders.end()});
        entry.loaders_waiting[from] = order;
      },
      [&](const msg::fetch_segments& request) { give(from, request); },
      [&](const msg::request& request) { give_rejects(request); },
      [&](msg::fetched_segments& reply) { take(from.node, std::move(reply)); },
      [&](const msg::held& own_check) {
        if (own_check.failed) log(log_level::warning, own_check.failed->message);
      },
      [&](const msg::link_up& news) { links_.insert(news.peer.id); },
      [&](const msg::link_down& news) {
        links_.erase(news.peer);
        for (auto& [manifest, each] : wanted_) each.asked = each.asked == news.peer ? 0 : each.asked;
      },
      [&](const msg::plan_changed& news) { follow(news.job); },
      [&](const msg::retain& order) {
        retained_ = order;
        has_garbage_ = true;
      });
  if (may_try_disk()) note_disk(work());
}

checkpoint_replica::wanted& checkpoint_replica::want(const segment_id& manifest,
                                                     const std::vector<node_id>& sources) {
  wanted& entry = wanted_[manifest];
  for (const node_id source : sources) {
    const bool is_known =
        std::find(entry.sources.begin(), entry.sources.end(), source) != entry.sources.end();
    if (!is_known && source != self().node) entry.sources.push_back(source);
  }
  return entry;
}

void checkpoint_replica::give(const address& to, const msg::fetch_segments& request) {
  msg::fetched_segments reply{request.manifest};
  for (const segment_id& id : request.ids) {
    auto bytes = store_.get(id);
    if (!bytes && reply.segments.empty()) reply.failed = bytes.error();
    if (!bytes) break;
    reply.segments.push_back({id, std::move(*bytes)});
  }
  send<role::checkpoint_replica>(to, std::move(reply));
}

void checkpoint_replica::give_rejects(const msg::request& request) {
  auto slice = load({request.part, request.part.groups}, /*with_state=*/false);
  send<role::client>(request.client,
                     slice ? msg::reply{.segments = std::move(slice->segments)} : msg::reply{slice.error()});
}

void checkpoint_replica::take(node_id from, msg::fetched_segments reply) {
  const auto found = wanted_.find(reply.manifest);
  if (found == wanted_.end() || found->second.asked != from) return;
  wanted& entry = found->second;
  entry.asked = 0;
  if (!reply.failed) {
    entry.fetched = std::move(reply.segments);
  } else if (reply.failed->what == failure::kind::unavailable) {
    // Its disk may recover, so it is asked again after the others, and after a while.
    std::rotate(entry.sources.begin(), entry.sources.begin() + 1, entry.sources.end());
    entry.not_before = now() + std::chrono::milliseconds(250);
  } else {
    entry.refused.insert(from);
    entry.cause = reply.failed;
  }
}

void checkpoint_replica::follow(const std::shared_ptr<const job_record>& plan) {
  if (std::exchange(stable_[plan->incarnation], plan->stable) != plan->stable)
    to_trim_[plan->incarnation] = plan;
  std::erase_if(seen_whole_, [&](const segment_id& each) {
    return is_garbage(each.job) || (each.job == plan->incarnation && each.step < plan->stable);
  });
  // The disk may have gone back in time since an earlier run said that it held these.
  for (const auto& [name, saved] : plan->saved) {
    for (const checkpoint_ref& part : saved.parts) {
      if (part.holders.contains(self().node) && !seen_whole_.contains(part.manifest))
        want(part.manifest, {part.holders.begin(), part.holders.end()}).holders_waiting.insert(self());
    }
  }
}

result<> checkpoint_replica::work() {
  // Tidying comes first, since it frees the space that the rest may be waiting for.
  if (auto tidied = tidy(); !tidied) return tidied;
  while (!unstored_.empty()) {
    if (auto stored = store_next(); !stored) return stored;
  }
  for (auto each = wanted_.begin(); each != wanted_.end();) {
    const segment_id& manifest = each->first;
    const auto stable = stable_.find(manifest.job);
    const bool is_obsolete =
        is_garbage(manifest.job) || (stable != stable_.end() && manifest.step < stable->second);
    const result<bool> done = is_obsolete ? true : pursue(manifest, each->second);
    if (!done) return done.error();
    each = *done ? wanted_.erase(each) : std::next(each);
  }
  return {};
}

result<> checkpoint_replica::tidy() {
  if (has_garbage_) {
    std::erase_if(stable_, [&](const auto& each) { return is_garbage(each.first); });
    const auto jobs = store_.jobs();
    if (!jobs) return jobs.error();
    for (const std::uint64_t job : *jobs) {
      if (!is_garbage(job)) continue;
      if (auto erased = store_.erase_all(job); !erased) return erased;
      reach(failpoint::node_job_erased);
    }
    has_garbage_ = false;
  }
  for (; !to_trim_.empty(); to_trim_.erase(to_trim_.begin())) {
    const job_record& plan = *to_trim_.begin()->second;
    std::vector<segment_id> keep;
    for (const auto& [name, saved] : plan.saved) {
      for (const checkpoint_ref& part : saved.parts) keep.push_back(part.manifest);
      keep.insert(keep.end(), saved.spares.begin(), saved.spares.end());
    }
    result<> trimmed = store_.trim(plan.incarnation, plan.stable, keep);
    if (trimmed.failed_as(failure::kind::unavailable)) return trimmed;
    if (!trimmed) log(log_level::warning, trimmed.error().message);
    reach(failpoint::checkpoint_trimmed);
  }
  return {};
}

result<> checkpoint_replica::store_next() {
  auto& [from, segments] = unstored_.front();
  const segment_id manifest = segments.back().id;
  while (!segments.empty() && !is_garbage(manifest.job)) {
    const auto end = segments.begin() + static_cast<std::ptrdiff_t>(
                                            slice_length(segments, slice_bytes_, std::mem_fn(&segment::id)));
    if (auto put = store_.put({segments.begin(), end}); !put) return put;
    segments.erase(segments.begin(), end);
  }
  seen_whole_.insert(manifest);
  send<role::task>(from, msg::held{manifest});
  unstored_.pop_front();
  return {};
}

result<bool> checkpoint_replica::pursue(const segment_id& manifest, wanted& want) {
  if (!want.fetched.empty()) {
    if (auto put = store_.put(want.fetched); put.failed_as(failure::kind::unavailable)) return put.error();
    const std::size_t count = std::min(want.fetched.size(), want.lacking.size());
    want.lacking.erase(want.lacking.begin(), want.lacking.begin() + static_cast<std::ptrdiff_t>(count));
    want.fetched.clear();
    want.refused.clear();
    reach(failpoint::checkpoint_fetched);
  }
  if (want.asked != 0) return false;

  if (want.lacking.empty()) {
    if (auto served = serve_loaders(want); !served) return served.error();
    if (want.loaders_waiting.empty() && want.holders_waiting.empty()) return true;
    const auto lacking = store_.lacking(manifest, !want.loaders_waiting.empty());
    if (!lacking) return lacking.error();
    std::ranges::copy_if(*lacking, std::back_inserter(want.lacking),
                         [&](const segment_id& id) { return want.needs(id); });
  }
  std::optional<failure> failed;
  if (!want.lacking.empty()) {
    if (ask_next_source(manifest, want)) return false;
    const auto own_copy = store_.get(want.lacking.front());
    if (own_copy.failed_as(failure::kind::unavailable)) return own_copy.error();
    // Another checkpoint that shares the segment has fetched it meanwhile.
    if (own_copy) {
      want.lacking.clear();
      return pursue(manifest, want);
    }
    const bool some_are_away = want.refused.size() < want.sources.size();
    if (some_are_away && want.refused.empty() && own_copy.failed_as(failure::kind::missing)) return false;
    failed = {
        some_are_away ? failure::kind::unavailable : failure::kind::damaged,
        fmt::format("a checkpoint is damaged, or lost with a disk that went back in time, and no node {}has "
                    "a whole copy: {}",
                    some_are_away ? "within reach " : "", want.cause.value_or(own_copy.error()).message)};
  }
  if (auto answered = answer(manifest, want, failed); !answered) return answered.error();
  return true;
}

bool checkpoint_replica::ask_next_source(const segment_id& manifest, wanted& want) {
  const auto source = std::find_if(want.sources.begin(), want.sources.end(), [&](node_id node) {
    return links_.contains(node) && !want.refused.contains(node);
  });
  if (source == want.sources.end()) return false;
  if (now() < want.not_before) {
    wake_at(want.not_before);
    return true;
  }
  want.asked = *source;
  const auto end = want.lacking.begin() +
                   static_cast<std::ptrdiff_t>(slice_length(want.lacking, slice_bytes_, std::identity{}));
  send<role::checkpoint_replica>(*source, msg::fetch_segments{manifest, {want.lacking.begin(), end}});
  return true;
}

result<> checkpoint_replica::serve_loaders(wanted& want) {
  for (auto each = want.loaders_waiting.begin(); each != want.loaders_waiting.end();) {
    auto slice = load(each->second);
    if (slice.failed_as(failure::kind::unavailable)) return slice.error();
    if (slice) send<role::task>(each->first, std::move(*slice));
    each = slice ? want.loaders_waiting.erase(each) : std::next(each);
  }
  return {};
}

result<> checkpoint_replica::answer(const segment_id& manifest, wanted& want,
                                    const std::optional<failure>& failed) {
  for (auto& waiting = want.loaders_waiting; !waiting.empty(); waiting.erase(waiting.begin())) {
    const auto& [loader, request] = *waiting.begin();
    auto loaded = failed ? *failed : load(request);
    if (loaded.failed_as(failure::kind::unavailable)) return loaded.error();
    send<role::task>(loader, loaded ? std::move(*loaded)
                                    : msg::checkpoint_loaded{.part = request.part, .failed = loaded.error()});
  }
  if (!failed && !want.holders_waiting.empty()) seen_whole_.insert(manifest);
  for (const address& holder : want.holders_waiting)
    send<role::task, role::controller, role::checkpoint_replica>(holder, msg::held{manifest, failed});
  return {};
}

result<msg::checkpoint_loaded> checkpoint_replica::load(const msg::load_checkpoint& request,
                                                        bool with_state) {
  auto content = store_.get_manifest(request.part.manifest);
  if (!content) return content.error();
  auto chains = std::exchange(content->chains, {});
  msg::checkpoint_loaded slice{request.part, request.groups, std::move(*content)};
  std::size_t total_bytes = 0;
  for (key_group group = request.groups.first; group < request.groups.end; ++group) {
    std::map<std::uint16_t, std::vector<segment_id>> own;
    if (with_state) own.insert(chains.extract(group));
    own.insert(chains.extract(rejects_chain_of(group)));
    if (with_state && group == 0) {
      own.insert(chains.extract(spool_notes_chain));
      own.insert(chains.extract(spooled_chain));
    }
    if (own.empty()) continue;
    if (total_bytes >= slice_bytes_) {
      slice.groups.end = group;
      break;
    }
    for (const auto& [number, chain] : own) {
      for (const segment_id& id : chain) {
        auto bytes = store_.get(id);
        if (!bytes) return bytes.error();
        if (number == spooled_chain) continue;  // It is whole, and the task asks for it later.
        total_bytes += id.size;
        slice.segments.push_back({id, std::move(*bytes)});
      }
    }
    slice.content.chains.merge(own);
  }
  return slice;
}

}  // namespace meander
