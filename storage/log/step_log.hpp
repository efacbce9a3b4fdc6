#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "storage/kv/database.hpp"

namespace meander {

/// Steps count from 1. Step 0 stands for "before the first".
using step_number = std::uint64_t;

struct log_entry {
  step_number step = 0;
  std::string bytes;

  bool operator==(const log_entry&) const = default;
  void serialize(auto& archive) { archive(step, bytes); }
};

/// An I-Structure on disk: position n holds the bytes of step n. Origin logs and the older part of message
/// logs are step logs.
///
/// Writers have an epoch. A position is written once per epoch, and a writer is refused (`conflict`) once
/// the log has seen a higher one. Writes are staged in a caller's batch, so that many logs share one sync;
/// if that batch fails, drop this object and open the log again. Not thread-safe.
class step_log {
 public:
  using reader = std::function<void(result<std::string>)>;

  /// `job` is the incarnation of the job that the log belongs to. `data` must outlive the log.
  static result<step_log> open(database& data, std::uint64_t job, const std::string& name);
  /// The incarnations that have logs here.
  static result<std::vector<std::uint64_t>> jobs(database& data);
  /// Erases every log of a job.
  static result<> erase_all(database& data, std::uint64_t job);

  /// Refuses writers below `epoch` from now on.
  result<> fence(std::uint64_t epoch, write_batch& batch);
  /// Repeating a put is harmless; other bytes at a position that this epoch wrote are a `conflict`.
  /// A trimmed position is ignored.
  result<> put(std::uint64_t epoch, log_entry entry, write_batch& batch);
  /// Fences, and makes `entries` the log's whole content.
  result<> replace(std::uint64_t epoch, std::vector<log_entry> entries, write_batch& batch);
  /// Erases the positions up to and including `step`.
  void trim(step_number step, write_batch& batch);
  /// Tells the log that the staged batch was written, which answers the waiting readers.
  void committed();

  /// Calls `deliver` once the position is there: at once, or from committed(). A trimmed one is `missing`.
  void get(step_number step, reader deliver);
  /// Every committed entry after `step`, in order. Raises `*written_in` to the epoch of each one's writer.
  result<std::vector<log_entry>> entries_after(step_number step, std::uint64_t* written_in = nullptr) const;

  /// The highest epoch seen; 0 for a log that was never written.
  std::uint64_t epoch() const;
  /// The highest position that was trimmed.
  step_number trimmed() const { return header_.trimmed; }

 private:
  struct header {
    std::uint64_t epoch = 0;
    step_number trimmed = 0;

    void serialize(auto& archive) { archive(epoch, trimmed); }
  };

  /// Who wrote a position, and what.
  struct stamp {
    std::uint64_t epoch = 0;
    std::uint64_t checksum = 0;
  };

  step_log(database& data, std::uint64_t job, std::string name);

  std::string header_key() const;
  std::string entry_key(step_number step) const;
  std::string entries_end() const;
  failure named(failure cause) const;
  result<> check_write_once(step_number step, stamp wanted) const;
  void stage(log_entry entry, stamp written, write_batch& batch);
  bool can_answer(step_number step) const;
  result<std::string> read(step_number step) const;

  database* data_;
  std::string name_;
  std::string prefix_;
  /// Like `positions_`, this includes the staged changes.
  header header_;
  std::uint64_t epoch_at_open_ = 0;
  /// Positions written before the log was opened have no stamp, so that opening reads no entry.
  std::map<step_number, std::optional<stamp>> positions_;
  std::set<step_number> staged_;
  std::multimap<step_number, reader> waiting_;
};

}  // namespace meander
