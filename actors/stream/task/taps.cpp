#include "actors/stream/task/taps.hpp"

#include <meander/json.hpp>
#include <meander/table.hpp>

namespace meander {

void taps::receive(const address& from, const msg::tap& request, instant now) {
  watchers_[from] = {request.budget_bytes, now + std::chrono::seconds(5)};
}

void taps::show(const batch& passing, instant now) {
  std::erase_if(watchers_, [&](const auto& each) { return each.second.expires < now; });
  if (passing.empty()) return;
  std::shared_ptr<const table> rows;
  for (auto& [client, each] : watchers_) {
    msg::tapped shown{.skipped = passing.size()};
    if (!rows && each.budget_bytes > 0) rows = passing.rows->to_table();
    for (std::size_t row = 0; row < passing.size() && shown.lines.size() < each.budget_bytes; ++row) {
      append_json(shown.lines, *rows, row);
      shown.lines += '\n';
      --shown.skipped;
    }
    each.budget_bytes -= std::min<std::uint64_t>(each.budget_bytes, shown.lines.size());
    out_.send<role::client>(client, std::move(shown));
  }
}

}  // namespace meander
