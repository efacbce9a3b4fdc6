#include "actors/stream/log/log_replica.hpp"

#include "actors/stream/exchange/message_log.hpp"

namespace meander {
namespace {

/// By the log's name.
std::map<std::string, std::uint64_t> log_epochs(const job_record& plan) {
  std::map<std::string, std::uint64_t> epochs;
  for_each_task(plan, [&](const task_id&, const component_plan& component, const task_plan& task) {
    if (component.origin) epochs[component.log_name(task)] = task.log.epoch;
  });
  return epochs;
}

}  // namespace

void log_replica::receive(const address& from, message& content) {
  dispatch<interface_of<role::log_replica>>(
      content,
      [&](msg::log_request& request) {
        enqueue({from, std::move(request)});
      },
      [&](const msg::alarm&) { commit_is_queued_ = false; },
      [&](const msg::plan_changed& news) { follow(news.job); },
      [&](const msg::retain& order) {
        retained_ = order;
        has_garbage_ = true;
      });
  const bool has_work = !pending_.empty() || !to_trim_.empty() || has_garbage_;
  if (content.is<msg::stop>() || commit_is_queued_ || !has_work || !may_try_disk()) return;

  result<> outcome = tidy();
  if (outcome) outcome = commit();
  // What a log remembers of a failed batch may not be on disk.
  if (!outcome) logs_.clear();
  note_disk(outcome);
}

void log_replica::enqueue(pending request) {
  const std::uint64_t job = request.from.task.job;
  if (is_garbage(job)) return;
  if (!first_epochs_.contains(job)) return early_.push_back(std::move(request));
  if (const auto& write = request.request.write) {
    request.ack = followers_[{job, request.request.log}].admit(*write, 0);
    if (!request.ack) return;
  }
  request.since = now();
  pending_.push_back(std::move(request));
  // Goes behind the requests that are already in the mailbox.
  if (!std::exchange(commit_is_queued_, true)) tell<role::log_replica>(msg::alarm{});
}

void log_replica::follow(const std::shared_ptr<const job_record>& plan) {
  to_trim_[plan->incarnation] = plan;
  if (first_epochs_.contains(plan->incarnation)) return;
  first_epochs_[plan->incarnation] = log_epochs(*plan);
  for (pending& each : std::exchange(early_, {})) enqueue(std::move(each));
}

result<> log_replica::commit() {
  std::erase_if(pending_, [&](const pending& each) { return is_garbage(each.from.task.job); });
  if (pending_.empty()) return {};
  write_batch batch;
  std::vector<std::optional<failure>> refusals;
  for (const pending& each : pending_) {
    result<> staged = stage(each, batch);
    if (staged.failed_as(failure::kind::unavailable)) return staged;
    refusals.push_back(staged ? std::nullopt : std::optional(staged.error()));
  }
  reach(failpoint::log_before_sync);
  if (auto written = data_.write(std::move(batch), durability::synced); !written) return written;
  reach(failpoint::log_after_sync);
  for (auto& [name, log] : logs_) log.committed();
  for (std::size_t index = 0; index < pending_.size(); ++index)
    answer(pending_[index], std::move(refusals[index]));
  pending_.clear();
  return {};
}

result<> log_replica::stage(const pending& each, write_batch& batch) {
  const msg::log_request& request = each.request;
  const auto log = open(each.from.task.job, request.log);
  if (!log) return log.error();
  if (request.epoch == 0) return {};
  if (request.epoch < first_epochs_[each.from.task.job][request.log])
    return failure{failure::kind::conflict, "the log has a newer owner"};
  if (!request.write) return (*log)->fence(install_epoch(request.epoch), batch);
  if (const auto& base = request.write->base) {
    if (auto put = (*log)->replace(install_epoch(request.epoch), base->entries, batch); !put) return put;
  }
  for (const log_entry& entry : request.write->entries) {
    if (auto put = (*log)->put(append_epoch(request.epoch), entry, batch); !put) return put;
  }
  return {};
}

void log_replica::answer(const pending& each, std::optional<failure> failed) {
  const msg::log_request& request = each.request;
  msg::log_reply reply{
      .epoch = request.epoch, .ack = each.ack, .failed = std::move(failed), .sync_time = now() - each.since};
  const log_id id{each.from.task.job, request.log};
  if (!reply.failed && request.write && request.write->base) witnessed_.insert(id);
  if (!reply.failed && !request.write) {
    reply.state.is_witness = witnessed_.contains(id);
    auto entries = logs_.at(id).entries_after(request.after, &reply.state.end.term);
    if (entries) {
      reply.entries = std::move(*entries);
      reply.state.end.number = reply.entries.empty() ? 0 : reply.entries.back().step;
    } else {
      reply.failed = entries.error();
    }
  }
  send<role::task>(each.from, std::move(reply));
}

result<> log_replica::tidy() {
  if (has_garbage_) {
    std::erase_if(logs_, [&](const auto& each) { return is_garbage(each.first.first); });
    std::erase_if(followers_, [&](const auto& each) { return is_garbage(each.first.first); });
    std::erase_if(witnessed_, [&](const log_id& each) { return is_garbage(each.first); });
    std::erase_if(first_epochs_, [&](const auto& each) { return is_garbage(each.first); });
    std::erase_if(early_, [&](const pending& each) { return is_garbage(each.from.task.job); });
    const auto jobs = step_log::jobs(data_);
    if (!jobs) return jobs.error();
    for (const std::uint64_t job : *jobs) {
      if (job == message_log::scratch_job || !is_garbage(job)) continue;
      if (auto erased = step_log::erase_all(data_, job); !erased) return erased;
    }
    has_garbage_ = false;
  }

  write_batch batch;
  for (const auto& [job, plan] : to_trim_) {
    if (is_garbage(job)) continue;
    for (const auto& [name, epoch] : log_epochs(*plan)) {
      const auto log = open(job, name);
      if (log.failed_as(failure::kind::unavailable)) return log.error();
      if (log && (*log)->epoch() != 0) (*log)->trim(plan->stable, batch);
    }
  }
  if (!batch.changes.empty()) {
    if (auto written = data_.write(std::move(batch), durability::lazy); !written) return written;
    reach(failpoint::log_trimmed);
  }
  for (auto& [name, log] : logs_) log.committed();
  to_trim_.clear();
  return {};
}

result<step_log*> log_replica::open(std::uint64_t job, const std::string& name) {
  auto found = logs_.find({job, name});
  if (found == logs_.end()) {
    auto opened = step_log::open(data_, job, name);
    if (!opened) return opened.error();
    found = logs_.emplace(std::pair(job, name), std::move(*opened)).first;
  }
  return &found->second;
}

}  // namespace meander
