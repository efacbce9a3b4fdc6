#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "actors/runtime/cluster_record.hpp"
#include "actors/stream/job/job_record.hpp"
#include "storage/base/failpoint.hpp"
#include "storage/metadata/store.hpp"

namespace meander {

struct record_write {
  struct removal {
    std::string job;
  };

  std::variant<cluster_record, job_record, removal> content;
  /// Reached between this write and the next.
  std::optional<failpoint> then;
};

/// What a controller finds in the store when it takes over.
struct found_records {
  revision term = 0;
  cluster_record cluster;
  std::map<std::string, job_record> jobs;
};

namespace msg {

/// Claims every record under a term above the store's and above `highest_term`.
struct take_over {
  std::uint64_t serial = 0;
  /// The revision of the elector's key.
  revision won_at = 0;
  revision highest_term = 0;
};

/// They are made in order, up to the first that fails.
struct write_records {
  std::uint64_t serial = 0;
  std::vector<record_write> writes;
};

/// The job store's answer to either.
struct stored {
  std::uint64_t serial = 0;
  std::optional<failure> failed;
  /// A later controller has been elected, which is final.
  bool is_superseded = false;
  std::optional<found_records> found;
};

}  // namespace msg

/// The controller's copy of its records in the store. A change shows here at once, and is written afterwards.
/// If that fails it is undone, and since the store may have some of it, the controller must take over again.
class job_records {
 public:
  explicit job_records(revision won_at) : won_at_(won_at) {}

  void adopt(found_records found);
  bool is_current() const { return is_current_; }
  /// Makes it necessary to take over again.
  void doubt() { is_current_ = false; }
  revision won_at() const { return won_at_; }
  revision term() const { return term_; }

  const cluster_record& cluster() const { return cluster_; }
  const std::map<std::string, job_record>& jobs() const { return jobs_; }

  void put(cluster_record changed, std::optional<failpoint> then = std::nullopt);
  /// The job's name must be in the cluster's record, which is how the next controller finds it.
  void put(job_record changed);
  void remove_job(const std::string& name);

  bool has_writes() const { return !writes_.empty(); }
  /// No change may follow until confirm() or undo().
  std::vector<record_write> take_writes();
  void confirm();
  void undo();

 private:
  /// Moves the job's record to `jobs_before_`, unless an earlier change has.
  void set_aside(const std::string& name);

  revision won_at_;
  revision term_ = 0;
  bool is_current_ = false;
  cluster_record cluster_;
  std::map<std::string, job_record> jobs_;
  std::vector<record_write> writes_;
  /// What the unconfirmed changes have replaced.
  std::optional<cluster_record> cluster_before_;
  std::map<std::string, std::optional<job_record>> jobs_before_;
};

}  // namespace meander
