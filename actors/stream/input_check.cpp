#include "actors/stream/input_check.hpp"

#include "actors/runtime/actor.hpp"

namespace meander {
namespace {

const std::optional<job_description>& proposal_of(const adaptation& adapting) {
  return adapting.amended ? adapting.amended : adapting.swapped;
}

class input_checker final : public actor {
 public:
  input_checker(task_setup setup, const address& task)
      : actor(setup.node.post, setup.self), setup_(std::move(setup)), task_(task) {}

 private:
  void receive(const address& /*from*/, message& content) override {
    if (!std::holds_alternative<msg::start>(content)) return;
    const auto check = [&](const job_description& description) {
      return setup_.node.check_against_source(description, setup_.planned().name);
    };
    const result<> fits = check(*proposal_of(*setup_.plan->adapting));
    // If the running job does not fit either, the files have changed, which is not the adaptation's fault.
    send(task_, msg::input_checked{!fits && check(setup_.plan->description) ? fits.error().message : ""});
  }

  task_setup setup_;
  address task_;
};

}  // namespace

std::optional<std::string> input_check::verdict(const task_setup& task) {
  const adaptation& adapting = *task.plan->adapting;
  // Not a lookup: its table is part of its state, whatever has become of the file.
  const bool reads_files = task.planned().structure == structure::source && !task.planned().reads.empty();
  if (!reads_files || adapting.now != adaptation::stage::preparing || !proposal_of(adapting)) return "";
  if (std::exchange(aid_, adapting.aid) != adapting.aid) {
    misfit_.reset();
    helper_.emplace(task, role::reader);
    task.node.post.spawn(std::make_unique<input_checker>(helper_->setup(), task.self));
  }
  return misfit_;
}

void input_check::receive(const address& from, const msg::input_checked& reply) {
  if (!helper_ || from != helper_->self()) return;
  misfit_ = reply.misfit;
  helper_.reset();
}

}  // namespace meander
