#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace meander {

class records;
class table;
using records_ptr = std::shared_ptr<const records>;

/// What a stream carries: rows of named fields (`table`), or one C++ type.
struct record_type {
  /// Equal names mean the same `records` class, across plug-ins too, except for "table": call to_table().
  std::string name;
  /// The inverse of records::encode(). Throws on bytes that it did not write.
  records_ptr (*decode)(std::string_view bytes);
};

/// A sequence of records of one type. Once shared it is immutable, and read from several threads.
class records {
 public:
  virtual ~records() = default;

  virtual const record_type& type() const = 0;
  virtual std::size_t size() const = 0;
  /// Roughly the memory that these records keep alive. Takes constant time, or little more.
  virtual std::size_t bytes() const = 0;
  /// Appends to `out`. Equal records give equal bytes, however they were put together.
  virtual void encode(std::string& out) const = 0;
  /// The records at `rows`, in that order.
  virtual records_ptr select(std::span<const std::uint32_t> rows) const = 0;
  /// For each element of `turns`, the next record of that part. All parts have this object's type.
  virtual records_ptr interleave(std::span<const records* const> parts,
                                 std::span<const std::uint16_t> turns) const = 0;
  /// The same records as rows of named fields.
  virtual std::shared_ptr<const table> to_table() const = 0;
  /// The same, for a reader that ignores these fields, which may be left null.
  virtual std::shared_ptr<const table> to_table_ignoring(std::span<const std::string> /*fields*/) const {
    return to_table();
  }
};

}  // namespace meander
