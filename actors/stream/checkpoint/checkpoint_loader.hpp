#pragma once

#include <map>
#include <string>
#include <vector>

#include "actors/runtime/message_sender.hpp"
#include "actors/stream/checkpoint/checkpoint_messages.hpp"

namespace meander {

/// Gets from a starting task's replica the parts of the stable checkpoint that overlap its key groups. They
/// come a slice at a time, so that the state is never in memory twice.
class checkpoint_loader {
 public:
  /// What a part holds besides state.
  struct part_notes {
    std::string progress;
    /// Whether it has any of the task's key groups.
    bool overlaps = false;
    /// Each part's counts go to one task: that of its own number, so that none falls when the layout changes.
    bool gives_counts = false;
  };

  checkpoint_loader(const address& self, message_sender& out) : self_(self), out_(out) {}

  /// Asks again with each plan, which may name holders that the last did not.
  void follow(const job_record& plan);
  /// Returns whether the slice is the next of its part, and so must be restored. Fails if a part that is
  /// needed cannot be had.
  result<bool> receive(const msg::checkpoint_loaded& slice);
  bool is_done() const;
  /// Requires that it is done.
  std::vector<part_notes> take_notes();

 private:
  struct loading {
    /// Its groups are those that have yet to come.
    msg::load_checkpoint request;
    part_notes notes;

    bool is_done() const { return request.groups.first == request.groups.end; }
  };

  void ask(const loading& part);

  address self_;
  message_sender& out_;
  /// The same manifests in every plan, since the stable step waits for the task.
  std::map<segment_id, loading> parts_;
};

}  // namespace meander
