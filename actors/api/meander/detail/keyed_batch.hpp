#pragma once

// The form in which records reach `aggregate`, `join` and `lookup`. It keeps the hashes by which they were
// partitioned. It also keeps a join's inputs apart, since together they would have two shapes and so lose
// their columns. To everyone else these are records of the type `table`, with the same encoded bytes.

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <meander/step.hpp>

namespace meander::detail {

struct keyed_rows {
  /// Null if there is no record.
  records_ptr rows;
  /// Null if they are not known.
  std::shared_ptr<const std::vector<std::uint64_t>> known_hashes;

  /// One for each row, or none.
  std::span<const std::uint64_t> hashes() const {
    return known_hashes ? std::span(*known_hashes) : std::span<const std::uint64_t>();
  }
};

class keyed_batch final : public records {
 public:
  /// The rows of any records, as from columns_or_table(). Requires that they are not of several inputs.
  static keyed_rows rows_of(const records& all);
  /// The same for those of one of a join's inputs.
  static keyed_rows rows_of(const step_input& in, std::uint16_t input);

  /// `only` must have records of the type `table`.
  explicit keyed_batch(keyed_rows only, std::uint16_t input = 0);
  /// `inputs` has each record's, or nothing if they are all of the last.
  keyed_batch(std::vector<keyed_rows> by_input, std::vector<std::uint16_t> inputs);

  const record_type& type() const override;
  std::size_t size() const override;
  std::size_t bytes() const override;
  void encode(std::string& out) const override;
  records_ptr select(std::span<const std::uint32_t> rows) const override;
  /// No part may be of several inputs.
  records_ptr interleave(std::span<const records* const> parts,
                         std::span<const std::uint16_t> turns) const override;
  std::shared_ptr<const table> to_table() const override;

 private:
  std::vector<keyed_rows> by_input_;
  std::vector<std::uint16_t> inputs_;
  /// Each record's row within its input, so that a few are selected without a look at the rest.
  std::vector<std::uint32_t> own_rows_;
};

}  // namespace meander::detail
