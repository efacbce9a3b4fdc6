#include "actors/broker/status_assembly.hpp"

#include <algorithm>

namespace meander::overlay {
namespace {

using reports_by_node = std::map<node_id, broker_report>;

broker_status status_of_broker(const overlay_map& map, std::size_t index, const reports_by_node& reports) {
  const broker_info& info = map.brokers()[index];
  const auto report = reports.find(info.id);
  broker_status status = report == reports.end() ? broker_status{.name = info.name} : report->second.broker;
  if (report == reports.end()) {
    for (const broker_index each : map.neighbors(index)) status.links.push_back({map.brokers()[each].name});
  }
  std::sort(status.links.begin(), status.links.end(),
            [](auto& left, auto& right) { return left.to < right.to; });
  return status;
}

event_log_status status_of_log(const broker_context& context, log_id log, const reports_by_node& reports) {
  const log_record& record = context.logs.at(log);
  event_log_status status;
  if (const auto report = reports.find(record.owner);
      report != reports.end() && report->second.logs.contains(log)) {
    status = report->second.logs.at(log);
  }
  status.origin = record.origin;
  status.owner = context.name_of(record.owner);
  for (const node_id holder : record.holders) status.holders.push_back(context.name_of(holder));
  return status;
}

std::vector<change_status> summed_changes(std::uint64_t epoch, const reports_by_node& reports) {
  constexpr std::uint64_t shown = overlay_status::most_changes;
  std::vector<change_status> changes;
  for (std::uint64_t made = epoch > shown ? epoch - shown + 1 : 1; made <= epoch; ++made) {
    change_status sum;
    for (const auto& [node, report] : reports) {
      const auto share = report.changes.find(made);
      if (share == report.changes.end()) continue;
      const change_status before = sum;
      if (sum.broker.empty()) sum = share->second;
      sum.store_operations = before.store_operations + share->second.store_operations;
      sum.store_bytes = before.store_bytes + share->second.store_bytes;
    }
    if (!sum.broker.empty()) changes.push_back(std::move(sum));
  }
  return changes;
}

}  // namespace

overlay_status assemble_status(const broker_context& context, std::size_t pending,
                               const reports_by_node& reports) {
  overlay_status status{.epoch = context.map.epoch(), .pending = pending, .at_rest = pending == 0};
  for (std::size_t index = 0; index < context.map.size(); ++index) {
    const broker_status& each = status.brokers.emplace_back(status_of_broker(context.map, index, reports));
    status.at_rest = status.at_rest && each.at_rest && each.epoch == status.epoch;
  }
  for (const auto& [log, record] : context.logs) {
    const event_log_status& each = status.logs.emplace_back(status_of_log(context, log, reports));
    const bool has_heir = context.is_held_by_a_broker(record);
    status.at_rest = status.at_rest && (!has_heir || (each.served && context.is_broker(record.owner)));
  }
  for (const auto& [node, report] : reports) {
    if (!context.is_broker(node)) continue;
    status.at_rest = status.at_rest && report.logs_revision == context.logs_revision;
  }
  std::stable_sort(status.brokers.begin(), status.brokers.end(),
                   [](auto& left, auto& right) { return left.name < right.name; });
  std::stable_sort(status.logs.begin(), status.logs.end(),
                   [](auto& left, auto& right) { return left.origin < right.origin; });
  status.changes = summed_changes(status.epoch, reports);
  return status;
}

}  // namespace meander::overlay
