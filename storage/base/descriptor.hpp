#pragma once

#include <unistd.h>

#include <utility>

namespace meander {

/// Owns a file descriptor, or none if it is negative.
class descriptor {
 public:
  explicit descriptor(int number = -1) : number_(number) {}
  descriptor(descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  descriptor& operator=(descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  /// The caller is now the one to close it.
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

}  // namespace meander
