#pragma once

#include <array>
#include <mutex>
#include <thread>

#include "actors/broker/client/broker_port.hpp"
#include "actors/control/node/local_node.hpp"
#include "apps/server/api.hpp"
#include "apps/server/http/server.hpp"

namespace meander {

/// A status in which every field is set, and differs from its neighbours.
inline cluster_status sample_status() {
  const task_status busy{
      "a", 1, {5120, 96, 2, 3, 0xf00000000000001f, 0xe1, "gauges.csv line 7: no date", "line 9"}};
  const job_status rivers{
      .name = "rivers",
      .state = job_state::waiting,
      .reason = "node b is down",
      .faulty = true,
      .started = true,
      .replicas = 2,
      .copies = 1,
      .step = 812,
      .stable_step = 790,
      .components = {{"weekly", "aggregate", "keyed", false, {busy, {"b", 0, {10, 4}}}},
                     {"out", "file_sink", "sequential", true, {{"a", 0, {100}}}},
                     {"high", "filter", "stateless", false, {{"a", 0, {7}}, {"c", 0, {7}}}, 2}},
      .single_points_of_failure = {"weekly.jsonl on a"},
      .history = {{6, "split weekly from 1 to 2 tasks", "ann by HTTP", "it lags",
                   adaptation_entry::outcome::committed, "", 1'500'000'000'000,
                   std::chrono::milliseconds(1250), std::chrono::microseconds(8513)}}};
  return {.controller = "a",
          .store_trouble = "etcd is slow",
          .nodes = {{"a", true, "127.0.0.1:1", {{"zone", "east"}}, ""},
                    {"b", false, "127.0.0.1:2", {}, "disk full"},
                    {"c", true, "127.0.0.1:3", {}, "", true, {"rivers/high/1"}, {"rivers/out is pinned"}}},
          .jobs = {rivers},
          .single_points_of_failure = {"the store on a"}};
}

/// A node that records what it is asked, served on a free loopback port.
class fake_node final : public local_node {
 public:
  struct script {
    cluster_status cluster = sample_status();
    bool joined = true;
    /// So many calls find no controller, before any succeeds.
    int elections = 0;
    std::optional<failure> refusal;
    /// Without it, a tap idles until its reader leaves.
    std::function<result<>(const tap_reader&)> tap;

    /// How each adaptation fares: every status shows the next of these, until the last.
    std::vector<adaptation_entry> course{{.aid = 7, .state = adaptation_entry::outcome::committed}};

    std::vector<std::string> calls;
    adaptation_request asked;
    job_description submitted;
    submit_options how;
  };

  explicit fake_node(http_settings settings = {}, bool takes_jobs = true) {
    settings.listen = {"127.0.0.1", 0};
    server_ = std::move(*http_server::bind(settings));
    server_->serve(api_routes({.cluster = this,
                               .tap = std::bind_front(&fake_node::tap, this),
                               .ready = [this] { return joined(); },
                               .takes_jobs = takes_jobs}));
  }

  const host_and_port& address() const { return server_->address(); }
  void edit(const std::function<void(script&)>& change) {
    const std::lock_guard lock(mutex_);
    change(script_);
  }
  script seen() const {
    const std::lock_guard lock(mutex_);
    return script_;
  }

  result<cluster_status> status() override {
    const result<> allowed = note("status");
    if (!allowed) return allowed.error();
    const std::lock_guard lock(mutex_);
    cluster_status shown = script_.cluster;
    if (script_.asked.changes.empty()) return shown;
    shown.jobs[0].history.push_back(script_.course.front());
    if (script_.course.size() > 1) script_.course.erase(script_.course.begin());
    return shown;
  }
  result<submit_receipt> submit(const job_description& job, const submit_options& how) override {
    if (const result<> allowed = note("submit"); !allowed) return allowed.error();
    edit([&](script& now) {
      now.submitted = job;
      now.how = how;
    });
    return submit_receipt{job.name(), submit_receipt::outcome::resumed, 2, 17};
  }
  result<> stop(const std::string& job) override { return note("stop " + job); }
  result<> cancel(const std::string& job) override { return note("cancel " + job); }
  result<std::shared_ptr<const cluster_facts>> view(std::int64_t /*since*/) override {
    return failure{failure::kind::missing, "nothing was measured"};
  }
  result<> set_policy(const std::string& job, const std::string& name, const options& entry) override {
    return note((entry ? "attach " : "detach ") + job + " " + name);
  }
  result<> remove(const std::string& job) override { return note("remove " + job); }
  result<std::string> rejects(const std::string& /*job*/) override { return std::string(); }
  result<> promote(const std::string& node) override { return note("promote " + node); }
  result<> forget(const std::string& node) override { return note("forget " + node); }
  result<std::uint64_t> adapt(const std::string& job, const adaptation_request& request) override {
    if (const result<> allowed = note("adapt " + job); !allowed) return allowed.error();
    edit([&](script& now) { now.asked = request; });
    return seen().course.front().aid;
  }
  result<> abort_adaptation(const std::string& job, std::uint64_t aid) override {
    return note("abort " + job + " " + std::to_string(aid));
  }
  result<> drain(const std::string& node, drain_order order) override {
    return note(std::array{"drain ", "drain until restart ", "undrain "}.at(static_cast<std::size_t>(order)) +
                node);
  }
  result<> tap(const std::string& /*job*/, const std::string& /*component*/,
               const tap_reader& reader) override {
    if (const auto play = seen().tap) return play(reader);
    while (reader("", 0)) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return {};
  }
  broker_port broker() const override { throw std::logic_error("this node has no broker"); }
  std::vector<std::string> replica_of() const override { return {}; }
  bool joined() const override { return seen().joined; }
  std::optional<failure> fatal() const override { return std::nullopt; }

 private:
  result<> note(const std::string& call) {
    const std::lock_guard lock(mutex_);
    script_.calls.push_back(call);
    if (script_.elections-- > 0) return failure{failure::kind::unavailable, "no controller"};
    return script_.refusal ? result<>(*script_.refusal) : result<>();
  }

  mutable std::mutex mutex_;
  script script_;
  std::unique_ptr<http_server> server_;
};

}  // namespace meander
