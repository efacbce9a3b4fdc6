#include <meander/cluster_facts.hpp>

namespace meander {
namespace {

double recent_median(const history<node_reading>& past, double node_reading::*field) {
  std::vector<double> values;
  for (auto each = past.readings.rbegin(); each != past.readings.rend() && values.size() < 3; ++each)
    values.push_back((*each).*field);
  std::sort(values.begin(), values.end());
  return values.empty() ? 0 : values[(values.size() - 1) / 2];
}

}  // namespace

double node_facts::own_load() const {
  return recent_median(history, &node_reading::own_load);
}

double node_facts::foreign_load() const {
  return recent_median(history, &node_reading::foreign_load);
}

double component_facts::total(double task_reading::*field, timestamp since) const {
  double sum = 0;
  for (const task_facts& task : tasks) sum += task.history.mean(field, since);
  return sum;
}

}  // namespace meander
