#include "actors/broker/overlay/broker_lease.hpp"

namespace meander::overlay {
namespace {

constexpr duration renewal_interval = duration(broker_lease_lifetime) / 4;

}  // namespace

void broker_lease::want(bool wanted) {
  if (std::exchange(is_wanted_, wanted) != wanted) step_.soon();
}

void broker_lease::start_over() {
  lease_ = 0;
  is_shown_ = false;
  store_.note_gap();
  step_.soon();
}

void broker_lease::step() {
  if (is_calling_) return;
  if (is_wanted_) {
    is_calling_ = true;
    return lease_ == 0 ? grant() : is_shown_ ? renew() : show();
  }
  // If this fails, the lease runs out by itself.
  if (lease_ != 0)
    store_.call_for_change({.what = store_call::kind::revoke_lease, .lease = lease_}, [](auto&) {});
  lease_ = 0;
  is_shown_ = false;
}

void broker_lease::grant() {
  store_.call_for_change({.what = store_call::kind::grant_lease}, [this](const store_answer& answer) {
    if (!answer.failed) lease_ = answer.number;
    resume({});
  });
}

void broker_lease::show() {
  store_call request = writing(keys::alive + std::to_string(lease_), 0, encode(context_.self.boot));
  request.lease = lease_;
  store_.call_for_change(std::move(request), [this](const store_answer& answer) {
    if (failed_as(answer, failure::kind::missing)) lease_ = 0;
    // A conflict is with our own earlier attempt, whose answer was lost.
    is_shown_ = !answer.failed || failed_as(answer, failure::kind::conflict);
    if (is_shown_) context_.world.reach(failpoint::broker_leased);
    context_.review.soon();
    resume({});
  });
}

void broker_lease::renew() {
  store_.call({.what = store_call::kind::renew_lease, .lease = lease_}, [this](const store_answer& answer) {
    if (!failed_as(answer, failure::kind::missing))
      return resume(answer.failed ? retry_pause : renewal_interval);
    start_over();
    resume({});
  });
}

void broker_lease::resume(duration pause) {
  is_calling_ = false;
  step_.within(is_wanted_ ? pause : duration::zero());
}

}  // namespace meander::overlay
