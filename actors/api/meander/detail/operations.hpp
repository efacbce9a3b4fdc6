#pragma once

// The operations that run a user's stateless functions, sequential components, sinks and sources. Each is
// given the task and a `make(task)` that returns the user's object, which therefore need not be movable.

#include <algorithm>
#include <string>
#include <utility>

#include <meander/detail/bytes.hpp>
#include <meander/detail/signatures.hpp>
#include <meander/detail/typed_step.hpp>

namespace meander::detail {

/// `Interface` is `operation` or `source_operation`.
template <class Component, class Interface>
class user_object : public Interface {
 public:
  user_object(task_context task, const auto& make) : task_(std::move(task)), component_(make(task_)) {}

  void start() override {
    if constexpr (has_start<Component>) component_.start();
  }

 protected:
  task_context task_;
  Component component_;
};

template <class Component>
class user_operation : public user_object<Component, operation> {
 public:
  using user_object<Component, operation>::user_object;

  void prepare([[maybe_unused]] const change& proposed) override {
    if constexpr (has_prepare<Component>) this->component_.prepare(proposed);
  }
};

template <class Component, class In, class Out>
void process_rows(Component& component, typed_step<In, Out>& step) {
  step.for_each_row([&](const In& record, cause) {
    if constexpr (std::is_void_v<Out>) {
      with_context(step, call_write, component, record);
    } else if constexpr (function_of<Component>::returns) {
      step.out().emit(with_context(step, call_process, component, record));
    } else {
      with_context(step, call_process, component, record, step.out());
    }
  });
}

template <class Component, class In, class Out>
class function_operation final : public user_operation<Component> {
 public:
  using user_operation<Component>::user_operation;

  void process(const step_input& in, step_output& out) override {
    typed_step<In, Out> step(this->task_, in, out);
    process_rows(this->component_, step);
    step.close();
  }
};

/// A sink is the sequential component whose `Out` is void. A segment is the class version, then one archive.
template <class Component, class In, class Out>
class sequential_operation final : public user_operation<Component> {
  using user_operation<Component>::component_;

 public:
  using user_operation<Component>::user_operation;

  void process(const step_input& in, step_output& out) override {
    if (in.size() == 0 && !in.ends()) return;
    typed_step<In, Out> step(this->task_, in, out);
    process_rows(component_, step);
    if constexpr (std::is_void_v<Out> && has_flush<Component>) component_.flush();
    if constexpr (has_finish<Component>) {
      if (in.ends()) finish(step);
    }
    step.close();
  }

  void save([[maybe_unused]] state_writer& out) override {
    if constexpr (saves_and_restores<Component>) {
      std::string segment;
      put_class_version<Component>(segment);
      component_.save(archive_writer(segment).archive());
      out.put_whole(0, std::move(segment));
    }
  }

  void restore(key_group /*group*/, std::string_view segment) override {
    byte_reader in(segment);
    try {
      if constexpr (saves_and_restores<Component>) {
        [[maybe_unused]] const unsigned version =
            check_class_version(in, boost::serialization::version<Component>::value);
        if constexpr (restores_by_version<Component>) {
          component_.restore(archive_reader(in).archive(), version);
        } else {
          component_.restore(archive_reader(in).archive());
        }
      }
      in.expect_end();
    } catch (...) {
      rethrow_as_misfit(typeid(Component));
    }
  }

 private:
  /// There is no record to reject here, so an exception fails the job.
  void finish(typed_step<In, Out>& step) {
    step.begin_timer({.on_clock = true, .time = end_of_time});
    if constexpr (std::is_void_v<Out>) {
      with_context(step, call_finish, component_);
    } else {
      with_context(step, call_finish, component_, step.out());
    }
  }
};

/// A position is the count of what was read, then the class version and archive of the user's own position.
template <class Component, class Out>
class typed_source final : public user_object<Component, source_operation> {
  using user_object<Component, source_operation>::component_;

 public:
  typed_source(const task_context& task, const auto& make, bool timed)
      : user_object<Component, source_operation>(task, make), timed_(timed) {}

  void read(std::size_t limit, source_output& out) override {
    if (limit == 0) return;
    batch filled(this->task_, timed_, count_, limit, out);
    filled.rows_.reserve(std::min(limit, last_size_));
    component_.read(filled);
    count_ = filled.close();
    last_size_ = filled.rows_.size();
    if (last_size_ != 0) out.rows = std::make_shared<typed_records<Out>>(std::move(filled.rows_));
  }

  std::string position() const override {
    std::string bytes;
    put_number(bytes, count_);
    if constexpr (keeps_position<Component>) {
      const auto& own = component_.position();
      put_class_version<std::remove_cvref_t<decltype(own)>>(bytes);
      archive_writer(bytes).archive() << own;
    }
    return bytes;
  }

  void restore(std::string_view position) override {
    byte_reader in(position);
    count_ = in.number<std::uint64_t>();
    if constexpr (keeps_position<Component>) component_.restore(own_position(in));
  }

  void durable([[maybe_unused]] std::string_view position) override {
    if constexpr (has_durable<Component>) {
      byte_reader in(position);
      in.take(sizeof count_);
      component_.durable(own_position(in));
    }
  }

 private:
  struct batch final : source_batch<Out> {
    batch(const task_context& task, bool timed, std::uint64_t before, std::size_t limit, source_output& out)
        : source_batch<Out>(task, timed, before, limit, out) {}
    using source_batch<Out>::close;
    using source_batch<Out>::rows_;
  };

  static auto own_position(byte_reader& in) {
    std::remove_cvref_t<decltype(std::declval<const Component&>().position())> own{};
    try {
      check_class_version(in, boost::serialization::version<decltype(own)>::value);
      archive_reader(in).archive() >> own;
      in.expect_end();
    } catch (...) {
      rethrow_as_misfit(typeid(own));
    }
    return own;
  }

  bool timed_;
  std::uint64_t count_ = 0;
  std::size_t last_size_ = 0;
};

}  // namespace meander::detail
