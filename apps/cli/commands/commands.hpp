#pragma once

#include <vector>

#include "apps/setup/command.hpp"

namespace meander {

command check_command();
command explain_command();
command run_command();
command node_command();
command submit_command();
command wait_command();
command stop_command();
command cancel_command();
command remove_command();
command status_command();
command top_command();
command tap_command();
command rejects_command();
command migrate_command();
command split_command();
command merge_command();
command set_command();
command switch_command();
command adapt_command();
command abort_command();
command attach_command();
command detach_command();
command history_command();
command drain_command();
command undrain_command();
command forget_command();
command promote_command();
command broker_command();
command publish_command();
command subscribe_command();
command certs_command();
command fault_command();
command chaos_command();
command view_command();
command types_command();
command completion_command();
command man_command();

/// In the order of --help.
inline std::vector<command> all_commands() {
  return {check_command(),      explain_command(), run_command(),     node_command(),    submit_command(),
          wait_command(),       stop_command(),    cancel_command(),  remove_command(),  status_command(),
          top_command(),        tap_command(),     rejects_command(), migrate_command(), split_command(),
          merge_command(),      switch_command(),  set_command(),     adapt_command(),   abort_command(),
          history_command(),    attach_command(),  detach_command(),  drain_command(),   undrain_command(),
          forget_command(),     promote_command(), broker_command(),  publish_command(), subscribe_command(),
          certs_command(),      fault_command(),   chaos_command(),   view_command(),    types_command(),
          completion_command(), man_command()};
}

}  // namespace meander
