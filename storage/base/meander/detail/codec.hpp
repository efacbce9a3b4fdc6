#pragma once

// Structs as bytes: messages, stored records, typed batches and the positions of connectors. (Users' state
// goes through Boost.Serialization.) Unlike a Boost archive it is safe to read from untrusted bytes and has
// no set-up cost. A struct takes part by listing its fields:
//
//   void serialize(auto& archive) { archive(step, name); }
//
// Fields follow each other without padding. Text and containers follow their size, an optional follows a
// flag, and a variant the index of what it holds. Storage needs this header, so it lies below the other
// installed ones.

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace meander::detail {

static_assert(std::endian::native == std::endian::little);

template <class T>
concept stored_number = std::is_arithmetic_v<T> || std::is_enum_v<T>;

/// What stored formats differ in. In this one, numbers have their own width, and sizes 32 bits.
struct plain_form {
  using size = std::uint32_t;
  static std::uint8_t stored(bool flag) { return flag ? 1 : 0; }
  static auto stored(stored_number auto content) { return content; }
  static void list_fields(auto& content, auto& archive) { content.serialize(archive); }
};

/// Its memory is what is stored.
template <class T, class Form>
concept stored_as_it_is = stored_number<T> && std::same_as<decltype(Form::stored(std::declval<T>())), T>;

/// `Out` has append(const char*, std::size_t).
template <class Form, class Out = std::string>
class basic_encoder : public Form {
 public:
  static constexpr bool loads = false;

  explicit basic_encoder(Out& out) : out_(out) {}

  void operator()(const auto&... values) { (put(values), ...); }

 private:
  void put_bytes(const void* data, std::size_t size) {
    if (size > 0) out_.append(static_cast<const char*>(data), size);
  }
  void put_size(std::size_t size) {
    if (!std::in_range<typename Form::size>(size)) throw std::length_error("a field has too many elements");
    put(static_cast<typename Form::size>(size));
  }
  void put_each(const auto& values) {
    put_size(values.size());
    for (const auto& each : values) put(each);
  }

  void put(const std::string& text) {
    put_size(text.size());
    put_bytes(text.data(), text.size());
  }
  template <class Rep, class Period>
  void put(std::chrono::duration<Rep, Period> span) {
    put(span.count());
  }
  template <class T>
  void put(const std::vector<T>& values) {
    if constexpr (stored_as_it_is<T, Form>) {
      put_size(values.size());
      put_bytes(values.data(), values.size() * sizeof(T));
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
  void put(const T& content) {
    if constexpr (stored_number<T>) {
      const auto stored = Form::stored(content);
      put_bytes(&stored, sizeof stored);
    } else if constexpr (!std::is_empty_v<T>) {
      Form::list_fields(const_cast<T&>(content), *this);  // One field list serves both directions.
    }
  }

  Out& out_;
};

/// What it allocates is in proportion to the input's size. After the first error every read is a no-op.
template <class Form>
class basic_decoder : public Form {
 public:
  static constexpr bool loads = true;

  explicit basic_decoder(std::string_view bytes) : rest_(bytes) {}

  void operator()(auto&... values) { (get(values), ...); }

  bool ok() const { return ok_; }
  std::string_view rest() const { return rest_; }

 private:
  static constexpr int max_depth = 128;

  bool require(bool holds) {
    if (holds) [[likely]]
      return true;
    ok_ = false;
    rest_ = {};
    return false;
  }
  void get_bytes(void* data, std::size_t size) {
    if (size == 0 || !require(size <= rest_.size())) return;
    std::memcpy(data, rest_.data(), size);
    rest_.remove_prefix(size);
  }
  std::size_t get_size(std::size_t least_bytes_each = 1) {
    typename Form::size size = 0;
    get(size);
    return require(size <= rest_.size() / least_bytes_each) ? size : 0;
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
    if constexpr (stored_as_it_is<T, Form>) {
      values.resize(get_size(sizeof(T)));
      get_bytes(values.data(), values.size() * sizeof(T));
    } else if constexpr (std::same_as<T, bool>) {
      get_each<T>(values);
    } else {
      // An element takes at least a byte, but may be far larger in memory.
      constexpr std::size_t most_growth = 8;
      std::size_t left = get_size();
      values.clear();
      values.resize(std::min(left, most_growth * rest_.size() / sizeof(T)));
      for (T& each : values) get(each);
      for (left -= values.size(); left > 0 && ok_; --left) get(values.emplace_back());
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
    if (!require(ok_ && index < sizeof...(Ts))) return;
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      ((Index == index ? this->get(one.template emplace<Index>()) : void()), ...);
    }
    (std::index_sequence_for<Ts...>{});
  }
  template <class T>
  void get(T& content) {
    if constexpr (stored_number<T>) {
      decltype(Form::stored(content)) stored{};
      if (!require(sizeof stored <= rest_.size())) return;
      get_bytes(&stored, sizeof stored);
      content = static_cast<T>(stored);
    } else if constexpr (std::is_trivially_copyable_v<T> && !std::is_empty_v<T>) {
      Form::list_fields(content, *this);  // It cannot hold itself.
    } else if constexpr (!std::is_empty_v<T>) {
      if (!require(ok_ && depth_ < max_depth)) return;
      ++depth_;
      Form::list_fields(content, *this);
      --depth_;
    }
  }

  std::string_view rest_;
  int depth_ = 0;
  bool ok_ = true;
};

}  // namespace meander::detail
