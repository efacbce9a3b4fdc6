#pragma once

// A job that is built and run inside your own program:
//
//     meander::job job("sum");
//     job.source("numbers", meander::generator(1000, make))
//         .keyed("sum", &rec::key, add)
//         .tasks(2)
//         .sink("out", print);
//     const auto summary = job.run({.data = "sum.data"});

#include <chrono>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <meander/registry.hpp>
#include <meander/run.hpp>

namespace meander {

/// One option as a job file has it: {"path", "a.csv"}, {"tasks", 2} or {"window", {{"size", "7d"}}}.
struct setting {
  setting(std::string name, std::initializer_list<setting> entries);
  /// Text, a number, a bool, a duration, a vector of those, or `options`.
  template <class Content>
  setting(std::string name, const Content& content) : name(std::move(name)), content(describe(content)) {}

  std::string name;
  options content;

 private:
  static options describe_real(double number);

  template <class Content>
  static options describe(const Content& content) {
    if constexpr (std::is_same_v<Content, options>) {
      return content;
    } else if constexpr (std::is_same_v<Content, bool>) {
      return options::scalar(content ? "true" : "false");
    } else if constexpr (std::is_integral_v<Content>) {
      return options::scalar(std::to_string(content));
    } else if constexpr (std::is_floating_point_v<Content>) {
      return describe_real(content);
    } else if constexpr (detail::is_duration<Content>) {
      return options::scalar(std::to_string(std::chrono::milliseconds(content).count()) + "ms");
    } else if constexpr (detail::is_vector<Content>) {
      std::vector<options> items;
      items.reserve(content.size());
      for (const typename Content::value_type& item : content) items.push_back(describe(item));
      return options::list(std::move(items));
    } else {
      return options::scalar(std::string(content));
    }
  }
};

template <class T>
class stream;

/// Owns the description that its streams add to, so it must outlive them. Throws `job_error` for a name that
/// is used twice; other mistakes are found by run().
class job {
 public:
  explicit job(const std::string& name);
  job(const job&) = delete;
  job& operator=(const job&) = delete;

  template <class Source>
  auto source(const std::string& name, Source object) {
    types().source(declare(name, {}), std::move(object));
    return stream<typename detail::source_of<Source>::out>(*this, {name});
  }
  /// A built-in or registered source, by its type's name.
  stream<table> add(const std::string& name, const std::string& type,
                    std::initializer_list<setting> settings = {});

  /// An option of the whole job, such as `checkpoint_interval`.
  job& set(setting option);
  /// For types that add() can name.
  registry types() { return registry(types_); }

  /// The job as a job file would have it, and the types that it adds to the built-in ones.
  options description() const;
  const catalog& own_types() const { return types_; }

  /// Returns when the job has finished or was stopped. Paths are relative to the working directory.
  run_summary run(const run_settings& settings = {}) const {
    catalog all = types_;
    add_builtins(all);
    return detail::run_job(description(), working_directory(), all, settings);
  }

 private:
  template <class T>
  friend class stream;

  static std::string working_directory();
  /// Adds a component with a type of its own, and returns the name under which to register that.
  std::string declare(const std::string& name, const std::vector<std::string>& inputs);
  void declare(const std::string& name, const std::vector<std::string>& inputs, const std::string& type,
               std::initializer_list<setting> settings);
  void configure(const std::vector<std::string>& names, const setting& option);

  options root_;
  options components_ = options::map();
  catalog types_;
};

/// The output of a component, or of several after merge(). Use a stream twice to give it two consumers.
/// T is `table` for rows of named fields, which any typed component can take, and void after a sink.
template <class T>
class stream {
 public:
  /// These take what their namesakes in `registry` take.
  template <class Function>
  auto function(const std::string& name, Function process) const {
    job_->types().function(job_->declare(name, names_), std::move(process));
    return next<detail::function_of<detail::as_processor<Function>>>(name);
  }
  template <class KeyOf, class Function, class... OnTimer>
  auto keyed(const std::string& name, KeyOf key, Function process, OnTimer... on_timer) const {
    job_->types().keyed(job_->declare(name, names_), std::move(key), std::move(process),
                        std::move(on_timer)...);
    return next<detail::keyed_of<detail::as_processor<Function>>>(name);
  }
  template <class Component>
  auto sequential(const std::string& name, Component object) const {
    job_->types().sequential(job_->declare(name, names_), std::move(object));
    return next<detail::function_of<Component>>(name);
  }
  template <class Sink>
  auto sink(const std::string& name, Sink write) const {
    job_->types().sink(job_->declare(name, names_), std::move(write));
    return next<detail::sink_of<detail::as_writer<Sink>>>(name);
  }

  /// A built-in or registered component, by its type's name.
  stream<table> add(const std::string& name, const std::string& type,
                    std::initializer_list<setting> settings = {}) const {
    job_->declare(name, names_, type, settings);
    return {*job_, {name}};
  }

  /// The records of both streams; as rows of named fields, if their types differ.
  template <class Other>
  stream<std::conditional_t<std::is_same_v<T, Other>, T, table>> merge(const stream<Other>& other) const {
    if (other.job_ != job_) throw job_error("streams of different jobs cannot be merged");
    std::vector<std::string> both = names_;
    both.insert(both.end(), other.names_.begin(), other.names_.end());
    return {*job_, std::move(both)};
  }
  /// Lets the next component take another struct, filled by field name.
  stream<table> as_rows() const { return {*job_, names_}; }

  /// These set an option of the component that makes this stream.
  stream set(const setting& option) const {
    job_->configure(names_, option);
    return *this;
  }
  stream tasks(unsigned count) const { return set({"tasks", count}); }
  /// "fail" or "skip".
  stream on_error(std::string_view policy) const { return set({"on_error", policy}); }
  stream dead_letter(const std::string& path) const { return set({"on_error", {{"dead_letter", path}}}); }

 private:
  friend class job;
  template <class Other>
  friend class stream;

  stream(job& owner, std::vector<std::string> names) : job_(&owner), names_(std::move(names)) {}

  template <class Shape>
  auto next(const std::string& name) const {
    constexpr bool fits = !Shape::valid || std::is_same_v<T, table> || std::is_same_v<T, typename Shape::in>;
    static_assert(fits,
                  "meander: this component's input is not the type of the stream's records; put .as_rows() "
                  "before it to convert them by field name");
    return stream<std::conditional_t<Shape::valid, typename Shape::out, table>>(*job_, {name});
  }

  job* job_;
  std::vector<std::string> names_;
};

}  // namespace meander
