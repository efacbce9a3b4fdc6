#include "tests/sim/harness/trial.hpp"

#include <fmt/core.h>
#include <boost/core/demangle.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>
#include <stdexcept>

#include <meander/json.hpp>

#include "actors/control/adaptation/change_text.hpp"
#include "actors/simulation/kit/test_files.hpp"
#include "tests/sim/harness/components.hpp"
#include "tests/sim/harness/random_changes.hpp"
#include "tests/sim/harness/random_faults.hpp"
#include "tests/sim/harness/random_job.hpp"
#include "tests/support/tables.hpp"

namespace meander::test {
namespace {

using namespace std::chrono_literals;

/// Once the faults have healed, the job must end within this time. It covers a lease, several heartbeat
/// timeouts and retries, and the job's own length.
constexpr duration recovery_bound = 10s;

struct broken_promise : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void promise(bool holds, const std::string& otherwise) {
  if (!holds) throw broken_promise(otherwise);
}

std::string summarise(const result<cluster_status>& shown) {
  if (!shown) return shown.error().message;
  const job_status* job = shown->job("job");
  if (job == nullptr) return "no job";
  std::string text = fmt::format("controller {}, state {}, step {}, stable {}, '{}';", shown->controller,
                                 static_cast<int>(job->state), job->step, job->stable_step, job->reason);
  for (const component_status& component : job->components) {
    for (const task_status& task : component.tasks) {
      text += fmt::format(" {}@{}+{}:{}", component.name, task.node, task.restarts, task.counts.in);
    }
  }
  for (const adaptation_entry& entry : job->history) {
    text +=
        fmt::format("\n  {} {}: {} {}", entry.aid, entry.what, static_cast<int>(entry.state), entry.detail);
  }
  return text;
}

class trial {
 public:
  trial(std::uint64_t seed, bool with_faults, bool verbose)
      : random_(seed),
        with_faults_(with_faults),
        verbose_(verbose),
        job_(with_faults && random_.one_in(3) ? random_job::live(random_) : random_job::repeatable(random_)),
        settings_{.seed = seed,
                  .nodes = static_cast<std::size_t>(random_.one_in(8) ? 1 : random_.between(2, 4)),
                  .embedded_store = random_.one_in(3)},
        replicas_(std::min<std::size_t>(settings_.nodes, random_.pick(std::array{1, 2, 2, 2, 3}))) {
    // Tiny bounds make logs spill, evict and fill up.
    if (random_.one_in(3)) settings_.bounds.message_memory_bytes = 4000;
    if (random_.one_in(3)) settings_.bounds.message_disk_bytes = 1500;
    if (random_.one_in(5)) settings_.bounds.origin_bytes = 1500;
    if (seed % 7 < 3) settings_.bounds.spool_bytes = 1000;
    if (seed % 2 == 0) settings_.bounds.save_slice_bytes = 100;
    if (seed % 3 == 0) settings_.bounds.checkpoint_slice_bytes = 1000;
    if (seed % 5 != 0) settings_.bounds.fragment_bytes = seed % 5 == 1 ? 500 : 1;
    if (seed % 7 < 2) settings_.bounds.call_records = 1 + 2 * (seed % 7);
    for (const std::string& name : job_.senders()) outside_.senders[name].count = job_.records();
  }

  trial_outcome run() {
    const auto types = simulation_types(outside_);
    simulated_cluster cluster(settings_, types);
    cluster_ = &cluster;
    outside_.time = &cluster.time();
    if (verbose_) cluster.time().observe([this](const envelope& letter) { trace(letter); });
    try {
      const job_status last = disturb();
      for (const auto& machine : cluster.machines()) {
        if (const auto death = machine->actor_death())
          promise(false, machine->name() + ": " + death->message);
      }
      if (job_.senders().empty()) check_against_plain_run(last, types);
      if (!job_.senders().empty()) check_live_output();
      if (!outcome_.stopped_loudly) check_data_is_freed(last);
    } catch (const broken_promise& cause) {
      outcome_.violation =
          fmt::format("{}\n{} nodes, {} replicas, {} store\n{}{}status: {}", cause.what(), settings_.nodes,
                      replicas_, settings_.embedded_store ? "embedded" : "separate", job_.text(), story_,
                      summarise(cluster.status()));
    }
    outcome_.fingerprint = cluster.time().fingerprint();
    outcome_.reached = cluster.world().reached;
    outcome_.crashed_at = cluster.world().crashed_at;
    return outcome_;
  }

