#pragma once

// The atmosphere viewer's side of the node: docs/guide/atmosphere.md.

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "apps/server/api.hpp"

namespace meander {

/// Gives each viewer of a job a seat: a `grid_reduce` that it steers and taps. The first seat is the job's
/// own component `viewer`, and every other is a branch that lasts as long as its viewer stays. The job's
/// source is told what all of them look at. Thread-safe.
class viewer_seats {
 public:
  static constexpr int max_seats = 8;

  explicit viewer_seats(api_backend backend) : backend_(std::move(backend)) {}

  /// The reply streams the viewer's records, and gives the seat up when the server lets go of it.
  /// An empty view stands for what is being viewed already.
  http_reply join(const std::string& job, std::string_view view_json);
  /// Returns once the new view is in force.
  http_reply steer(const std::string& job, const std::string& viewer, std::string_view view_json);

 private:
  class lease;

  struct seat {
    std::string viewer;  ///< Never used again, so a late request cannot steer the seat's next viewer.
    options view;
    options last_good;  ///< What `view` goes back to when a change is refused.
  };

  struct audience {
    std::string source;
    std::map<int, seat> seats;
  };

  /// These two need the mutex, which keeps the job's queue in the order of the seats' changes.
  result<int> take_seat(const job_status& job, options view);
  result<std::uint64_t> aim(const std::string& job, int number);

  /// Null for a refused view, which must not stay: it would spoil every later request to the source.
  void settle(const std::string& job, const std::string& viewer, const options* committed);
  void leave(const std::string& job, int number);
  result<std::uint64_t> ask(const std::string& job, change wanted, std::string why) const;
  result<> await_commit(const std::string& job, const result<std::uint64_t>& aid) const;

  api_backend backend_;
  std::mutex mutex_;
  std::map<std::string, audience> audiences_;
  std::uint64_t last_viewer_ = 0;
};

}  // namespace meander
