#include <meander/run.hpp>

#include <array>
#include <filesystem>

#include <meander/error.hpp>

#include "actors/control/node/last_run.hpp"
#include "actors/control/node/local_node.hpp"
#include "actors/engine/plan/node_files.hpp"
#include "actors/engine/plan/policy_entry.hpp"
#include "actors/engine/plan/record_check.hpp"

namespace meander {
namespace {

template <class T>
T value_or_throw(result<T> outcome) {
  if (outcome) return std::move(*outcome);
  if (outcome.failed_as(failure::kind::unavailable)) throw unavailable(outcome.error().message);
  throw fatal_error(outcome.error().message);
}

}  // namespace

run_summary detail::run_job(const options& job, const std::string& folder, const catalog& types,
                            const run_settings& settings) {
  const job_description description{job, folder};
  node_files files(system_disk(), file_access::everything());
  const job_graph graph = build_graph(description, types, &files);
  read_policies(description, graph, types);
  const std::string& name = graph.name;
  const std::string data =
      std::filesystem::absolute(settings.data.empty() ? ".meander/" + name : settings.data);
  constexpr std::array modes{submit_mode::rerun, submit_mode::resume, submit_mode::fresh};
  const submit_mode mode = modes.at(static_cast<std::size_t>(settings.mode));
  last_run earlier(description, graph, files, data);
  if (!earlier.goes_on(mode)) check_against_records(description, types, files);

  const auto node =
      value_or_throw(local_node::open({.name = "local", .await_submit = true}, {types}, {data}));
  value_or_throw(earlier.submit(*node, {mode}));
  const job_status last = value_or_throw(see_through(*node, name, settings.stop, nullptr));
  if (last.faulty) throw unavailable(last.reason);
  if (!last.reason.empty()) throw fatal_error(last.reason);

  run_summary summary{.finished = last.state == job_state::finished};
  if (summary.finished) earlier.note_finish();
  for (const component_status& component : last.components) {
    const record_counts counts = component.total();
    summary.components.push_back({component.name, counts.in, counts.out, counts.rejected, counts.late});
  }
  return summary;
}

}  // namespace meander