 private:
  void tell(const std::string& event) {
    const std::string line = fmt::format("{:9.1f} ms  {}\n", cluster_->time().now().count() / 1000.0, event);
    story_ += line;
    if (verbose_) fmt::print("{}", line);
  }

  void trace(const envelope& letter) const {
    const auto name = [&](const address& where) {
      const auto owner = std::ranges::find_if(cluster_->machines(), [&](const auto& machine) {
        return machine->running() != nullptr && machine->running()->router().node() == where.node;
      });
      const std::string task =
          fmt::format(" {}/{}{}", where.task.component, where.task.serial, where.instance != 0 ? "'" : "");
      return fmt::format("{} {}{}", owner == cluster_->machines().end() ? "gone" : (*owner)->name(),
                         name_of(where.role), where.task.job != 0 ? task : "");
    };
    const auto type = boost::core::demangle(letter.content.type().name());
    fmt::print("{:9.1f} ms    {} -> {}: {}\n", cluster_->time().now().count() / 1000.0, name(letter.from),
               name(letter.to), type.substr(type.rfind(':') + 1));
  }

  job_status disturb() {
    fault_source faults(random_, settings_, replicas_);
    // Some failpoints are passed only while the cluster forms or the job is submitted.
    if (with_faults_ && !faults.only_kills() && random_.one_in(3)) strike(faults.next_crash());
    promise(cluster_->await_nodes(), "the cluster did not form");
    // Or a first node that has lost its disk would found a cluster while the others are down.
    if (settings_.embedded_store && settings_.nodes > 1) cluster_->machine("n1")->join("n2:7400");
    submit(submit_mode::create);
    watch_output();

    const bool adapts = !faults.only_kills() && !random_.one_in(3);
    for (std::int64_t left = with_faults_ ? random_.between(1, 6) : 0; left > 0; --left) {
      cluster_->run_for(random_.between(0ms, random_.one_in(4) && !adapts ? 900ms : 100ms));
      if (!faults.only_kills() && random_.one_in(2)) {
        strike(faults.next_snapshot());
        cluster_->run_for(random_.between(0ms, random_.one_in(3) ? 600ms : 60ms));
      }
      if (adapts) adapt(faults);
      if (adapts && random_.one_in(2)) continue;
      if (faults.only_kills() || !random_.one_in(8)) {
        strike(faults.next(settings_.embedded_store ? cluster_->status() : failure{}));
      } else if (random_.one_in(2)) {
        tell("the store fails");
        cluster_->fail_store(random_.between(1ms, 3s));
      } else if (!corrupted_) {
        resume_with_another_layout();
      }
    }
    if (with_faults_) cluster_->run_for(random_.between(0ms, 1s));
    tell("heal");
    heal();

    auto last = cluster_->run_to_end("job", recovery_bound);
    // With a damaged copy and a wiped one, the job may rightly wait for the disk that will never return.
    if (const auto shown = last || !corrupted_ || !wiped_ ? failure{} : cluster_->status())
      last = *shown->job("job");
    promise(last.has_value(), "progress did not resume after the faults had healed");
    outcome_.stopped_loudly = corrupted_ && last->reason.find("damaged") != std::string::npos;
    promise(last->state == job_state::finished || outcome_.stopped_loudly,
            "the job did not finish: " + last->reason);
    read_output();
    promise(history_.empty(), history_);
    if (faults.only_kills()) check_restarts(*last);
    for (const adaptation_entry& entry : last->history) {
      promise(entry.has_ended() || outcome_.stopped_loudly,
              fmt::format("adaptation {} never ended", entry.aid));
      promise(entry.why.find("outvoted") == std::string::npos, "a sound copy was outvoted");
      if (entry.state == adaptation_entry::outcome::committed && entry.detail.empty()) ++outcome_.adaptations;
    }
    return *last;
  }

