#include "apps/meander/commands/commands.hpp"
#include "apps/meander/this_process.hpp"

int main(int argc, char** argv) {
  meander::ignore_write_signals();
  return meander::run_command_line(meander::all_commands(), {argv + 1, argv + argc});
}
