#include "actors/control/controller/job_store.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "actors/control/controller/elector.hpp"
#include "storage/base/codec.hpp"

namespace meander {
namespace {

/// A name that was reserved for a job but never used holds no content. It is written all the same, or an
/// earlier controller could still create that job.
template <class Record>
struct stored_record {
  revision term = 0;
  std::optional<Record> content;

  void serialize(auto& archive) { archive(term, content); }
};

template <class Record>
result<stored_record<Record>> read_record(delta_record& from, std::string_view name) {
  auto bytes = from.read();
  if (!bytes) return bytes.error();
  if (!*bytes) return stored_record<Record>{};
  auto stored = decode<stored_record<Record>>(**bytes);
  if (stored) return stored;
  // One of version 0.1.0 gets the defaults for what it lacks.
  encoder append(**bytes);
  Record{}.serialize_additions(append);
  stored = decode<stored_record<Record>>(**bytes);
  if (stored) return stored;
  return failure{failure::kind::damaged, fmt::format("the store's record of {} is malformed", name)};
}

}  // namespace

result<> job_store::take_over(revision highest_term, message_sender& out) {
  auto cluster = read_record<cluster_record>(stored_cluster_, "the cluster");
  if (!cluster) return cluster.error();
  // Between the read and the write, so whoever is elected later also claims later, and with a higher term.
  if (auto elected = check_election(); !elected) return elected;
  const revision term = cluster->term = std::max({cluster->term, highest_term, term_}) + 1;
  if (auto claimed = stored_cluster_.claim(encode(*cluster)); !claimed) return claimed;
  out.reach(failpoint::controller_took_over);

  cluster_record found = std::move(cluster->content).value_or(cluster_record{});
  std::map<std::string, job_record> jobs;
  stored_jobs_.clear();
  for (const std::string& name : found.job_names) {
    auto job = claim_job(name, term);
    if (!job) return job.error();
    if (*job) jobs[name] = std::move(**job);
  }
  term_ = term;
  cluster_ = std::move(found);
  jobs_ = std::move(jobs);
  is_current_ = true;
  return {};
}

result<> job_store::commit(cluster_record changed) {
  ++changed.version;
  stored_record<cluster_record> stored{term_, std::move(changed)};
  if (auto written = note(stored_cluster_.write(encode(stored))); !written) return written;
  cluster_ = std::move(*stored.content);
  return {};
}

result<> job_store::commit(job_record changed) {
  const std::string name = changed.name;
  invariant(cluster_.job_names.contains(name), "a job's name is reserved first");
  if (!stored_jobs_.contains(name)) {
    if (const auto claimed = claim_job(name, term_); !claimed) return note(claimed.error());
  }
  if (const auto before = jobs_.find(name); before != jobs_.end())
    changed.version = std::max(changed.version, before->second.version);
  ++changed.version;
  stored_record<job_record> stored{term_, std::move(changed)};
  if (auto written = note(stored_jobs_.at(name).write(encode(stored))); !written) return written;
  jobs_[name] = std::move(*stored.content);
  return {};
}

result<> job_store::remove_job(const std::string& name) {
  // The name goes last, or a crash would leave a record that no controller finds.
  if (auto erased = note(stored_jobs_.at(name).erase()); !erased) return erased;
  cluster_record changed = cluster_;
  changed.job_names.erase(name);
  stored_jobs_.erase(name);
  jobs_.erase(name);
  return commit(std::move(changed));
}

result<> job_store::check_election() {
  const auto holder = store_.get(elector::key);
  if (!holder && !holder.failed_as(failure::kind::missing)) return holder.error();
  if (holder && holder->modified == won_at_) return {};
  return give_way();
}

result<std::optional<job_record>> job_store::claim_job(const std::string& name, revision term) {
  delta_record& place = stored_jobs_.try_emplace(name, store_, "jobs/" + name).first->second;
  auto job = read_record<job_record>(place, "job '" + name + "'");
  if (!job) return job.error();
  if (std::exchange(job->term, term) > term) return give_way();
  if (const auto claimed = place.claim(encode(*job)); !claimed) return claimed.error();
  return std::move(job->content);
}

result<> job_store::note(result<> written) {
  if (!written) is_current_ = false;
  return written;
}

failure job_store::give_way() {
  is_superseded_ = true;
  return {failure::kind::conflict, "another node has become the controller"};
}

}  // namespace meander
