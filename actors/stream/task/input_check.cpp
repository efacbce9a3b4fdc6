#include "actors/stream/task/input_check.hpp"

#include "actors/runtime/actor.hpp"

namespace meander {
namespace {

class input_checker final : public actor {
 public:
  input_checker(task_setup setup, const address& task)
      : actor(setup.node.router, setup.self), setup_(std::move(setup)), task_(task) {}

  runs_on threads() const override { return runs_on::elastic_pool; }
  std::optional<supervision> supervised_by() const override { return setup_.supervised_by(); }

 private:
  void receive(const address& /*from*/, message& content) override {
    if (!content.is<msg::start>()) return;
    const auto check = [&](const job_description& description) {
      return setup_.node.check_against_source(description, setup_.planned().name);
    };
    auto fits = check(*proposal_of(*setup_.plan->adapting));
    if (fits) return send<role::task>(task_, msg::input_checked{.fields = std::move(*fits)});
    // If the running job does not fit either, the files have changed, which is not the adaptation's fault.
    send<role::task>(task_, msg::input_checked{check(setup_.plan->description) ? fits.error().message : ""});
  }

  task_setup setup_;
  address task_;
};

}  // namespace

std::optional<msg::input_checked> input_check::verdict(const task_setup& task) {
  const adaptation& adapting = *task.plan->adapting;
  // Not a lookup: its table is part of its state, whatever has become of the file.
  const bool reads_files = task.planned().structure == structure::source && !task.planned().reads.empty();
  if (!reads_files || adapting.now != adaptation::stage::preparing || !proposal_of(adapting))
    return msg::input_checked{};
  if (std::exchange(aid_, adapting.aid) != adapting.aid) {
    answer_.reset();
    helper_.emplace(task, role::reader);
    task.node.router.spawn(std::make_unique<input_checker>(helper_->setup(), task.self));
  }
  return answer_;
}

void input_check::receive(const address& from, const msg::input_checked& reply) {
  if (!helper_ || from != helper_->self()) return;
  answer_ = reply;
  helper_.reset();
}

}  // namespace meander
