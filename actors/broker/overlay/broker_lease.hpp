#pragma once

#include "actors/broker/overlay/store_client.hpp"

namespace meander::overlay {

/// Keeps a key in the store that shows this run of the node to be alive, for as long as that is wanted.
class broker_lease {
 public:
  broker_lease(broker_context& context, store_client& store)
      : context_(context), store_(store), step_(context.timers, [this] { step(); }) {}

  void want(bool wanted);
  /// 0 unless the key is in the store, for all it knows.
  lease_id held() const { return is_shown_ ? lease_ : 0; }
  /// Takes a new lease. The old one is not revoked: a store that has gone back may have given it to another.
  void start_over();

 private:
  void step();
  void grant();
  void show();
  void renew();
  /// Goes on with the next step, after `pause`.
  void resume(duration pause);

  broker_context& context_;
  store_client& store_;
  deferred_task step_;
  bool is_wanted_ = false;
  bool is_calling_ = false;
  lease_id lease_ = 0;
  bool is_shown_ = false;
};

}  // namespace meander::overlay
