#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <meander/job.hpp>
#include <meander/typed_records.hpp>

namespace meander {

/// One task of a component, without the runtime. Each call that feeds or advances it is one step. What would
/// fail a job is thrown to the caller. Its files are in memory.
class test_component {
 public:
  /// A built-in type, or one of `types`. Throws `job_error` for an unknown type or wrong options.
  explicit test_component(const std::string& type, std::initializer_list<setting> settings = {})
      : test_component(catalog(), type, settings) {}
  test_component(catalog types, const std::string& type, std::initializer_list<setting> settings = {});
  test_component(test_component&&) noexcept;
  test_component& operator=(test_component&&) noexcept;
  ~test_component();

  /// These take what their namesakes in `registry` take after the name.
  static test_component source(auto object) {
    return of([&](registry types) { types.source(own_type, std::move(object)); });
  }
  static test_component function(auto process) {
    return of([&](registry types) { types.function(own_type, std::move(process)); });
  }
  static test_component keyed(auto key, auto... callbacks) {
    return of([&](registry types) { types.keyed(own_type, std::move(key), std::move(callbacks)...); });
  }
  static test_component sequential(auto object) {
    return of([&](registry types) { types.sequential(own_type, std::move(object)); });
  }
  static test_component sink(auto write) {
    return of([&](registry types) { types.sink(own_type, std::move(write)); });
  }

  template <class T>
  void feed(T record, timestamp time = no_time) {
    feed_record(std::make_shared<typed_records<T>>(std::vector<T>{std::move(record)}), time);
  }
  /// One record, as a JSON object.
  void feed_json(std::string_view object, timestamp time = no_time);
  /// Neither goes back. Both start before every timer.
  void advance_watermark(timestamp to);
  void advance_clock(timestamp to);
  void end_input();
  /// For a source: reads once, at most `limit` records. Returns false once it has finished.
  bool read(std::size_t limit = 1024);

  /// What was emitted since it was last taken. Throws `record_error` if a record does not fit T.
  template <class T>
  std::vector<T> take() {
    std::vector<T> all;
    for (const records_ptr& batch : take_batches()) {
      const typed_view<T> view(batch.get());
      if (!view.unfit().empty()) throw record_error(view.unfit().front().reason);
      all.insert(all.end(), view.rows().begin(), view.rows().end());
    }
    return all;
  }
  /// The same, with each record as compact JSON.
  std::vector<std::string> take_json();
  /// The cause of each rejection.
  std::vector<std::string> take_rejected();
  /// The late records, as compact JSON.
  std::vector<std::string> take_late();

  void checkpoint();
  /// Replaces the task by a new one with the state, watermark and clock of the last checkpoint, or with none.
  /// The runtime would now feed the later records again; here that is up to the test.
  void crash();

  /// Relative paths are under /shared, here and in the component's options.
  void write_file(const std::string& path, std::string_view bytes);
  std::string read_file(const std::string& path);

 private:
  struct parts;
  static constexpr const char* own_type = "under_test";

  static test_component of(const auto& add_to) {
    catalog types;
    add_to(registry(types));
    return {std::move(types), own_type};
  }
  void feed_record(records_ptr record, timestamp time);
  std::vector<records_ptr> take_batches();

  std::unique_ptr<parts> parts_;
};

}  // namespace meander
