#pragma once

// A change as a map of options, such as {split: weekly, tasks: 4}. The files of `meander adapt`, scenarios
// and the HTTP API all use this one form. Whether the job can take a change is for the controller to say;
// mistakes of form are thrown as `job_error`.

#include <cstdint>
#include <string>
#include <vector>

#include <meander/change.hpp>

namespace meander {

/// `extra_keys` may be in the map too, and are left to the caller.
change read_change(const options& form, const std::vector<std::string>& extra_keys = {});
/// A list of at least one.
std::vector<change> read_changes(const options& forms);
/// The inverse of read_change(). Its first entry is the kind and the component.
options change_form(const change& wanted);

// The parts that flags give too. An absent mode or protocol is the default one.
std::uint16_t read_task_count(const options& given);
change::split_mode read_split_mode(const options& given);
change::move_protocol read_move_protocol(const options& given);
change read_switch(std::string component, const options& operation, const options& protocol,
                   const options& consistency);
/// Throws unless it can name a node.
std::string read_node_name(const options& name);
/// A migration of "COMPONENT" or "COMPONENT/TASK", as yet without a node.
change read_migrant(const options& given);

/// The components of a branch, with the built-in components' paths made absolute against the file's folder.
options read_branch_file(const std::string& path);

struct change_file {
  std::vector<change> changes;
  std::string why;
};

/// A list of changes, alone or under `changes` beside a `why`. A branch may be named by its file.
change_file read_change_file(const std::string& path);

}  // namespace meander
