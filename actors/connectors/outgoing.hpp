#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <meander/blueprint.hpp>
#include <meander/table.hpp>

namespace meander::endpoints {

struct outgoing_record {
  std::string id;
  std::string json;
};

/// A sink that sends records as JSON, each with an id that is the same in every replay. The id has the
/// record's number, and a hash of the record and of when this run of the job began to send. So no two records
/// share one, not even after a job is edited or started afresh.
class sending_sink : public operation {
 public:
  static option_help help();
  /// The `id_field` option. Empty for none.
  static std::string id_field_from(const options& component);

  void restore(key_group group, std::string_view segment) final;
  void save(state_writer& out) final;
  void process(const step_input& in, step_output& out) final;

 protected:
  sending_sink(std::string id_field, const task_context& task)
      : task_(task), id_field_(std::move(id_field)) {}

  /// Returns once the other side has every record that is not rejected. There is one for each row.
  virtual void send(const table& rows, const std::vector<outgoing_record>& records, step_output& out) = 0;

  const task_context& task_;

 private:
  std::string id_field_;
  std::uint64_t run_ = 0;
  std::uint64_t sent_ = 0;
};

/// Whether the job says what to do with a bad record, other than to fail.
bool tolerates_bad_records(const options& component);

}  // namespace meander::endpoints
