#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <meander/files.hpp>

#include "file_print.hpp"

namespace meander {

/// A file that is written exactly once although its writer may be replayed. Every byte has a fixed offset,
/// and what an earlier run left beyond the checkpoint is compared, not written again. The file is not cut
/// before the output ends, because a frozen earlier writer may yet wake up and write the same bytes.
class output_file {
 public:
  struct progress {
    std::uint64_t offset = 0;
    /// The bytes from `offset` up to here are known to be worthless, and are overwritten unseen.
    std::uint64_t stale_end = 0;

    void serialize(auto& archive) { archive(offset, stale_end); }
  };

  /// With `may_differ`, earlier output that differs from the new is replaced; otherwise that is fatal.
  output_file(std::unique_ptr<file> opened, std::string path, progress start, bool may_differ);

  void append(std::string_view bytes);
  /// Nothing more will be appended.
  void finish();
  /// Returns what is now durable.
  progress sync();

  std::uint64_t size() const { return now_.offset; }
  /// Of what has been appended.
  file_print print() { return file_print::of(*file_, now_.offset).value_or(file_print{now_.offset}); }

 private:
  std::size_t matching_size(std::string_view bytes);
  void give_up_rest();
  bool rest_is_torn();

  std::unique_ptr<file> file_;
  std::string path_;
  progress now_;
  bool may_differ_;
  std::uint64_t earlier_end_;
  bool synced_ = false;
};

}  // namespace meander
