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

void job_store::receive(const address& from, message& content) {
  const auto answer = [&](msg::stored outcome) {
    outcome.is_superseded = std::exchange(is_superseded_, false);
    send<role::controller>(from, std::move(outcome));
  };
  dispatch<interface_of<role::job_store>>(
      content,
      [&](const msg::take_over& order) {
        auto found = take_over(order);
        if (!found) return answer({order.serial, found.error()});
        answer({.serial = order.serial, .found = std::move(*found)});
      },
      [&](msg::write_records& order) {
        for (record_write& each : order.writes) {
          const result<> written = std::visit([this](auto& what) { return write(what); }, each.content);
          if (!written) return answer({order.serial, written.error()});
          if (each.then) reach(*each.then);
        }
        answer({order.serial});
      });
}

result<found_records> job_store::take_over(const msg::take_over& order) {
  auto cluster = read_record<cluster_record>(stored_cluster_, "the cluster");
  if (!cluster) return cluster.error();
  // Between the read and the write, so whoever is elected later also claims later, and with a higher term.
  if (const auto elected = check_election(order.won_at); !elected) return elected.error();
  const revision term = cluster->term = std::max({cluster->term, order.highest_term, term_}) + 1;
  if (const auto claimed = stored_cluster_.claim(encode(*cluster)); !claimed) return claimed.error();
  reach(failpoint::controller_took_over);

  found_records found{term, std::move(cluster->content).value_or(cluster_record{})};
  stored_jobs_.clear();
  for (const std::string& name : found.cluster.job_names) {
    auto job = claim_job(name, term);
    if (!job) return job.error();
    if (*job) found.jobs[name] = std::move(**job);
  }
  term_ = term;
  return found;
}

result<> job_store::write(cluster_record& changed) {
  return stored_cluster_.write(encode(stored_record<cluster_record>{term_, std::move(changed)}));
}

result<> job_store::write(job_record& changed) {
  const std::string name = changed.name;
  if (!stored_jobs_.contains(name)) {
    if (const auto claimed = claim_job(name, term_); !claimed) return claimed.error();
  }
  return stored_jobs_.at(name).write(encode(stored_record<job_record>{term_, std::move(changed)}));
}

result<> job_store::write(record_write::removal& removed) {
  result<> erased = stored_jobs_.at(removed.job).erase();
  stored_jobs_.erase(removed.job);
  return erased;
}

result<> job_store::check_election(revision won_at) {
  const auto holder = store_.get(elector::key);
  if (!holder && !holder.failed_as(failure::kind::missing)) return holder.error();
  if (holder && holder->modified == won_at) return {};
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

failure job_store::give_way() {
  is_superseded_ = true;
  return {failure::kind::conflict, "another node has become the controller"};
}

}  // namespace meander
