#pragma once

#include <utility>
#include <vector>

#include <meander/step.hpp>

namespace meander {
namespace detail {
template <class In, class Out>
class typed_step;
}

/// Takes any number of records from a callback. They get the event time of the record or timer at hand.
template <class T>
class output {
 public:
  output(const output&) = delete;
  output& operator=(const output&) = delete;

  void emit(const T& record) {
    rows_.push_back(record);
    causes_.push_back(cause_);
  }
  void emit(T&& record) {
    rows_.push_back(std::move(record));
    causes_.push_back(cause_);
  }

 private:
  template <class In, class Out>
  friend class detail::typed_step;

  explicit output(const cause& current) : cause_(current) {}

  const cause& cause_;
  std::vector<T> rows_;
  std::vector<cause> causes_;
};

}  // namespace meander