  /// Of two nodes the first holds the store, so after the loss of its disk an operator promotes the other.
  void heal() {
    cluster_->heal();
    if (!std::exchange(may_need_promotion_, false)) return;
    cluster_->run_for(2 * settings_.heartbeat_timeout);
    for (const instant deadline = cluster_->time().now() + recovery_bound;; cluster_->run_for(50ms)) {
      const result<> promoted = cluster_->promote("n2");
      if (promoted) tell("n2 is promoted");
      if (promoted || promoted.failed_as(failure::kind::conflict)) return;
      promise(cluster_->time().now() < deadline, "n2 was not promoted: " + promoted.error().message);
    }
  }

  void strike(const fault& blow) {
    tell(describe(blow));
    const auto struck = cluster_->strike(blow, "job");
    if (struck && *struck && blow.what != fault::kind::snapshot) ++outcome_.faults_struck;
    may_need_promotion_ |=
        settings_.embedded_store && settings_.nodes == 2 && blow.node == "n1" && loses_disk(blow);
    struck_nodes_.insert(blow.node);
    wiped_ = wiped_ || blow.wipe;
    corrupted_ = corrupted_ || (blow.what == fault::kind::disk && blow.disk == disk_fault::corrupt);
  }

  void adapt(fault_source& faults) {
    const auto shown = cluster_->status();
    if (!shown || shown->job("job") == nullptr) return;
    if (random_.one_in(3)) strike(faults.next_crash_in_adaptation());
    if (random_.one_in(10)) {
      const std::string node = random_.pick(shown->nodes).name;
      tell("drain " + node);
      (void)cluster_->drain(node, random_.one_in(3) ? drain_order::undrain : drain_order::drain);
      return;
    }
    const auto changes = random_changes(random_, *shown->job("job"), settings_.nodes);
    tell(describe_changes(changes));
    may_repeat_ = may_repeat_ ||
                  (job_.shuffles() &&
                   std::ranges::count(changes, change::consistency_level::weak, &change::consistency) > 0);
    const auto aid = cluster_->adapt("job", {changes, "a trial"});
    cluster_->run_for(random_.between(0ms, 15ms));
    if (aid && random_.one_in(10)) (void)cluster_->abort_adaptation("job", *aid);
  }

  /// A client cannot know whether a request without an answer took effect, so it asks again.
  void submit(submit_mode mode, const std::vector<std::string>& branches = {}) {
    const job_description description = job_.laid_out(random_, settings_.nodes, replicas_);
    for (const instant deadline = cluster_->time().now() + 2 * recovery_bound;; cluster_->run_for(50ms)) {
      const auto receipt = cluster_->submit(description, {mode, branches});
      if (receipt || receipt.error().message.find("already running") != std::string::npos) break;
      promise(receipt.failed_as(failure::kind::unavailable) && cluster_->time().now() < deadline,
              "the job was not accepted: " + receipt.error().message);
      // It may have been accepted and have run to its end, and must not be started anew.
      if (cluster_->await(is_under_way, 4s)) break;
    }
    const auto placed = [](const cluster_status& shown) {
      const job_status* job = shown.job("job");
      return job != nullptr && job->started;
    };
    if (mode != submit_mode::create || random_.one_in(4)) return;
    if (const auto shown = cluster_->await(placed, recovery_bound)) first_layout_ = *shown->job("job");
  }

