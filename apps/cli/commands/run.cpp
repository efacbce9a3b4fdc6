#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "actors/control/node/last_run.hpp"
#include "actors/control/node/local_node.hpp"
#include "actors/engine/plan/node_files.hpp"
#include "actors/engine/plan/record_check.hpp"
#include "apps/cli/commands/commands.hpp"
#include "apps/cli/commands/run_nodes.hpp"
#include "apps/cli/console/allocator.hpp"
#include "apps/client/remote_gateway.hpp"
#include "apps/forms/json_forms.hpp"
#include "apps/forms/reports.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/server/console_routes.hpp"
#include "apps/server/event_api.hpp"
#include "apps/server/overlay_api.hpp"
#include "apps/setup/job_flags.hpp"
#include "apps/setup/serving_flags.hpp"
#include "apps/setup/this_process.hpp"

namespace meander {
namespace {

constexpr const char* how_to_go_on =
    "Nothing was deleted. Once the cause is gone, run the job again to resume.";

/// A progress line would run into records that go to the same terminal.
bool prints_to_terminal(const job_graph& graph) {
  return ::isatty(STDOUT_FILENO) == 1 && std::ranges::any_of(graph.components, [](const auto& component) {
           return std::ranges::count(component.blueprint.writes, "-") > 0;
         });
}

bool only_prints(const job_graph& graph) {
  return std::ranges::all_of(graph.components, [](const auto& component) {
    const blueprint& design = component.blueprint;
    return design.output != nullptr ? design.writes.empty() : design.writes == std::vector<std::string>{"-"};
  });
}

class job_run {
 public:
  /// Refuses every mistake that it can find, before anything is created.
  explicit job_run(const arguments& given)
      : how_(read_start(given, submit_mode::rerun)),
        job_(check_job(given)),
        folder_(need(absolute_path(given.text("data", ".meander/" + job_.graph.name)))),
        last_run_(job_.description, job_.graph, files_, folder_),
        as_json_(given.on("json")),
        page_(given.text("page")) {
    if (!last_run_.goes_on(how_.mode))
      check_against_records(job_.description, job_.types.installed.types, files_);
    if (given.has("nodes")) plan_ = plan_nodes(job_, given["nodes"], folder_);
    if (plan_ && uses_brokers(job_.graph)) plan_->flags.emplace_back("--broker");
    if (given.has("http")) serving_ = read_http_settings(given, read_credentials(given, local_node_name));
    apply_log_flags(given, log_level::off);
  }

  int to_the_end(const std::stop_token& interrupt) {
    open_cluster();
    const submit_receipt receipt = need_valid(last_run_.submit(*cluster_, how_));
    say(describe(receipt));
    const job_status last = follow(interrupt);
    if (last.state == job_state::finished) last_run_.note_finish();
    if (has_lost_its_reader(last)) return give_up(last);
    if (as_json_) print(json_text(need(cluster_->status())));
    if (receipt.what != submit_receipt::outcome::already_finished) return conclude(last);
    say(loss_report(last));
    return exit_done;
  }

  /// Lets a client that waits for the job, such as `meander stop`, see its end before the server goes.
  void linger() const {
    if (server_) std::this_thread::sleep_for(std::chrono::milliseconds(250));
  }

 private:
  void open_cluster() {
    if (serving_) server_ = need(http_server::bind(*serving_));
    const std::vector<planned_node> layout = plan_ ? plan_->nodes : std::vector<planned_node>();
    check_same_layout(folder_, layout, how_.mode);
    tap_function tap;
    std::vector<http_route> broker_routes;
    if (plan_) {
      auto nodes = start_nodes(*plan_, job_.graph.name);
      tap = std::bind_front(&remote_cluster::tap, nodes.get());
      broker_routes = event_routes(gateway_to(node_rotation({nodes->endpoint()}, std::chrono::seconds(10))));
      broker_routes.push_back({"GET", "/v1/brokers", [asked = nodes.get()](const http_request&) {
                                 const auto status = asked->call({.path = "/v1/brokers"});
                                 return status ? http_reply{.body = *status} : error_reply(status.error());
                               }});
      cluster_ = std::move(nodes);
    } else {
      return_memory_promptly();
      node_settings settings{.name = local_node_name, .await_submit = true};
      settings.broker.joins = uses_brokers(job_.graph);
      auto node = need(local_node::open(std::move(settings), job_.types.installed, {.data_folder = folder_}));
      tap = std::bind_front(&local_node::tap, node.get());
      broker_routes = event_routes(gateway_to(node->broker()));
      for (http_route& route : overlay_routes(node->broker())) broker_routes.push_back(std::move(route));
      cluster_ = std::move(node);
    }
    record_layout(folder_, layout);
    if (!server_) return;
    // This process may touch any file, so it takes no jobs from others.
    auto routes =
        console_routes({.cluster = cluster_.get(), .tap = tap, .takes_jobs = false}, job_.types.installed);
    for (http_route& route : broker_routes) routes.push_back(std::move(route));
    server_->serve(std::move(routes));
    say("Serving HTTP at " + server_->url());
    if (!page_.empty()) say("Open " + server_->url() + page_);
  }

