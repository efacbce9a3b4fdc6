#include "actors/control/controller/job_records.hpp"

#include <algorithm>
#include <utility>

namespace meander {

void job_records::adopt(found_records found) {
  term_ = found.term;
  cluster_ = std::move(found.cluster);
  jobs_ = std::move(found.jobs);
  is_current_ = true;
}

void job_records::put(cluster_record changed, std::optional<failpoint> then) {
  ++changed.version;
  if (!cluster_before_) cluster_before_ = std::move(cluster_);
  cluster_ = changed;
  writes_.push_back({std::move(changed), then});
}

void job_records::put(job_record changed) {
  invariant(cluster_.job_names.contains(changed.name), "a job's name is reserved first");
  if (const auto before = jobs_.find(changed.name); before != jobs_.end())
    changed.version = std::max(changed.version, before->second.version);
  ++changed.version;
  set_aside(changed.name);
  jobs_[changed.name] = changed;
  writes_.push_back({std::move(changed)});
}

void job_records::remove_job(const std::string& name) {
  // The name goes last, or a crash would leave a record that no controller finds.
  writes_.push_back({record_write::removal{name}});
  set_aside(name);
  jobs_.erase(name);
  cluster_record changed = cluster_;
  changed.job_names.erase(name);
  put(std::move(changed));
}

std::vector<record_write> job_records::take_writes() {
  return std::exchange(writes_, {});
}

void job_records::confirm() {
  cluster_before_.reset();
  jobs_before_.clear();
}

void job_records::undo() {
  if (cluster_before_) cluster_ = std::move(*cluster_before_);
  for (auto& [name, before] : jobs_before_) {
    jobs_.erase(name);
    if (before) jobs_[name] = std::move(*before);
  }
  confirm();
  doubt();
}

void job_records::set_aside(const std::string& name) {
  const auto [before, is_first] = jobs_before_.try_emplace(name);
  if (const auto present = jobs_.find(name); is_first && present != jobs_.end())
    before->second = std::move(present->second);
}

}  // namespace meander
