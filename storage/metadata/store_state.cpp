#include "storage/metadata/store_state.hpp"

#include <algorithm>

#include "storage/metadata/store_rules.hpp"

namespace meander {
namespace {

using request_kind = store_request::kind;

store_reply entries_under(const store_state& state, const std::string& prefix, bool with_leased) {
  store_reply reply;
  for (auto each = state.records.lower_bound(prefix);
       each != state.records.end() && each->first.starts_with(prefix); ++each) {
    const auto& [key, held] = *each;
    if (with_leased || held.lease == 0) reply.entries.push_back({key, held.value, held.modified});
  }
  return reply;
}

store_reply set_if_unchanged(store_state& state, const store_request& request,
                             std::vector<std::string>& changed) {
  if (const auto allowed = check_store_write(request.key, request.value); !allowed) return {allowed.error()};
  const auto current = state.records.find(request.key);
  const revision found = current == state.records.end() ? 0 : current->second.modified;
  if (found != request.expected) return {changed_meanwhile(request.key, request.expected, found)};
  if (!request.value) {
    state.records.erase(request.key);
  } else if (request.lease == 0 || state.leases.contains(request.lease)) {
    state.records[request.key] = {*request.value, state.latest + 1, request.lease};
  } else {
    return {lease_ended(request.lease)};
  }
  changed.push_back(request.key);
  return {.number = ++state.latest};
}

void end_lease_of(store_state& state, lease_id lease, std::vector<std::string>& changed) {
  if (state.leases.erase(lease) == 0) return;
  ++state.latest;
  std::erase_if(state.records, [&](const auto& each) {
    if (each.second.lease == lease) changed.push_back(each.first);
    return each.second.lease == lease;
  });
}

}  // namespace

store_reply store_state::apply(const store_request& request, std::vector<std::string>& changed) {
  if (frozen && request.what != request_kind::freeze) {
    return {failure{failure::kind::unavailable, "it has moved to etcd; start this node with --etcd"}};
  }
  switch (request.what) {
    case request_kind::get: {
      const auto found = records.find(request.key);
      if (found == records.end()) return {no_such_key(request.key)};
      return {.entries = {{request.key, found->second.value, found->second.modified}}};
    }
    case request_kind::list:
      return entries_under(*this, request.key, /*with_leased=*/true);
    case request_kind::test_and_set:
      return set_if_unchanged(*this, request, changed);
    case request_kind::grant_lease:
      if (const auto allowed = check_lease_lifetime(request.lifetime); !allowed) return {allowed.error()};
      leases[++latest] = request.lifetime;
      return {.number = latest};
    case request_kind::renew_lease:
      return leases.contains(request.lease) ? store_reply{} : store_reply{lease_ended(request.lease)};
    case request_kind::revoke_lease:
      end_lease_of(*this, request.lease, changed);
      return {};
    case request_kind::freeze:
      frozen = true;
      leases.clear();
      return entries_under(*this, "", /*with_leased=*/false);
    case request_kind::skip_revisions:
      latest = std::max(latest, request.expected);
      return {};
  }
  return {failure{failure::kind::invalid, "an unknown call to the store"}};
}

}  // namespace meander
