#include "tests/sim/rig.hpp"

#include <meander/meander.hpp>
#include <meander/parallel.hpp>
#include <meander/spend.hpp>

namespace meander::test {

struct scaled_sum {
  struct options {
    std::int64_t factor = 1;
  };

  explicit scaled_sum(const options& chosen) : factor(chosen.factor) {}
  void process(const key_and_value& in, state<std::int64_t>& sum, output<key_and_value>& out) const {
    out.emit({in.k, (*sum += in.v) * factor});
  }

  std::int64_t factor;
};
MEANDER_FIELDS(scaled_sum::options, factor)

struct asker {
  struct options {
    std::string of;
  };

  explicit asker(const options& chosen) : of(chosen.of) {}
  void process(const key_and_value& in, output<key_and_value>& out, context& at) const {
    if (in.v == 50) at.ask(change::split(of, 2), "it saw 50");
    out.emit(in);
  }

  std::string of;
};
MEANDER_FIELDS(asker::options, of)

namespace {

struct falls_silent {
  static constexpr event_time_rule event_time{};

  void read(source_batch<key_and_value>& out) {
    for (; next < 3 && !out.full(); ++next) out.emit({next, next}, next);
  }
  std::int64_t position() const { return next; }
  void restore(std::int64_t position) { next = position; }

  std::int64_t next = 0;
};

struct falls_idle : falls_silent {
  static constexpr event_time_rule event_time{.idle_after = 500ms};
};

struct stubborn {
  void process(const key_and_value& in, output<key_and_value>& out) const { out.emit(in); }
  void prepare(const change& proposed) const {
    if (proposed.what == change::kind::migrate) throw std::runtime_error("it likes it here");
  }
};

struct miscounts {
  void process(const key_and_value& in, state<std::int64_t>& sum, output<key_and_value>& out) const {
    if (in.v % 150 == 0 && ++(*sightings)[in.v] == in.v / 150) ++*sum;
    out.emit({in.k, *sum += in.v});
  }

  /// Shared by all copies.
  std::shared_ptr<std::map<std::int64_t, int>> sightings = std::make_shared<std::map<std::int64_t, int>>();
};

/// Works in tenths, and saves how many milliseconds are left.
key_and_value toil_alone(const key_and_value& in, context& at) {
  const partial_results saved(at);
  for (auto left = saved.find<std::int64_t>("left").value_or(in.v); left > 0; saved.save("left", left)) {
    const std::int64_t tenth = std::min(left, (in.v + 9) / 10);
    spend(std::chrono::milliseconds(tenth));
    left -= tenth;
  }
  return in;
}

struct toil_together {
  scattering<std::int64_t> scatter(const key_and_value& in, const cutting& cut) const {
    ++outside->records_worked;
    const std::int64_t left_ms = cut.partials.find<std::int64_t>("left").value_or(in.v);
    return {std::vector<std::int64_t>(cut.degree, 1000 * left_ms / cut.degree), 2};
  }
  static std::vector<std::uint16_t> stencil(part_place place, std::uint32_t /*round*/) {
    return {static_cast<std::uint16_t>((place.index + 1) % place.count)};
  }
  static bool round(std::int64_t& micros, const exchange<bool>& /*now*/) {
    spend(std::chrono::microseconds(micros / 2));
    return true;
  }
  static int result(std::int64_t /*micros*/) { return 0; }
  static key_and_value gather(const key_and_value& in, const std::vector<int>& /*results*/) { return in; }

  outside_world* outside;
};

std::optional<control_event> switch_when_slow(const module_view& now) {
  if (now.work_time < 200ms) return std::nullopt;
  return control_event{{change::switch_to("", "parts")}, "records take long"};
}

}  // namespace

std::shared_ptr<const installed_types> rig_types(outside_world& outside,
                                                 const std::function<void(registry&)>& add_more) {
  auto installed = std::make_shared<installed_types>(*simulation_types(outside));
  registry types(installed->types);
  types.source("falls_silent", falls_silent{});
  types.source("falls_idle", falls_idle{});
  types.keyed<scaled_sum>("scaled_sum", &key_and_value::k);
  types.function("stubborn", stubborn{});
  types.function<asker>("asker");
  types.keyed("miscounts", &key_and_value::k, miscounts{});
  const operation_type together = data_parallel("parts", toil_together{&outside});
  types.add(parallel_module("toil", {farm("farm", toil_alone), together}));
  const auto without_partials = [](const key_and_value& in) {
    spend(std::chrono::milliseconds(in.v));
    return in;
  };
  types.add(parallel_module("forgetful", {farm("farm", without_partials), together}));
  types.add(
      parallel_module("impatient", {farm("farm", toil_alone).controlled_by(switch_when_slow), together}));
  types.function("toil_long", [](const key_and_value& in) {
    spend(in.v * 300ms);
    return in;
  });
  if (add_more) add_more(types);
  return installed;
}

}  // namespace meander::test
