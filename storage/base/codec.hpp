#pragma once

// The binary form of the runtime's own messages and stored records (users' state goes through
// Boost.Serialization). Unlike a Boost archive it is safe to read from untrusted bytes and has no set-up
// cost. A struct takes part by listing its fields:
//
//   void serialize(auto& archive) { archive(step, name); }
//
// Numbers are little-endian at their own width; sizes are 32 bits.

#include <array>
#include <bit>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "storage/base/result.hpp"

namespace meander {

static_assert(std::endian::native == std::endian::little);

template <class T>
concept plain_number = (std::is_arithmetic_v<T> || std::is_enum_v<T>)&&!std::same_as<T, bool>;

class encoder {
 public:
  explicit encoder(std::string& out) : out_(out) {}

  void operator()(const auto&... values) { (put(values), ...); }

 private:
  void put_bytes(const void* data, std::size_t size) { out_.append(static_cast<const char*>(data), size); }
  void put_size(std::size_t size) {
    invariant(size <= UINT32_MAX, "a size fits 32 bits");
    put(static_cast<std::uint32_t>(size));
  }
  void put_each(const auto& values) {
    put_size(values.size());
    for (const auto& each : values) put(each);
  }

  void put(bool flag) { out_.push_back(flag ? 1 : 0); }
  void put(const std::string& text) {
    put_size(text.size());
    out_ += text;
  }
  template <class Rep, class Period>
  void put(std::chrono::duration<Rep, Period> span) {
    put(span.count());
  }
  template <class T>
  void put(const std::vector<T>& values) {
    if constexpr (plain_number<T>) {
      put_size(values.size());
      if (!values.empty()) put_bytes(values.data(), values.size() * sizeof(T));
    } else {
      put_each(values);
    }
  }
  template <class T, std::size_t Size>
  void put(const std::array<T, Size>& values) {
    for (const auto& each : values) put(each);
  }
  template <class T>
  void put(const std::set<T>& values) {
    put_each(values);
  }
  template <class Key, class T>
  void put(const std::map<Key, T>& values) {
    put_each(values);
  }
  template <class First, class Second>
  void put(const std::pair<First, Second>& both) {
    (*this)(both.first, both.second);
  }
  template <class T>
  void put(const std::optional<T>& maybe) {
    put(maybe.has_value());
    if (maybe) put(*maybe);
  }
  template <class... Ts>
  void put(const std::variant<Ts...>& one) {
    put(static_cast<std::uint8_t>(one.index()));
    std::visit([this](const auto& held) { this->put(held); }, one);
  }
  template <class T>
  void put(const T& value) {
    if constexpr (plain_number<T>) {
      put_bytes(&value, sizeof value);
    } else if constexpr (!std::is_empty_v<T>) {
      const_cast<T&>(value).serialize(*this);  // One field list serves both directions.
    }
  }

  std::string& out_;
};

/// Never allocates much more than the input's size. After the first error every read is a no-op.
class decoder {
 public:
  explicit decoder(std::string_view bytes) : rest_(bytes) {}

  void operator()(auto&... values) { (get(values), ...); }

  bool ok() const { return ok_; }
  std::string_view rest() const { return rest_; }

 private:
  static constexpr int max_depth = 128;

  void get_bytes(void* data, std::size_t size) {
    ok_ = ok_ && size <= rest_.size();
    if (!ok_ || size == 0) return;
    std::memcpy(data, rest_.data(), size);
    rest_.remove_prefix(size);
  }
  std::size_t get_size(std::size_t least_bytes_each = 1) {
    std::uint32_t size = 0;
    get(size);
    ok_ = ok_ && size <= rest_.size() / least_bytes_each;
    return ok_ ? size : 0;
  }
  template <class T>
  void get_each(auto& values) {
    values.clear();
    for (auto left = get_size(); left > 0 && ok_; --left) {
      T each{};
      get(each);
      values.insert(values.end(), std::move(each));
    }
  }

  void get(bool& flag) {
    std::uint8_t byte = 0;
    get(byte);
    flag = byte != 0;
  }
  void get(std::string& text) {
    text = rest_.substr(0, get_size());
    rest_.remove_prefix(text.size());
  }
  template <class Rep, class Period>
  void get(std::chrono::duration<Rep, Period>& span) {
    Rep count{};
    get(count);
    span = std::chrono::duration<Rep, Period>(count);
  }
  template <class T>
  void get(std::vector<T>& values) {
    if constexpr (plain_number<T>) {
      values.resize(get_size(sizeof(T)));
      get_bytes(values.data(), values.size() * sizeof(T));
    } else {
      get_each<T>(values);
    }
  }
  template <class T, std::size_t Size>
  void get(std::array<T, Size>& values) {
    for (auto& each : values) get(each);
  }
  template <class T>
  void get(std::set<T>& values) {
    get_each<T>(values);
  }
  template <class Key, class T>
  void get(std::map<Key, T>& values) {
    get_each<std::pair<Key, T>>(values);
  }
  template <class First, class Second>
  void get(std::pair<First, Second>& both) {
    (*this)(both.first, both.second);
  }
  template <class T>
  void get(std::optional<T>& maybe) {
    bool present = false;
    get(present);
    maybe.reset();
    if (present) get(maybe.emplace(T{}));
  }
  template <class... Ts>
  void get(std::variant<Ts...>& one) {
    std::uint8_t index = 0;
    get(index);
    ok_ = ok_ && index < sizeof...(Ts);
    if (!ok_) return;
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      ((Index == index ? this->get(one.template emplace<Index>()) : void()), ...);
    }
    (std::index_sequence_for<Ts...>{});
  }
  template <class T>
  void get(T& value) {
    if constexpr (plain_number<T>) {
      get_bytes(&value, sizeof value);
    } else if constexpr (!std::is_empty_v<T>) {
      ok_ = ok_ && depth_ < max_depth;
      ++depth_;
      if (ok_) value.serialize(*this);
      --depth_;
    }
  }

  std::string_view rest_;
  int depth_ = 0;
  bool ok_ = true;
};

std::string encode(const auto& value) {
  std::string bytes;
  encoder{bytes}(value);
  return bytes;
}

template <class T>
result<T> decode(std::string_view bytes) {
  T value{};
  decoder read(bytes);
  read(value);
  if (!read.ok() || !read.rest().empty()) return failure{failure::kind::damaged, "malformed data"};
  return value;
}

}  // namespace meander
