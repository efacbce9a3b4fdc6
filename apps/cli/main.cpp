#include "apps/cli/commands/commands.hpp"
#include "apps/setup/this_process.hpp"

// The program uses jemalloc, since glibc keeps an ended task's state in its thread's arena, and so a node
// would grow by that state with each adaptation. Freed memory goes back to the system over a minute, in the
// background and never in one piece: a virtual machine that hands a gigabyte to its host stalls meanwhile.
// Small thread caches keep a node of many threads small. So does one arena: a task moves between the pool's
// threads, and what it freed in one arena would lie idle while its successor grew in another.
extern "C" {
const char* malloc_conf =
    "background_thread:true,dirty_decay_ms:60000,oversize_threshold:0,narenas:1,tcache_max:1024";
}

int main(int argc, char** argv) {
  meander::ignore_write_signals();
  meander::raise_open_file_limit();
  return meander::run_command_line(meander::all_commands(), {argv + 1, argv + argc});
}
