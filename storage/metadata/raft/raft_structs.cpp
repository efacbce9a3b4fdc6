#include "storage/metadata/raft/raft_structs.hpp"

#include <algorithm>

#include "storage/base/overloaded.hpp"

namespace meander {

static_assert(static_cast<int>(raft_role::standby) == RAFT_STANDBY &&
              static_cast<int>(raft_role::voter) == RAFT_VOTER &&
              static_cast<int>(raft_role::spare) == RAFT_SPARE);

raft_buffer to_library(const std::string& bytes) {
  char* const copy = on_library_heap<char>(bytes.size() + 1);
  std::ranges::copy(bytes, copy);
  return {copy, bytes.size()};
}

raft_configuration to_library(const raft_servers& servers) {
  raft_configuration made{};
  raft_configuration_init(&made);
  // Mail goes by id. The library asks only that addresses differ.
  for (const auto& [id, role] : servers) {
    const int added = raft_configuration_add(&made, id, std::to_string(id).c_str(), static_cast<int>(role));
    invariant(added == 0, "a server of the store has a role");
  }
  return made;
}

raft_snapshot* to_library(const raft_image::snapshot& base) {
  auto* const state = on_library_heap<raft_buffer>();
  *state = to_library(base.state);
  auto* const made = on_library_heap<raft_snapshot>();
  *made = {base.index, base.term, to_library(base.servers), base.servers_index, state, 1};
  return made;
}

raft_entry* to_library(const std::vector<raft_image::entry>& entries) {
  if (entries.empty()) return nullptr;
  std::string all;
  for (const raft_image::entry& each : entries) all += each.bytes;
  void* const batch = to_library(all).base;
  auto* const made = on_library_heap<raft_entry>(entries.size());
  char* next = static_cast<char*>(batch);
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const raft_image::entry& each = entries[index];
    made[index] = {each.term, each.type, {next, each.bytes.size()}, batch};
    next += each.bytes.size();
  }
  return made;
}

raft_message to_library(raft_id from, const rpc::message& content) {
  raft_message made{.server_id = from, .server_address = ""};
  std::visit(
      overloaded{
          [&](const rpc::append_entries& sent) {
            made.type = RAFT_IO_APPEND_ENTRIES;
            made.append_entries = {
                sent.term,          sent.prev_index,          sent.prev_term,
                sent.leader_commit, to_library(sent.entries), static_cast<unsigned>(sent.entries.size())};
          },
          [&](const rpc::append_result& sent) {
            made.type = RAFT_IO_APPEND_ENTRIES_RESULT;
            made.append_entries_result = {sent.term, sent.rejected, sent.last_index};
          },
          [&](const rpc::request_vote& sent) {
            made.type = RAFT_IO_REQUEST_VOTE;
            made.request_vote = {sent.term, from, sent.last_index, sent.last_term, false, sent.pre_vote};
          },
          [&](const rpc::vote_result& sent) {
            made.type = RAFT_IO_REQUEST_VOTE_RESULT;
            made.request_vote_result = {sent.term, sent.granted, TO_RAFT_TRIBOOL(sent.pre_vote)};
          },
          [&](const rpc::install_snapshot& sent) {
            made.type = RAFT_IO_INSTALL_SNAPSHOT;
            made.install_snapshot = {sent.term,
                                     sent.base.index,
                                     sent.base.term,
                                     to_library(sent.base.servers),
                                     sent.base.servers_index,
                                     to_library(sent.base.state)};
          }},
      content);
  return made;
}

std::string from_library(const raft_buffer& buffer) {
  return {static_cast<const char*>(buffer.base), buffer.len};
}

raft_servers from_library(const raft_configuration& servers) {
  raft_servers found;
  for (const raft_server& each : std::span(servers.servers, servers.n))
    found[each.id] = static_cast<raft_role>(each.role);
  return found;
}

raft_image::snapshot from_library(const raft_snapshot& base) {
  return {base.index, base.term, from_library(base.configuration), base.configuration_index,
          from_library(*base.bufs)};
}

std::vector<raft_image::entry> from_library(std::span<const raft_entry> entries) {
  std::vector<raft_image::entry> found;
  for (const raft_entry& each : entries) found.push_back({each.term, each.type, from_library(each.buf)});
  return found;
}

rpc::message from_library(const raft_message& content) {
  switch (content.type) {
    case RAFT_IO_APPEND_ENTRIES: {
      const raft_append_entries& sent = content.append_entries;
      return rpc::append_entries{sent.term, sent.prev_log_index, sent.prev_log_term, sent.leader_commit,
                                 from_library(std::span(sent.entries, sent.n_entries))};
    }
    case RAFT_IO_APPEND_ENTRIES_RESULT: {
      const raft_append_entries_result& sent = content.append_entries_result;
      return rpc::append_result{sent.term, sent.rejected, sent.last_log_index};
    }
    case RAFT_IO_REQUEST_VOTE: {
      const raft_request_vote& sent = content.request_vote;
      return rpc::request_vote{sent.term, sent.last_log_index, sent.last_log_term, sent.pre_vote};
    }
    case RAFT_IO_REQUEST_VOTE_RESULT: {
      const raft_request_vote_result& sent = content.request_vote_result;
      return rpc::vote_result{sent.term, sent.vote_granted, sent.pre_vote == raft_tribool_true};
    }
    default: {
      invariant(content.type == RAFT_IO_INSTALL_SNAPSHOT, "leadership is never handed over");
      const raft_install_snapshot& sent = content.install_snapshot;
      return rpc::install_snapshot{sent.term,
                                   {sent.last_index, sent.last_term, from_library(sent.conf), sent.conf_index,
                                    from_library(sent.data)}};
    }
  }
}

}  // namespace meander