  job_status follow(const std::stop_token& interrupt) {
    progress_line line(!prints_to_terminal(job_.graph));
    std::string told;
    bool stopping = false;
    const auto progress = [&](const job_status& job) {
      if (interrupt.stop_requested() && !std::exchange(stopping, true)) {
        line.clear();
        say(job.name + ": stopping after a last checkpoint; a second signal ends it at once");
      }
      if (job.state == job_state::waiting && job.started && !job.faulty && job.reason != told) {
        told = job.reason;
        line.clear();
        say(job.name + ": " + state_and_reason(job));
      }
      line.show(progress_text(job));
      // A job that is waiting for input would not notice.
      if (has_lost_its_reader(job)) (void)cluster_->cancel(job.name);
    };
    return need(see_through(*cluster_, job_.graph.name, interrupt, progress));
  }

  /// As in `meander run job.yaml | head`.
  bool has_lost_its_reader(const job_status& job) const {
    const bool has_own_trouble =
        job.state == job_state::failed && job.reason.find("standard output") == std::string::npos;
    return job.state != job_state::finished && !has_own_trouble && only_prints(job_.graph) &&
           standard_output_is_closed();
  }

  /// The next run has another reader, who wants the output from its start.
  int give_up(const job_status& job) {
    if (job.state != job_state::cancelled) need(cluster_->cancel(job.name));
    say(job.name + ": ended early, since standard output was closed by the program that read it");
    return exit_done;
  }

  int conclude(const job_status& job) const {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - began_;
    say(summary_report(job));
    if (job.state == job_state::finished) {
      say(fmt::format("{}: finished in {:.2f} s", job.name, elapsed.count()));
      return exit_done;
    }
    if (job.state == job_state::stopped && job.reason.empty()) {
      say(fmt::format("{}: stopped at step {} after {:.2f} s{}", job.name, job.stable_step, elapsed.count(),
                      page_.empty() ? "; run it again to resume" : ""));
      return exit_done;
    }
    if (job.state == job_state::cancelled) {
      say(job.name + ": cancelled; its output stays");
      return exit_failed;
    }
    const char* verdict = job.state == job_state::failed ? "failed" : "cannot go on";
    say(fmt::format("{}: {}: {}\n{}", job.name, verdict, printable(job.reason),
                    page_.empty() ? how_to_go_on : ""));
    return exit_failed;
  }

  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  submit_options how_;
  checked_job job_;
  std::string folder_;
  node_files files_{system_disk(), file_access::everything()};
  last_run last_run_;
  bool as_json_;
  std::string page_;  ///< Given by `meander view`.
  std::optional<local_cluster_plan> plan_;
  std::optional<http_settings> serving_;
  std::unique_ptr<cluster_client> cluster_;
  std::unique_ptr<http_server> server_;  ///< Uses cluster_, so it is destroyed first.
};

int run(const arguments& given) {
  const std::stop_token interrupt = stop_on_signals();
  job_run job(given);
  const int status = exit_status_of([&] { return job.to_the_end(interrupt); });
  job.linger();
  exit_soon(status);
  return status;
}

}  // namespace

command run_command() {
  const parameters own{{"data", "DIR", "The folder for logs and checkpoints (default: .meander/JOB)"},
                       {"nodes", "N", "Run on N local node processes"},
                       set_flag(),
                       {"json", "", "Print the last status as JSON"}};
  const parameters serving =
      parameters{{"http", "HOST:PORT", "Serve the dashboard and the HTTP API while the job runs"}} +
      log_flags("off");
  return {.name = "run",
          .summary = "Run a job on this machine, or resume it",
          .example = "meander run rivers.yaml --set weekly.tasks=4",
          .operands = {job_file_operand()},
          .flags = own + start_flags() + plugin_flags() + serving + credential_flags(),
          .run = run};
}

}  // namespace meander