  static bool is_under_way(const cluster_status& shown) {
    return shown.job("job") != nullptr && shown.job("job")->state != job_state::stopped;
  }

  void resume_with_another_layout() {
    tell("heal, stop and resume");
    heal();
    for (const instant deadline = cluster_->time().now() + recovery_bound; !cluster_->stop("job");) {
      promise(cluster_->time().now() < deadline, "the job could not be told to stop");
      cluster_->run_for(50ms);
    }
    const auto last = cluster_->run_to_end("job", recovery_bound);
    promise(last.has_value(), "the job did not stop");
    std::vector<std::string> branches;
    for (const component_status& component : last->components) {
      if (component.name.starts_with("b_")) branches.push_back(component.name);
    }
    if (last->state != job_state::stopped) return;
    submit(submit_mode::resume, branches);
    // A store that goes back takes with it a request that no node has heard of yet.
    cluster_->run_for(100ms);
  }

  /// Reads the output files again and again, as a user might. Whatever was once seen must stay true.
  void watch_output() {
    read_output();
    cluster_->time().after(40ms, [this] { watch_output(); });
  }

  void read_output() {
    for (const std::string& path : job_.outputs()) {
      auto bytes = read_test_file(cluster_->machine("n1")->files(), path);
      if (!bytes) continue;
      std::string& longest = seen_[path];
      const std::size_t common = std::min(longest.size(), bytes->size());
      if (longest.compare(0, common, *bytes, 0, common) != 0)
        history_ = "a reader saw two histories of " + path;
      if (bytes->size() > longest.size()) longest = *bytes;
      output_[path] = std::move(*bytes);
    }
  }

  void check_against_plain_run(const job_status& last, const std::shared_ptr<const installed_types>& types) {
    simulated_cluster plain({.nodes = 1, .embedded_store = true}, types);
    promise(plain.await_nodes() && plain.submit(job_.plainest(), {}), "the plain run did not start");
    const auto expected = plain.run_to_end("job", recovery_bound);
    promise(expected && expected->state == job_state::finished, "the plain run did not finish");
    for (const std::string& path : job_.outputs()) {
      const auto written = read_test_file(plain.machine("n1")->files(), path);
      promise(static_cast<bool>(written), "the plain run did not write " + path);
      const std::string& wanted = *written;
      promise(wanted.starts_with(seen_[path]) && (outcome_.stopped_loudly || wanted == output_[path]),
              fmt::format("{} differs from the plain run's:\n{}\nagainst\n{}", path,
                          output_[path].substr(0, 1500), wanted.substr(0, 1500)));
    }
    for (std::size_t index = 0; index < expected->components.size() && !outcome_.stopped_loudly; ++index) {
      const auto figures = [&](const job_status& job) {
        const record_counts total = job.components[index].total();
        return std::tuple(total.in, total.out, total.rejected, total.late, total.digest);
      };
      promise(figures(last) == figures(*expected),
              "the counts of " + last.components[index].name + " are off");
    }
    if (!corrupted_)
      promise(kept_letters(*cluster_) == kept_letters(plain), "the kept records differ from the plain run's");
  }

  /// But for those of branches.
  static std::multiset<std::string> kept_letters(simulated_cluster& cluster) {
    result<std::string> text = failure{};
    const auto is_read = [&](const cluster_status&) {
      return static_cast<bool>(text = cluster.rejects("job"));
    };
    promise(cluster.await(is_read, recovery_bound).has_value(), "the kept records cannot be read");
    std::multiset<std::string> letters;
    std::istringstream lines(*text);
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with(R"({"component":"b_)")) letters.insert(line);
    }
    return letters;
  }

