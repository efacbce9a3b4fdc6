#include "actors/control/ledger.hpp"

#include <fmt/core.h>

#include "storage/base/codec.hpp"

namespace meander {
namespace {

constexpr const char* cluster_key = "cluster";

std::string job_key(const std::string& name) {
  return "jobs/" + name;
}

/// A name that was reserved for a job but never used holds no content. It is written all the same, or an
/// earlier controller could still create that job.
template <class Record>
struct stored_record {
  revision term = 0;
  std::optional<Record> content;

  void serialize(auto& archive) { archive(term, content); }
};

}  // namespace

result<> ledger::take_over(courier& out) {
  auto cluster = claim<cluster_record>(cluster_key);
  if (!cluster) return cluster.error();
  out.reach(failpoint::controller_took_over);
  cluster_record found = std::move(*cluster).value_or(cluster_record{});
  std::map<std::string, job_entry> jobs;
  for (const std::string& name : found.job_names) {
    auto job = claim<job_record>(job_key(name));
    if (!job) return job.error();
    if (*job) jobs[name] = {std::move(**job), revisions_[job_key(name)]};
  }
  cluster_ = std::move(found);
  jobs_ = std::move(jobs);
  is_current_ = true;
  return {};
}

result<> ledger::commit(cluster_record changed) {
  if (const auto written = write<cluster_record>(cluster_key, changed); !written) return written.error();
  cluster_ = std::move(changed);
  return {};
}

result<> ledger::commit(job_record changed) {
  invariant(cluster_.job_names.contains(changed.name), "a job's name is reserved first");
  const auto written = write<job_record>(job_key(changed.name), changed);
  if (!written) return written.error();
  job_entry& entry = jobs_[changed.name];
  entry = {std::move(changed), *written};
  return {};
}

template <class Record>
result<std::optional<Record>> ledger::claim(const std::string& key) {
  const auto entry = store_.get(key);
  if (!entry && !entry.failed_as(failure::kind::missing)) return entry.error();
  auto stored = entry ? decode<stored_record<Record>>(entry->value) : stored_record<Record>{};
  if (!stored)
    return failure{failure::kind::damaged, fmt::format("the store's record '{}' is malformed", key)};
  if (stored->term > term_) {
    is_superseded_ = true;
    return failure{failure::kind::conflict, "another node has become the controller"};
  }
  revisions_[key] = entry ? entry->modified : 0;
  if (const auto written = write(key, stored->content); !written) return written.error();
  return std::move(stored->content);
}

template <class Record>
result<revision> ledger::write(const std::string& key, std::optional<Record> content) {
  auto written =
      store_.test_and_set(key, revisions_[key], encode(stored_record<Record>{term_, std::move(content)}));
  if (written) {
    revisions_[key] = *written;
  } else {
    is_current_ = false;
  }
  return written;
}

}  // namespace meander
