#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <meander/data_type.hpp>
#include <meander/operation.hpp>
#include <meander/options.hpp>
#include <meander/records.hpp>

namespace meander {

namespace detail {
struct module_design;
}
struct scan_request;
struct scan_stage;

enum class structure : std::uint8_t {
  source,
  stateless,   ///< Any task may take any record.
  keyed,       ///< Each task owns a range of key groups.
  sequential,  ///< One task sees every record.
};

/// What is known of a stream before the job runs.
struct stream_facts {
  /// Every field that its records can have, if that is known. Used only to refuse mistakes early: it may be
  /// known on one node and not on another.
  std::optional<std::vector<std::string>> fields;
  /// Whether its records have event time.
  bool timed = false;
  /// The types of its fields, as far as they are known. Like `fields`, they may differ between nodes.
  field_types types = {};
};

/// How a component that assigns event time moves its watermark.
struct event_time_rule {
  std::chrono::milliseconds max_delay{0};
  /// A live source that has been silent for this long no longer holds back other inputs' watermarks.
  std::optional<std::chrono::milliseconds> idle_after;
};

/// A component with its options checked: all that the runtime needs to place it and to make its tasks.
/// Its functions may be called from several threads at once.
struct blueprint {
  meander::structure structure = structure::stateless;
  /// Null for a sink.
  const record_type* output = nullptr;
  /// See stream_facts::fields.
  std::optional<std::vector<std::string>> fields;
  /// Set by a source or a sequential component that gives its records their event time.
  std::optional<event_time_rule> event_time;

  /// For every structure but `source`.
  std::function<std::unique_ptr<operation>(const task_context&)> make;
  /// For `keyed`: fills in each record's key group. Never throws: a record whose key cannot be had goes to
  /// group 0, whose task rejects it.
  std::function<void(const records& rows, std::span<key_group> groups)> partition;
  /// For `keyed`: each record's key in words, so that hot keys can be named. Optional.
  std::function<std::vector<std::string>(const records& rows)> name_keys;
  /// For a stateless component that declares its operations. See <meander/module.hpp>.
  std::shared_ptr<const detail::module_design> module;
  /// In place of `partition`, where the inputs have their keys in different fields: one for each input.
  std::vector<decltype(partition)> partition_by_input;
  /// It keeps an input's records until the other inputs reach their event time, so a source that runs far
  /// ahead of the others must wait.
  bool aligns_inputs = false;
  /// Optional. Lets a finite source work out the times that this component or a later one assigns. `wanted`
  /// are the fields of its output that those times depend on. See <meander/finite.hpp>.
  std::function<scan_stage(const std::vector<std::string>& wanted)> for_scan;

  std::function<std::unique_ptr<source_operation>(const task_context&)> make_source;
  /// The source can read the same records again from any position, so they need not be logged.
  bool repeatable = false;
  /// The source is repeatable, and ends. See <meander/finite.hpp>.
  bool finite = false;
  /// Optional. Makes a faster stand-in for a finite source, for the scan of its times.
  std::function<std::unique_ptr<source_operation>(const task_context&, const scan_request&)> make_skimmer;
  /// Names a record for a message, as in "gauges.csv line 12". Optional.
  std::function<std::string(std::uint64_t place)> describe_place;

  /// Describes what the saved state means, such as the key and window. An edited job keeps the
  /// component's state only if this stays the same.
  std::string state_layout;
  /// For `keyed`: its operations implement inherit(), so its options can be set while it runs.
  bool inherits_state = false;
  /// The component uses something that only its node has, so it never moves.
  bool pinned = false;
  /// Absolute paths, or "-" for standard input and output.
  std::vector<std::string> reads;
  std::vector<std::string> writes;
  /// Its operations may wait for something, so they run on threads that the pool adds for that. Otherwise its
  /// tasks fuse with their neighbours. A source's read() may always wait, so there this is about durable()
  /// and the destructor.
  bool may_block = true;
  /// See stream_facts::types. Those of a C++ record need not be given.
  field_types types = {};
  /// Its operations can take a large step in several calls, as stateless ones must, and heed
  /// step_input::partial. Otherwise each step is gathered in memory first.
  bool takes_fragments = false;
  /// The source gives the same records whatever the limits of its reads, down to 1. So the runtime may fit
  /// the steps to the time that they take.
  bool takes_any_limit = false;
};

/// What a component type is given to make a blueprint.
struct component_setup {
  std::string name;
  /// The component's entry in the job. It has no option that the type did not declare.
  meander::options options;
  /// One for each input.
  std::vector<stream_facts> inputs;
  /// The job file's folder.
  std::string folder;
  /// For looking at input early. Null if the component's files may be on another machine.
  meander::files* files = nullptr;

  /// The option's text as an absolute path; "-" stays as it is.
  std::string path(const meander::options& option) const;
  /// The fields that any input can have, if all are known.
  std::optional<std::vector<std::string>> input_fields() const;
  /// For each field, the type that it has in every input that may have it.
  field_types input_types() const;
};

struct option_help {
  std::string name;
  std::string meaning;
};

struct component_type {
  std::string name;
  std::string summary;
  /// Its own options, besides those that every component takes.
  std::vector<option_help> options;
  /// Throws `job_error`, through options::fail(), if the options are wrong. Changes nothing.
  std::function<blueprint(const component_setup&)> configure;
};

}  // namespace meander
