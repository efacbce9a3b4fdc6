#pragma once

#include <map>
#include <string>

#include "actors/runtime/cluster_record.hpp"
#include "actors/runtime/message_sender.hpp"
#include "actors/stream/job/job_record.hpp"
#include "storage/metadata/delta_record.hpp"

namespace meander {

/// The controller's records in the store, and its copy of them. The copy changes only after the store has.
///
/// Taking over rewrites every record with a new term, so each later write of an earlier controller fails
/// its test-and-set. After any failed write the copy may be stale, and the job store must be taken over
/// again.
class job_store {
 public:
  /// `won_at` is the revision of the elector's key.
  job_store(store& shared, revision won_at) : store_(shared), won_at_(won_at) {}

  /// The new term is above the store's and above `highest_term`, the highest that any node has seen. Fails
  /// with `conflict` if another controller is at work.
  result<> take_over(revision highest_term, message_sender& out);
  bool is_current() const { return is_current_; }
  /// Makes it necessary to take over again.
  void doubt() { is_current_ = false; }
  /// Whether a later controller has been elected, which is final.
  bool is_superseded() const { return is_superseded_; }
  revision won_at() const { return won_at_; }
  revision term() const { return term_; }

  const cluster_record& cluster() const { return cluster_; }
  const std::map<std::string, job_record>& jobs() const { return jobs_; }

  result<> commit(cluster_record changed);
  /// The job's name must be in the cluster's record, which is how the next controller finds it.
  result<> commit(job_record changed);
  result<> remove_job(const std::string& name);

 private:
  result<> check_election();
  /// Rewrites a job's record under that term, and returns what it holds.
  result<std::optional<job_record>> claim_job(const std::string& name, revision term);
  result<> note(result<> written);
  failure give_way();

  store& store_;
  revision won_at_;
  revision term_ = 0;
  bool is_current_ = false;
  bool is_superseded_ = false;
  delta_record stored_cluster_{store_, "cluster"};
  std::map<std::string, delta_record> stored_jobs_;
  cluster_record cluster_;
  std::map<std::string, job_record> jobs_;
};

}  // namespace meander
