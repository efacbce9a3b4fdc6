#pragma once

#include <stop_token>
#include <string>

#include "storage/base/result.hpp"

namespace meander {

/// Makes a closed pipe and a file size limit fail the write, rather than end the process.
void ignore_write_signals();

/// Followed files are held open, and the usual limit of 1,024 is only there for programs that use select().
void raise_open_file_limit();

/// From now on SIGINT or SIGTERM requests a stop, and a second one ends the process at once. Call it once,
/// before any other thread starts.
std::stop_token stop_on_signals();
/// The signal that requested that stop, or 0.
int stop_signal();

/// Ends the process with `status` unless it ends by itself soon. A user's component that blocks can hold up
/// a node's destruction for ever, and by then nothing is left to save.
void exit_soon(int status);

/// Whether standard output is a pipe that nobody reads any more.
bool standard_output_is_closed();

std::string own_executable();
std::string host_name();
/// The login name of this process's user, or else the number.
std::string user_name();
/// Resolves a path against the working folder.
result<std::string> absolute_path(const std::string& path);
/// Reads a file, or a pipe, of at most 1 MiB.
result<std::string> read_small_file(const std::string& path);
/// Replaces a file in one step, with one that only its owner can read.
result<> write_private_file(const std::string& path, const std::string& bytes);

}  // namespace meander
