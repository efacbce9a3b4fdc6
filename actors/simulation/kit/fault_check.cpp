// Random faults, and the comparison of a job under them with its undisturbed run.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "actors/simulation/kit/cluster_parts.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

/// Never `corrupt`, on which a job may rightly stop.
fault draw_survivable_fault(dice& random, const test_cluster_settings& cluster, bool may_wipe) {
  using kind = fault::kind;
  constexpr std::array kinds{kind::kill,  kind::kill, kind::pause,     kind::partition,
                             kind::delay, kind::disk, kind::half_open, kind::crash_at};
  constexpr std::array disk_faults{disk_fault::full, disk_fault::slow, disk_fault::failing,
                                   disk_fault::lose_unsynced, disk_fault::tear_unsynced};
  fault blow{.what = random.pick(kinds),
             .node = fmt::format("n{}", random.below(cluster.nodes) + 1),
             .one_way = random.one_in(3),
             .length = random.between(1ms, random.one_in(2) ? 100ms : 1500ms),
             .added_delay = random.between(1ms, 80ms),
             .disk = random.pick(disk_faults),
             .point = random.pick(all_failpoints()).point};
  const bool has_store = cluster.embedded_store && blow.node == "n1";
  blow.wipe = blow.what == kind::kill && may_wipe && !has_store && random.one_in(3);
  return blow;
}

std::string line_for(const fault& blow, duration at) {
  std::string text =
      fmt::format("at {} ms: {} {}", at / 1ms, blow.wipe ? "wipe" : name_of(blow.what), blow.node);
  if (blow.what == fault::kind::disk) text += fmt::format(" {}", name_of(blow.disk));
  if (blow.what == fault::kind::crash_at) text += fmt::format(" {}", name_of(blow.point));
  return fmt::format("{} for {} ms", text, blow.length / 1ms);
}

std::string first_difference(std::string_view found, std::string_view wanted) {
  const auto same = found.substr(0, std::ranges::mismatch(found, wanted).in1 - found.begin());
  const std::size_t start = same.rfind('\n') + 1;
  const auto line = [&](std::string_view all) { return all.substr(start, all.find('\n', start) - start); };
  return fmt::format("line {} is '{:.200}', and undisturbed '{:.200}'", std::ranges::count(same, '\n') + 1,
                     line(found), line(wanted));
}

}  // namespace

std::vector<std::string> test_cluster::run_with_random_faults(span length) {
  simulated_cluster& cluster = parts_->cluster;
  dice& random = cluster.time().random();
  const instant start = cluster.time().now();
  const duration longest_gap = std::max<duration>(length / 3, 1ms);
  std::vector<std::string> story;
  while (true) {
    cluster.run_for(random.between(1us, longest_gap));
    const auto shown = cluster.status();
    const job_status* job = shown ? shown->job(parts_->graph.name) : nullptr;
    const duration at = cluster.time().now() - start;
    if (at >= length || (job != nullptr && has_ended(job->state))) break;
    const fault blow = draw_survivable_fault(random, parts_->settings, parts_->spare_copies > 0);
    if (parts_->strike(blow)) story.push_back(line_for(blow, at));
  }
  heal();
  return story;
}

class fault_checker {
 public:
  fault_checker(test_job job, const fault_check_settings& settings)
      : job_(std::move(job)), settings_(settings) {}

  std::string check() {
    job_.description.set("audit", options::scalar("true"));
    // The first run tells how much there is to pace. Since a rate decides where steps begin, the run to
    // compare with has to be paced too.
    outcome expected = run(settings_.first_seed, {});
    if (expected.trouble.empty()) {
      pace(expected.last);
      expected = run(settings_.first_seed, {});
    }
    if (!expected.trouble.empty()) return "without faults, " + expected.trouble;

    bool struck = false;
    for (std::uint64_t seed = settings_.first_seed; seed - settings_.first_seed < settings_.seeds; ++seed) {
      const outcome found = run(seed, expected.length);
      struck = struck || !found.faults.empty();
      std::string wrong = found.trouble.empty() ? compare(found, expected) : found.trouble;
      if (wrong.empty()) continue;
      for (const std::string& line : found.faults) wrong += "\n  " + line;
      return fmt::format("seed {0} (repeat it with .seeds = 1, .first_seed = {0}): {1}", seed, wrong);
    }
    return struck ? "" : "no fault struck while the job ran; give it more input, or more seeds";
  }

 private:
  struct outcome {
    std::string trouble;
    job_status last;
    test_cluster::span length{};
    std::map<std::string, std::string> files;
    std::vector<std::string> faults;
  };

  outcome run(std::uint64_t seed, test_cluster::span disturbed_for) const {
    test_cluster cluster(job_, {seed, settings_.nodes, settings_.embedded_store});
    test_cluster::parts& inside = *cluster.parts_;
    const instant start = inside.cluster.time().now();
    outcome made;
    if (disturbed_for > 0ms) made.faults = cluster.run_with_random_faults(disturbed_for);
    const test_status end = cluster.run_to_end();
    if (!end.finished()) {
      made.trouble = fmt::format("the job did not finish, and its state is '{}': {}", end.state, end.reason);
      return made;
    }
    made.length = std::chrono::ceil<test_cluster::span>(inside.cluster.time().now() - start);
    made.last = inside.status();
    for (const graph_component& component : inside.graph.components) {
      for (const std::string& path : component.blueprint.writes) made.files[path] = cluster.read_file(path);
    }
    return made;
  }

  /// Makes each source last a simulated second, with several checkpoints in it.
  void pace(const job_status& unpaced) {
    options components = job_.description["components"];
    for (const component_status& component : unpaced.components) {
      options entry = components[component.name];
      if (component.operation != "source" || entry["rate"]) continue;
      const record_counts read = component.total();
      entry.set("rate",
                options::scalar(std::to_string(std::max<std::uint64_t>(read.out + read.rejected, 1))));
      components.set(component.name, entry);
    }
    job_.description.set("components", components);
    if (!job_.description["checkpoint_interval"]) {
      job_.description.set("checkpoint_interval", options::scalar("200ms"));
    }
  }

  static std::string compare(const outcome& found, const outcome& expected) {
    std::string wrong;
    for (std::size_t index = 0; index < expected.last.components.size() && wrong.empty(); ++index) {
      const auto figures = [&](const outcome& of) {
        const record_counts total = of.last.components.at(index).total();
        return std::tuple(total.in, total.out, total.rejected, total.late, total.digest, total.input_digest);
      };
      if (figures(found) == figures(expected)) continue;
      wrong = fmt::format("component '{}' has other records than in the undisturbed run",
                          expected.last.components[index].name);
    }
    for (const auto& [path, wanted] : expected.files) {
      if (found.files.at(path) == wanted) continue;
      wrong += fmt::format("{}in {}, {}", wrong.empty() ? "" : "; ", path,
                           first_difference(found.files.at(path), wanted));
    }
    return wrong;
  }

  test_job job_;
  fault_check_settings settings_;
};

std::string check_under_faults(const test_job& job, const fault_check_settings& settings) {
  return fault_checker(job, settings).check();
}

}  // namespace meander