  void check_live_output() {
    const std::string& path = job_.outputs().front();
    promise(outcome_.stopped_loudly || output_[path] == seen_[path], "output that was once there is gone");
    const auto rows = table_of(seen_[path].substr(0, seen_[path].rfind('\n') + 1));
    std::map<std::string, std::set<std::int64_t>> sequences;
    std::map<std::int64_t, std::int64_t> chains;
    for (std::size_t row = 0; row < rows->size(); ++row) {
      const auto cells = rows->cells(row);
      const std::int64_t payload = cells[1].as_integer();
      const std::string from(cells[2].as_text());
      const std::int64_t sequence = cells[3].as_integer();
      const std::string record = fmt::format("record {} from {}", sequence, from);
      promise(job_.shuffles() || sequence == std::ssize(sequences[from]), record + " is out of turn");
      promise(sequences[from].insert(sequence).second || may_repeat_, record + " is repeated");
      std::int64_t& chain = chains[cells[0].as_integer()];
      chain = extend_chain(chain, payload);
      promise(chain == cells[4].as_integer(), "the state is wrong at " + record);
      if (from == "g") continue;
      const auto& acknowledged = outside_.senders[from].acknowledged_payloads;
      const bool is_known = sequence < std::ssize(acknowledged) && acknowledged[sequence] != -1;
      promise(!is_known || acknowledged[sequence] == payload,
              record + " is not the one that was acknowledged");
    }
    for (const auto& [name, each] : outside_.senders) {
      promise(each.complaints.empty(), each.complaints.empty() ? "" : each.complaints.front());
      promise(outcome_.stopped_loudly || std::ssize(sequences[name]) == each.count,
              "records from " + name + " are lost");
    }
  }

  void check_restarts(const job_status& last) const {
    for (std::size_t component = 0; first_layout_ && component < last.components.size(); ++component) {
      const auto& tasks = first_layout_->components[component].tasks;
      for (std::size_t task = 0; task < tasks.size(); ++task) {
        promise(
            struck_nodes_.contains(tasks[task].node) || last.components[component].tasks[task].restarts == 0,
            fmt::format("{}/{} was restarted, though its node never failed", last.components[component].name,
                        task));
      }
    }
  }

  void check_data_is_freed(const job_status& last) {
    const auto is_removed = [&](const cluster_status& shown) {
      if (shown.job("job") != nullptr) (void)cluster_->remove("job");
      return shown.job("job") == nullptr;
    };
    if (std::ranges::any_of(last.components, [](const auto& each) { return each.kept_rejects > 0; }))
      promise(cluster_->await(is_removed, recovery_bound).has_value(), "the job could not be removed");
    const auto keeps_nothing = [](const std::unique_ptr<simulated_machine>& machine) {
      const auto keys = machine->data().keys("c", "m");
      // The header of a message log stays until its node starts again.
      return keys && std::ranges::all_of(*keys, [](const std::string& key) {
               return key.starts_with(std::string("l") + std::string(8, 0));
             });
    };
    const auto freed = [&](const cluster_status&) {
      return std::ranges::all_of(cluster_->machines(), keeps_nothing);
    };
    promise(cluster_->await(freed, recovery_bound).has_value(),
            "a finished job's logs or checkpoints were kept");
  }

  dice random_;
  bool with_faults_;
  bool verbose_;
  random_job job_;
  simulation_settings settings_;
  std::size_t replicas_;
  outside_world outside_;
  simulated_cluster* cluster_ = nullptr;

  std::string story_;
  std::set<std::string> struck_nodes_;
  bool corrupted_ = false;
  bool wiped_ = false;
  bool may_repeat_ = false;
  bool may_need_promotion_ = false;
  std::optional<job_status> first_layout_;
  /// By path: the latest bytes read, and the most.
  std::map<std::string, std::string> output_;
  std::map<std::string, std::string> seen_;
  std::string history_;
  trial_outcome outcome_;
};

}  // namespace

trial_outcome run_trial(std::uint64_t seed, bool with_faults, bool verbose) {
  return trial(seed, with_faults, verbose).run();
}

}  // namespace meander::test
