#include "actors/control/node/plan_store.hpp"

#include "actors/stream/job/client_messages.hpp"
#include "storage/base/codec.hpp"
#include "storage/kv/stored_form.hpp"

namespace meander {
namespace {

constexpr const char* roster_key = "nroster";
constexpr const char* shown_key = "nshown";
constexpr const char* plan_prefix = "nplan";

result<std::vector<std::string>> plan_keys(database& data) {
  return data.keys(plan_prefix, prefix_end(plan_prefix));
}

template <class T>
std::optional<T> readable(database& data, std::string_view key) {
  const auto bytes = data.get(key);
  auto value = bytes ? decode<T>(*bytes) : bytes.error();
  return value ? std::optional(std::move(*value)) : std::nullopt;
}

}  // namespace

msg::state_report plan_store::load(database& data) {
  msg::state_report memory{.roster = readable<msg::roster>(data, roster_key)};
  const auto keys = plan_keys(data);
  for (const std::string& key : keys ? *keys : std::vector<std::string>()) {
    if (auto job = readable<job_record>(data, key)) memory.jobs.push_back(std::move(*job));
  }
  return memory;
}

cluster_status plan_store::load_shown(database& data) {
  return {.jobs = readable<std::vector<job_status>>(data, shown_key).value_or(std::vector<job_status>())};
}

void plan_store::receive(const address& /*from*/, message& content) {
  if (content.is<msg::stop>()) return;
  const bool is_news = dispatch<interface_of<role::plan_store>>(
      content,
      [&](msg::roster& roster) {
        news_.emplace_back(roster.kept);
        retained_ = roster.recorded;
        roster_ = std::move(roster);
      },
      [&](const msg::plan_changed& news) {
        news_.emplace_back(news);
        plans_[news.job->incarnation] = news.job;
      },
      [&](const msg::reply& shown) {
        std::string bytes = shown.status.jobs.empty() ? "" : encode(shown.status.jobs);
        if (bytes != shown_) is_shown_saved_ = false;
        shown_ = std::move(bytes);
      });
  // Goes behind the news that is already in the mailbox, all of which then shares one sync.
  if (is_news && !std::exchange(save_is_queued_, true)) tell<role::plan_store>(msg::alarm{});
  if (!content.is<msg::alarm>()) return;
  save_is_queued_ = false;
  if ((roster_ || !plans_.empty() || !is_shown_saved_) && may_try_disk()) note_disk(save());
  // Also after a failure, since trimming may be what frees the disk.
  pass_on();
}

result<> plan_store::save() {
  write_batch batch;
  if (roster_) {
    batch.put(roster_key, encode(*roster_));
    const auto keys = plan_keys(data_);
    if (!keys) return keys.error();
    for (const std::string& key : *keys) {
      if (is_garbage(last_key_part(key))) batch.erase(key);
    }
  }
  for (const auto& [incarnation, plan] : plans_) {
    if (!is_garbage(incarnation)) batch.put(plan_prefix + key_part(incarnation), encode(*plan));
  }
  if (!is_shown_saved_) shown_.empty() ? batch.erase(shown_key) : batch.put(shown_key, shown_);
  const durability level = roster_ || !plans_.empty() ? durability::synced : durability::lazy;
  if (auto written = data_.write(std::move(batch), level); !written) return written;
  is_shown_saved_ = true;
  roster_.reset();
  plans_.clear();
  return {};
}

void plan_store::pass_on() {
  for (const message& each : std::exchange(news_, {})) {
    if (const auto* saved = each.get_if<msg::plan_changed>()) {
      tell<role::agent>(*saved);
    } else {
      tell<role::log_replica>(each.get<msg::retain>());
      tell<role::checkpoint_replica>(each.get<msg::retain>());
    }
  }
}

}  // namespace meander
