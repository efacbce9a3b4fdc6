// The two ends of the flood forecast: gauge readings to systems, and their solutions to alerts.

#include <map>

#include <boost/serialization/deque.hpp>

#include <meander/meander.hpp>
#include <meander/time.hpp>

#include "components.hpp"
#include "routing.hpp"

namespace meander::flood {

struct gauge_reading {
  std::string site;
  double flow = 0;
};
MEANDER_FIELDS(gauge_reading, site, flow)

struct forecast_problem {
  std::string site;
  std::string issued;
  std::string valid;
  double gauge_flow = 0;
  double length_km = 0;
  std::vector<double> lower;
  std::vector<double> diagonal;
  std::vector<double> upper;
  std::vector<double> rhs;
};
MEANDER_FIELDS(forecast_problem, site, issued, valid, gauge_flow, length_km, lower, diagonal, upper, rhs)

struct forecast {
  std::string site;
  std::string issued;
  std::string valid;
  double gauge_flow = 0;
  double length_km = 0;
  std::vector<double> x;
};
MEANDER_FIELDS(forecast, site, issued, valid, gauge_flow, length_km, x)

struct alert_change {
  std::string site;
  std::string alert;
  std::string issued;
  std::string valid;
  double at_km = 0;
  double flow = 0;
  double gauge_flow = 0;
};
MEANDER_FIELDS(alert_change, site, alert, issued, valid, at_km, flow, gauge_flow)

class river_routing {
 public:
  struct options : river_reach {
    void check() const {
      if (length_km <= 0) throw option_error("length_km", "it must be above 0");
      if (cells < 1 || cells > 2'000'000) throw option_error("cells", "expected 1 to 2000000");
      if (celerity <= 0) throw option_error("celerity", "it must be above 0");
      if (diffusivity < 0) throw option_error("diffusivity", "it cannot be negative");
    }
  };

  explicit river_routing(const options& chosen) : reach_(chosen) {}

  void process(const gauge_reading& in, state<hydrograph>& readings, output<forecast_problem>& out,
               context& at) const {
    if (at.time() == no_time)
      throw fatal_error("the readings have no event time; give their source a 'time'");
    if (!std::isfinite(in.flow)) throw record_error("'flow' is not finite");
    if (!readings->empty() && at.time() <= readings->back().time) {
      throw record_error("the reading of " + format_time(at.time()) + " is not after that of " +
                         format_time(readings->back().time) + " at site " + in.site);
    }
    readings->push_back({at.time(), in.flow});
    forget_passed(reach_, *readings);
    auto [lower, diagonal, upper, rhs] = forecast_system(reach_, *readings);
    out.emit({in.site, format_time(at.time()), format_time(at.time() + reach_.horizon.count()), in.flow,
              reach_.length_km, std::move(lower), std::move(diagonal), std::move(upper), std::move(rhs)});
  }

 private:
  river_reach reach_;
};
MEANDER_FIELDS(river_routing::options, length_km, cells, celerity, diffusivity, horizon)

class flood_alert {
 public:
  struct options {
    std::optional<double> above;
    std::optional<double> clear_below;
    std::optional<double> at_km;

    void check() const {
      if (!above) throw option_error("above", "give the flow at which to raise an alert");
      if (clear_below > above) throw option_error("clear_below", "it cannot be higher than 'above'");
      if (at_km.value_or(0) < 0) throw option_error("at_km", "it cannot be negative");
    }
  };

  explicit flood_alert(const options& chosen)
      : above_(chosen.above.value()),
        clear_below_(chosen.clear_below.value_or(above_)),
        at_km_(chosen.at_km) {}

  void process(const forecast& in, state<bool>& raised, output<alert_change>& out) const {
    const double at_km = at_km_.value_or(in.length_km);
    const double flow = flow_at_km(in, at_km);
    if (*raised ? flow >= clear_below_ : flow <= above_) return;
    *raised = !*raised;
    out.emit({in.site, *raised ? "raised" : "cleared", in.issued, in.valid, at_km, flow, in.gauge_flow});
  }

 private:
  static double flow_at_km(const forecast& in, double km) {
    if (in.x.size() < 2 || !(in.length_km > 0))
      throw record_error("a forecast needs a length and two points");
    if (km > in.length_km) throw record_error("'at_km' lies beyond the end of the reach");
    const double place = km / in.length_km * static_cast<double>(in.x.size() - 1);
    const std::size_t point = std::min(static_cast<std::size_t>(place), in.x.size() - 2);
    return std::lerp(in.x[point], in.x[point + 1], place - static_cast<double>(point));
  }

  double above_;
  double clear_below_;
  std::optional<double> at_km_;
};
MEANDER_FIELDS(flood_alert::options, above, clear_below, at_km)

namespace {

/// The registry knows only the options' names and kinds, which tell a reader of `meander types` little.
component_type with_help(component_type type, std::string summary,
                         const std::map<std::string, std::string>& meanings) {
  type.summary = std::move(summary);
  for (option_help& option : type.options) {
    if (const auto found = meanings.find(option.name); found != meanings.end())
      option.meaning = found->second;
  }
  return type;
}

}  // namespace

void add_forecast_types(registry& types) {
  catalog plain;
  registry drafts(plain);
  drafts.keyed<river_routing>("river_routing", &gauge_reading::site);
  drafts.keyed<flood_alert>("flood_alert", &forecast::site);
  types.add(with_help(*plain.find("river_routing"),
                      "Turns each gauge reading into the system whose solution forecasts the flow below it.",
                      {{"length_km", "the length of the reach; 10 by default"},
                       {"cells", "the cells along the reach; 200 by default"},
                       {"celerity", "the wave's speed in m/s; 1.5 by default"},
                       {"diffusivity", "the wave's spreading in m2/s; 200 by default"},
                       {"horizon", "how far ahead to forecast; 1h by default"}}));
  types.add(with_help(*plain.find("flood_alert"),
                      "Reports when a site's forecast rises above a flow, and when it falls again.",
                      {{"above", "the flow that raises the alert"},
                       {"clear_below", "the flow that clears it; 'above' by default"},
                       {"at_km", "the place to watch; the end of the reach by default"}}));
}

}  // namespace meander::flood
