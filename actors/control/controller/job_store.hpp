#pragma once

#include <map>
#include <string>

#include "actors/control/controller/job_records.hpp"
#include "actors/runtime/actor.hpp"
#include "storage/metadata/delta_record.hpp"

namespace meander {

/// Reads and writes the controller's records, so that the controller never waits for the store.
///
/// Taking over rewrites every record with a new term, so each later write of an earlier controller fails
/// its test-and-set.
class job_store final : public actor {
 public:
  job_store(message_router& router, store& shared)
      : actor(router, {router.node(), role::job_store}), store_(shared) {}

 private:
  void receive(const address& from, message& content) override;
  /// Fails with `conflict` if another controller is at work.
  result<found_records> take_over(const msg::take_over& order);
  result<> write(cluster_record& changed);
  result<> write(job_record& changed);
  result<> write(record_write::removal& removed);

  result<> check_election(revision won_at);
  /// Rewrites a job's record under that term, and returns what it holds.
  result<std::optional<job_record>> claim_job(const std::string& name, revision term);
  failure give_way();

  store& store_;
  revision term_ = 0;
  bool is_superseded_ = false;
  delta_record stored_cluster_{store_, "cluster"};
  std::map<std::string, delta_record> stored_jobs_;
};

}  // namespace meander
