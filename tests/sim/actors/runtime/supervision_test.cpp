// What becomes of an actor that an exception has escaped.

#include <gmock/gmock.h>

#include "actors/runtime/restarter.hpp"
#include "tests/sim/rig.hpp"

namespace meander::test {
namespace {

using testing::HasSubstr;

node& node_named(rig& it, const std::string& name) {
  return *it.cluster.machine(name)->running();
}

void break_actor(rig& it, const std::string& name, address which) {
  message_router& router = node_named(it, name).router();
  which.node = router.node();
  router.send({which, which, msg::defect{"a bug"}});
}

/// Of the first actor of that role that gets mail.
address next_to_get_mail(rig& it, role wanted, std::uint16_t component) {
  std::optional<address> found;
  it.cluster.time().observe([&](const envelope& letter) {
    if (letter.to.role == wanted && letter.to.task.component == component) found = letter.to;
  });
  it.cluster.time().run_until([&] { return found.has_value(); }, it.cluster.time().now() + 5s);
  it.cluster.time().observe({});
  return found.value();
}

TEST(supervision, restarts_a_nodes_services_and_no_task_notices) {
  const std::string expected = undisturbed(chain_job, {longer});
  for (const bool embedded : {false, true}) {
    for (const role which :
         {role::controller, role::elector, role::supervisor, role::monitor, role::broker}) {
      SCOPED_TRACE(name_of(which));
      rig it({.embedded_store = embedded, .monitor_interval = 500ms});
      it.submit(chain_job, {longer});
      it.until_checkpoint();
      const std::string elected = it.cluster.status()->controller;
      const std::uint64_t aid = it.request({change::split("work", 2)});
      break_actor(it, elected, {.role = which});
      it.until_outcome(aid);
      it.adapt({change::migrate("work", "n3")});
      it.cluster.run_for(2s);
      const auto facts = it.cluster.view(it.cluster.time().wall_ms() - 1000);
      for (const node_facts& each : (*facts)->nodes) EXPECT_GT(each.history.latest().seconds, 0) << each.name;

      EXPECT_EQ(it.finish(), expected);
      EXPECT_EQ(it.status().components[0].tasks[0].restarts, 0U);
      EXPECT_FALSE(node_named(it, elected).notices().fatal);
      EXPECT_THAT(it.cluster.machine(elected)->actor_death().value().message,
                  HasSubstr("a bug; it starts again"));
    }
  }
}

TEST(supervision, ends_the_node_of_an_actor_that_keeps_failing) {
  rig it;
  const auto fail_times = [&](std::size_t count) {
    for (std::size_t each = 0; each < count; ++each) break_actor(it, "n2", {.role = role::controller});
    it.cluster.run_for(1s);
    return node_named(it, "n2").notices().fatal;
  };
  EXPECT_FALSE(fail_times(restarter::most_restarts));
  it.cluster.run_for(restarter::within);
  EXPECT_FALSE(fail_times(restarter::most_restarts));
  EXPECT_EQ(fail_times(1).value().message, "this node's controller has failed: a bug");
}

TEST(supervision, fails_the_job_of_a_task_a_reader_or_a_worker_and_spares_the_node) {
  const std::string job = R"(
components:
  numbers: {type: generate, rate: 100, fields: {k: n, v: 1}}
  work: {type: toil, input: numbers, tasks: 2}
  out: {type: discard, input: work}
)";
  const std::vector<std::tuple<role, std::uint16_t, std::string>> cases{
      {role::task, 2, "component 'out': its task has failed: a bug"},
      {role::worker, 1, "component 'work': its worker has failed: a bug"},
      {role::reader, 0, "component 'numbers': its reader has failed: a bug"}};
  for (const auto& [which, component, reason] : cases) {
    rig it({.nodes = 1});
    it.submit(job);
    it.until_checkpoint();
    break_actor(it, "n1", next_to_get_mail(it, which, component));
    const job_status last = it.until_end();
    EXPECT_EQ(last.state, job_state::failed);
    EXPECT_EQ(last.reason, reason);
    EXPECT_FALSE(node_named(it, "n1").notices().fatal);
  }
}

TEST(supervision, restarts_a_policy) {
  rig it({.nodes = 1, .monitor_interval = 500ms});
  it.submit(chain_job + "policies: [{type: balance}]", {longer, "work.node=n1"});
  const address first = next_to_get_mail(it, role::policy, 0);
  break_actor(it, "n1", first);
  it.until("a restart", [](const job_status& job) { return job.policies.at(0).restarts == 1; });
  EXPECT_NE(next_to_get_mail(it, role::policy, 0), first);
}

template <class Message>
struct handler_of {
  void operator()(const Message& /*content*/) const {}
};

// What does not compile.
static_assert(taken_by<msg::read_chunk, role::reader> && !taken_by<msg::read_chunk, role::task>);
static_assert(taken_by<msg::work, role::task, role::worker> && !taken_by<msg::tap, role::task, role::worker>);
static_assert(
    implemented_by<interface_of<role::reader>, handler_of<msg::read_chunk>, handler_of<msg::start>>);
static_assert(!implemented_by<interface_of<role::reader>, handler_of<msg::start>>);
static_assert(!implemented_by<interface_of<role::reader>, handler_of<msg::read_chunk>, handler_of<msg::tap>>);

}  // namespace
}  // namespace meander::test
