#pragma once

#include <string>
#include <vector>

#include "actors/stream/exchange/inbox.hpp"

namespace meander {

/// What a task with feedback inputs remembers between steps. A step's feedback is held, as part of the
/// task's checkpoint, until the next step that is not blank; so barriers and timers never change when it is
/// delivered.
///
/// The end of the input is held back until nothing circulates. Every task of the component hears from every
/// task before it, so all decide this alike.
class feedback_loop {
 public:
  struct saved {
    /// Each is an input's number and an encoded batch.
    std::vector<std::pair<std::uint16_t, std::string>> held;
    bool pending = false;
    bool stirring = false;
    bool withholds_end = false;

    void serialize(auto& archive) { archive(held, pending, stirring, withholds_end); }
  };

  explicit feedback_loop(std::uint16_t component) : component_(component) {}

  /// Adds what is held to a step of the other inputs, and holds back its watermark if need be.
  void release_into(inbox::step& next, timestamp previous_watermark);
  void hold(inbox::step feedback);
  /// Whether there must be another step, even without new input.
  bool circulates() const { return pending_ || withholds_end_; }

  saved save() const;
  /// Takes the task's own share of what one task held.
  result<> restore(const saved& from, const job_graph& graph, share own);

 private:
  void add(input_part part);

  std::uint16_t component_;
  /// By rising input.
  std::vector<input_part> held_;
  /// Since the last delivery: whether any task was fed back records, and whether anything before it stirred.
  bool pending_ = false;
  bool stirring_ = false;
  bool withholds_end_ = false;
};

}  // namespace meander
