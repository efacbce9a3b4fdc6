#pragma once

#include <mutex>
#include <thread>

#include "actors/control/local_node.hpp"
#include "apps/meander/http/api.hpp"
#include "apps/meander/http/server.hpp"

namespace meander {

/// A status in which every field is set, and differs from its neighbours.
inline cluster_status sample_status() {
  const task_status busy{.node = "a",
                         .restarts = 1,
                         .counts = {.in = 5120,
                                    .out = 96,
                                    .rejected = 2,
                                    .late = 3,
                                    .digest = 0xf00000000000001f,
                                    .input_digest = 0xe00000000000002e,
                                    .first_rejection = "gauges.csv line 7: no date",
                                    .first_late = "line 9"}};
  const job_status rivers{.name = "rivers",
                          .state = job_state::waiting,
                          .reason = "node b is down",
                          .faulty = true,
                          .started = true,
                          .replicas = 2,
                          .copies = 1,
                          .step = 812,
                          .stable_step = 790,
                          .components = {{"weekly", "aggregate", "keyed", false, {busy, {"b", 0, {10, 4}}}},
                                         {"out", "file_sink", "sequential", true, {{"a", 0, {100}}}}},
                          .single_points_of_failure = {"weekly.jsonl on a"}};
  return {.controller = "a",
          .store_trouble = "etcd is slow",
          .nodes = {{"a", true, "127.0.0.1:1", {{"zone", "east"}}, ""},
                    {"b", false, "127.0.0.1:2", {}, "disk full"}},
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

    std::vector<std::string> calls;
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
    return allowed ? result<cluster_status>(seen().cluster) : allowed.error();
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
  result<> forget(const std::string& node) override { return note("forget " + node); }
  result<> tap(const std::string& /*job*/, const std::string& /*component*/,
               const tap_reader& reader) override {
    if (const auto play = seen().tap) return play(reader);
    while (reader("", 0)) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return {};
  }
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
