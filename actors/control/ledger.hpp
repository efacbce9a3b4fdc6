#pragma once

#include <map>
#include <set>
#include <string>

#include "actors/protocol/courier.hpp"
#include "storage/store.hpp"

namespace meander {

struct drain_record {
  /// The run of the node that it applies to, or 0 for any.
  std::uint64_t boot = 0;
  std::int64_t since_ms = 0;

  void serialize(auto& archive) { archive(boot, since_ms); }
};

struct cluster_record {
  std::map<node_id, node_card> members;
  std::map<std::string, drain_record> draining;
  std::set<std::string> job_names;
  std::uint64_t next_incarnation = 1;

  void serialize(auto& archive) { archive(members, draining, job_names, next_incarnation); }
};

/// The controller's records in the store, and its copy of them. The copy changes only after the store has.
///
/// Taking over rewrites every record with the new term, so each later write of an earlier controller fails
/// its test-and-set. After any failed write the copy may be stale, and the ledger must be taken over again.
class ledger {
 public:
  struct job_entry {
    job_record job;
    revision modified = 0;
  };

  ledger(store& shared, revision term) : store_(shared), term_(term) {}

  /// Fails with `conflict` if another controller is at work.
  result<> take_over(courier& out);
  bool is_current() const { return is_current_; }
  /// Whether a later controller has taken over, which is final.
  bool is_superseded() const { return is_superseded_; }
  revision term() const { return term_; }

  const cluster_record& cluster() const { return cluster_; }
  const std::map<std::string, job_entry>& jobs() const { return jobs_; }

  result<> commit(cluster_record changed);
  /// The job's name must be in the cluster's record, which is how the next controller finds it.
  result<> commit(job_record changed);

 private:
  /// Rewrites a key under our term, and returns what it holds.
  template <class Record>
  result<std::optional<Record>> claim(const std::string& key);
  template <class Record>
  result<revision> write(const std::string& key, std::optional<Record> content);

  store& store_;
  revision term_;
  bool is_current_ = false;
  bool is_superseded_ = false;
  std::map<std::string, revision> revisions_;
  cluster_record cluster_;
  std::map<std::string, job_entry> jobs_;
};

}  // namespace meander
