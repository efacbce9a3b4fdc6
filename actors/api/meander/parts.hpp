#pragma once

// What the code of a parallel module is given. See <meander/parallel.hpp>.

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <boost/serialization/array_wrapper.hpp>
#include <boost/serialization/split_member.hpp>
#include <boost/serialization/vector.hpp>

#include <meander/context.hpp>
#include <meander/detail/archives.hpp>
#include <meander/detail/bytes.hpp>
#include <meander/detail/module_design.hpp>
#include <meander/error.hpp>
#include <meander/module.hpp>

namespace meander {
namespace detail {

template <class T>
std::string archived(const T& content) {
  std::string bytes;
  archive_writer(bytes).archive() << content;
  return bytes;
}

template <class T>
T unarchived(std::string_view bytes) {
  T content{};
  byte_reader in(bytes);
  archive_reader(in).archive() >> content;
  return content;
}

}  // namespace detail

/// What has been saved of the work on one record. When a rollback or a worker's death hands the record to
/// another worker, of this operation or another, that one finds what it asks for by the same name and type.
/// It is kept in the head's memory alone, so finding nothing must always be all right.
class partial_results {
 public:
  /// For the record at hand in a farm.
  explicit partial_results(const context& at) : partial_results(at.task().partials, at.cause_) {}
  partial_results(detail::partial_store* store, cause row) : store_(store), row_(row) {}

  /// Replaces what was saved under the name.
  template <class T>
  void save(const std::string& name, const T& content) const {
    if (store_ != nullptr) store_->save(row_, tagged<T>(name), detail::archived(content));
  }
  template <class T>
  std::optional<T> find(const std::string& name) const {
    const std::string* bytes = store_ != nullptr ? store_->find(row_, tagged<T>(name)) : nullptr;
    return bytes != nullptr ? std::optional(detail::unarchived<T>(*bytes)) : std::nullopt;
  }

 private:
  template <class T>
  static std::string tagged(const std::string& name) {
    return detail::type_name(typeid(T)) + ": " + name;
  }

  detail::partial_store* store_;
  cause row_;
};

/// Some numbers of a record. A worker on the head's node reads them in place; another is sent these alone.
template <class Number>
class slice {
  static_assert(std::is_arithmetic_v<Number>);

 public:
  slice() = default;
  slice(std::shared_ptr<const void> owner, std::span<const Number> numbers)
      : owner_(std::move(owner)), numbers_(numbers) {}

  std::span<const Number> numbers() const { return numbers_; }
  std::size_t size() const { return numbers_.size(); }
  const Number& operator[](std::size_t index) const { return numbers_[index]; }
  auto begin() const { return numbers_.begin(); }
  auto end() const { return numbers_.end(); }

  void save(auto& archive, unsigned /*version*/) const {
    const std::uint64_t count = size();
    archive << count << boost::serialization::make_array(numbers_.data(), count);
  }
  void load(auto& archive, unsigned /*version*/) {
    std::uint64_t count = 0;
    archive >> count;
    auto own = std::make_shared<std::vector<Number>>(count);
    archive >> boost::serialization::make_array(own->data(), count);
    *this = slice(own, *own);
  }
  BOOST_SERIALIZATION_SPLIT_MEMBER()

 private:
  std::shared_ptr<const void> owner_;
  std::span<const Number> numbers_;
};

/// What scatter() is given beside the record.
struct cutting {
  /// How many workers there are now. The record may be cut into fewer parts.
  std::uint16_t degree = 1;
  partial_results partials;
  std::shared_ptr<const void> record;

  /// `field` must be a member of the record.
  template <class Number>
  slice<Number> share(const std::vector<Number>& field, std::size_t first, std::size_t count) const {
    return {record, std::span(field).subspan(first, count)};
  }
};

template <class Part>
struct scattering {
  std::vector<Part> parts;
  std::uint32_t rounds = 1;
};

/// What round() is given beside its part.
template <class Halo>
struct exchange {
  part_place place;
  /// Counts from 0.
  std::uint32_t round = 0;
  /// What the parts of the stencil returned from the round before, by their index.
  std::map<std::uint16_t, Halo> heard;
  /// Only for saving; scatter() is where saved results are found.
  partial_results partials;

  const Halo& from(std::size_t part) const {
    const auto found = heard.find(static_cast<std::uint16_t>(part));
    if (found == heard.end()) throw fatal_error("a round reads from a part that is not in its stencil");
    return found->second;
  }
};

}  // namespace meander
