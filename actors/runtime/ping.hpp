#pragma once

#include "storage/base/clock.hpp"

namespace meander::msg {

/// Times a link. The other node's router sends it back, and the sender's fills in `round_trip`, so it waits
/// in no mailbox and behind no records.
struct ping {
  instant sent{0};
  bool is_echo = false;
  duration round_trip{0};

  void serialize(auto& archive) { archive(sent, is_echo); }
};

}  // namespace meander::msg
