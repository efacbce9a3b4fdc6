#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <boost/serialization/map.hpp>

#include "builtins.hpp"
#include "flow_model.hpp"
#include "payoff.hpp"

namespace meander::policies {

struct autoscale_options {
  std::uint16_t min_tasks = 1;
  std::uint16_t max_tasks = 16;
  /// How busy the busiest task should be.
  double target = 0.75;
  std::chrono::milliseconds horizon{60'000};
  /// How long a load must have been low.
  std::chrono::milliseconds merge_after{30'000};

  void check() const {
    check_horizon(horizon);
    if (min_tasks < 1) throw option_error("min_tasks", "must be at least 1");
    if (max_tasks < min_tasks || max_tasks > key_group_count)
      throw option_error("max_tasks",
                         fmt::format("must be from min_tasks, {}, to {}", min_tasks, key_group_count));
    if (!(target >= 0.1 && target <= 0.85)) throw option_error("target", "must be from 0.1 to 0.85");
    if (merge_after < std::chrono::seconds(5) || merge_after > std::chrono::seconds(50))
      throw option_error("merge_after", "must be from 5s to 50s");
  }
};
MEANDER_FIELDS(autoscale_options, min_tasks, max_tasks, target, horizon, merge_after)

namespace {

/// A split that leaves one task full with a hot key must gain this much. Less would hardly show.
constexpr double least_gain = 1.5;

/// What a component asks of its tasks, and so how busy the busiest would be at any number of them.
struct demand {
  demand(const flow_model& model, const stage& of) : component(*of.facts) {
    for (const std::size_t each : of.workers) {
      const unit& task = model.units()[each];
      time += task.time;
      cpu += task.cpu;
      busiest = std::max(busiest, task.time);
      has_full_task = has_full_task || task.busy > 0.9;
      state_bytes += task.task->history.latest().state_bytes;
      const std::vector<hot_key>& keys = task.task->hot_keys;
      if (!keys.empty() && keys[0].share * task.share > hottest.share)
        hottest = {keys[0].key, keys[0].share * task.share};
    }
    for (std::size_t node = 0; node < model.view().nodes().size(); ++node)
      processors += model.may_host(node, component) ? model.capacity(node) : 0;
  }

  double load_with(std::size_t tasks) const {
    const auto count = static_cast<double>(tasks);
    const double widest = component.structure == structure::keyed
                              ? std::ceil(key_group_count / count) / key_group_count
                              : 1 / count;
    return std::max(time * (hottest.share + (1 - hottest.share) * widest), cpu / std::max(processors, 0.05));
  }

  const component_facts& component;
  /// The seconds of work that each second brings, in all and to the busiest task.
  double time = 0;
  double cpu = 0;
  double busiest = 0;
  bool has_full_task = false;
  double state_bytes = 0;
  /// Those that its tasks could use.
  double processors = 0;
  /// With its share of the whole component's input.
  hot_key hottest;
};

/// The most work a second that the component's tasks did together in any five seconds after `since`.
double peak_work(const component_facts& component, timestamp since, timestamp now) {
  constexpr timestamp block_ms = 5'000;
  double peak = 0;
  for (timestamp end = now; end - block_ms >= since; end -= block_ms) {
    double work = 0;
    for (const task_facts& task : component.tasks) {
      const auto busy_after = [&](timestamp from) {
        return task.history.mean(&task_reading::busy, from) * task.history.seconds(from);
      };
      const double seconds = task.history.seconds(end - block_ms) - task.history.seconds(end);
      if (seconds > 0) work += (busy_after(end - block_ms) - busy_after(end)) / seconds;
    }
    peak = std::max(peak, work);
  }
  return peak;
}

class autoscale final : public policy {
 public:
  using options = autoscale_options;

  explicit autoscale(const options& chosen) : chosen_(chosen) {}

  void observe(const cluster_view& now, proposals& out) override {
    const auto brief = flow_model::of(now, 2'500, 1.5);
    if (!brief) return;
    // A job that is held back needs help at once. A passing peak, which its queues absorb, does not.
    const auto steady = brief->held_back() ? brief : flow_model::of(now, 30'000, 29);
    const double merge_seconds = std::chrono::duration<double>(chosen_.merge_after).count();
    const auto lasting = brief->held_back()
                             ? std::nullopt
                             : flow_model::of(now, chosen_.merge_after.count(), merge_seconds - 1);

    std::vector<change> changes;
    std::vector<std::string> reasons;
    for (std::size_t number = 0; number < brief->stages().size(); ++number) {
      const component_facts& component = *brief->stages()[number].facts;
      if (!scales(now, component)) continue;
      const std::size_t present = component.tasks.size();
      std::size_t tasks = std::clamp<std::size_t>(present, chosen_.min_tasks, chosen_.max_tasks);
      std::string reason =
          fmt::format("{} should have {} to {} tasks", component.name, chosen_.min_tasks, chosen_.max_tasks);
      if (tasks == present && steady) tasks = more_tasks(*steady, number, reason, out);
      if (tasks == present && lasting && !runs_data_parallel(component))
        tasks = fewer_tasks(*lasting, number, reason);
      if (tasks == present) continue;
      const auto total = static_cast<std::uint16_t>(tasks);
      changes.push_back(tasks > present ? change::split(component.name, total)
                                        : change::merge(component.name, total));
      reasons.push_back(std::move(reason));
    }
    if (!changes.empty()) out.adapt(std::move(changes), fmt::format("{}", fmt::join(reasons, "; ")));
  }

  void save(output_archive& out) const override { out << reported_; }
  void restore(input_archive& in) override { in >> reported_; }

 private:
  static bool scales(const cluster_view& view, const component_facts& component) {
    return component.scalable && view.steers(component);
  }

  /// Such workers shorten each record's latency however idle they are. After a merge, `switch` would take
  /// another operation for the workers that it declares, and the two would go on for ever.
  static bool runs_data_parallel(const component_facts& component) {
    return std::ranges::any_of(component.operations, [&](const operation_facts& each) {
      return each.name == component.operation && each.data_parallel;
    });
  }

  /// The speed that the job could reach if only its number of tasks held it back no longer.
  double attainable_speed(const flow_model& model) const {
    double speed = std::min(model.wanted_speed(), model.processor_bound());
    for (const strain& each : model.strains(model.present())) {
      const stage* owner =
          each.of == strain::resource::task ? &model.stages()[model.units()[each.first].stage] : nullptr;
      const bool is_fixed = owner != nullptr && (!scales(model.view(), *owner->facts) ||
                                                 std::ranges::count(owner->workers, each.first) == 0);
      if (is_fixed || each.of == strain::resource::link) speed = std::min(speed, 1 / each.level);
    }
    for (const stage& each : model.stages()) {
      if (scales(model.view(), *each.facts))
        speed = std::min(speed, 1 / demand(model, each).load_with(chosen_.max_tasks));
    }
    return speed;
  }

  /// The fewest tasks that are no busier than `limit`, or else that come close to what any number would do.
  std::size_t tasks_for(const demand& asked, double limit) const {
    const double reachable = std::max(limit, 1.05 * asked.load_with(chosen_.max_tasks));
    std::size_t tasks = chosen_.min_tasks;
    while (tasks < chosen_.max_tasks && asked.load_with(tasks) > reachable) ++tasks;
    return tasks;
  }

  std::size_t more_tasks(const flow_model& model, std::size_t number, std::string& reason, proposals& out) {
    const demand asked(model, model.stages()[number]);
    const std::string& name = asked.component.name;
    const std::size_t present = asked.component.tasks.size();
    const double speed = attainable_speed(model);
    const double load = std::min(asked.busiest, asked.load_with(present));
    const double key_load = asked.time * asked.hottest.share;
    // However many tasks there are, the key alone would overfill one.
    const bool hot_key_rules = asked.hottest.share >= 0.5 && key_load * model.wanted_speed() > 0.95;
    // A source without a `rate` wants more than any task can do, so that alone is no reason to tell the user.
    const bool holds_job_back =
        key_load * std::min(model.wanted_speed(), 1.25) > 0.95 ||
        (asked.has_full_task && load < least_gain * asked.load_with(chosen_.max_tasks));
    if (hot_key_rules && holds_job_back) report_key(asked, model.view().time(), out);
    if (asked.hottest.share < 0.4) reported_.erase(name);
    if (!(load * speed > 0.9)) return present;

    const std::size_t tasks = tasks_for(asked, chosen_.target / speed);
    const double room = model.processor_bound() * model.strains(model.present()).front().level;
    const double gain = std::min(load / asked.load_with(tasks), room);
    if (tasks <= present || (hot_key_rules && gain < least_gain)) return present;
    if (!pays_off(1, gain, model.adaptation_seconds(asked.state_bytes), chosen_.horizon)) return present;
    reason = fmt::format("{} has work for {:.1f} tasks", name, asked.time * speed);
    return tasks;
  }

  std::size_t fewer_tasks(const flow_model& lasting, std::size_t number, std::string& reason) const {
    const demand asked(lasting, lasting.stages()[number]);
    const std::size_t present = asked.component.tasks.size();
    const timestamp now = lasting.view().time();
    const timestamp since =
        std::max(now - chosen_.merge_after.count(), lasting.view().job().adapted_at + 500);
    const double mean = asked.component.total(&task_reading::busy, since);
    const double lately = asked.component.total(&task_reading::busy, now - 5'000);
    // While the mean still holds an older load, a merge would only be the first of several.
    const bool is_settled = mean <= 1.1 * lately + 0.05;
    // Below the target even at its peak, so that noise cannot bring the split back.
    const double limit =
        0.9 * chosen_.target * (mean > 0 ? mean / std::max(mean, peak_work(asked.component, since, now)) : 1);
    const std::size_t tasks = tasks_for(asked, limit);
    if (tasks >= present || !is_settled || asked.load_with(tasks) > limit) return present;
    if (!pays_off(static_cast<double>(tasks), static_cast<double>(present),
                  lasting.adaptation_seconds(asked.state_bytes), chosen_.horizon))
      return present;
    reason = fmt::format("{} has work for only {:.1f} tasks", asked.component.name, asked.time);
    return tasks;
  }

  void report_key(const demand& asked, timestamp now, proposals& out) {
    // The history takes one report in 10 s, so a second key waits its turn.
    constexpr timestamp between_reports_ms = 15'000;
    if (now < reported_at_ + between_reports_ms) return;
    const auto [known, is_new] = reported_.try_emplace(asked.component.name, asked.hottest.key);
    if (std::exchange(known->second, asked.hottest.key) == asked.hottest.key && !is_new) return;
    reported_at_ = now;
    out.report(fmt::format("{:.0f}% of the records of {} have the key {}, which no split can spread",
                           100 * asked.hottest.share, asked.component.name, asked.hottest.key));
  }

  options chosen_;
  /// The hot key that the user has been told of, by component.
  std::map<std::string, std::string> reported_;
  timestamp reported_at_ = 0;
};

}  // namespace

void add_autoscale(registry& types) {
  add_described<autoscale>(
      types, "autoscale", "Splits and merges components to match their load, and reports hot keys",
      {{"min_tasks", "the fewest tasks of a component; 1 by default"},
       {"max_tasks", "the most tasks of a component; 16 by default"},
       {"target", "how busy the busiest task should be, from 0.1 to 0.85; 0.75 by default"},
       horizon_help(),
       {"merge_after", "how long the load must have been low, from 5s to 50s; 30s by default"}});
}

}  // namespace meander::policies
