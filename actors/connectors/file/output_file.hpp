#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <meander/files.hpp>

#include "actors/connectors/file/file_fingerprint.hpp"

namespace meander {

/// A file that is written exactly once although its writer may be replayed. Every byte has a fixed offset,
/// and what an earlier run left beyond the checkpoint is compared, not written again. The file is cut only
/// where it differs, so a frozen earlier writer that wakes up does no harm: it finds its own bytes.
class output_file {
 public:
  struct progress {
    std::uint64_t offset = 0;
    /// The bytes up to here were there before the job, and only being produced again shows them to be its
    /// own.
    std::uint64_t unproven_end = 0;
    /// Saved by version 1 alone: the bytes from `offset` up to here are worthless.
    std::uint64_t stale_end = 0;

    void serialize(auto& archive) { archive(offset, archive.version == 1 ? stale_end : unproven_end); }
  };

  struct rules {
    /// Earlier output that differs from the new is replaced; otherwise that is fatal.
    bool may_differ = false;
    /// A successor on another node may be ahead of this writer.
    bool shared = false;
  };

  /// What other programs have done to the file.
  enum class fate : std::uint8_t { intact, moved, emptied, shortened };

  /// Creates the file if need be.
  output_file(files& node_files, std::string path, progress start, rules given);

  void append(std::string_view bytes);
  /// Nothing more will be appended.
  void finish();
  /// Returns what is now durable.
  progress sync();

  /// To be called before appending. It also notices what others have added, which is then not overwritten.
  fate check();
  /// Throws `fatal_error`, with this advice, unless the file is intact.
  void require_intact(std::string_view advice);
  /// The file was emptied just before an append, which has left zeros in place of the earlier text.
  bool has_hole() const { return has_hole_; }
  /// Earlier output has been replaced.
  bool was_cut() const { return was_cut_; }
  /// Nothing in the file waits to be compared.
  bool has_caught_up() const { return now_.offset >= earlier_end_; }
  std::uint64_t bytes_to_compare() const { return has_caught_up() ? 0 : earlier_end_ - now_.offset; }

  std::uint64_t size() const { return now_.offset; }
  std::uint64_t identity() const { return identity_; }
  /// Of what has been appended.
  file_fingerprint print() {
    return file_fingerprint::of(*file_, now_.offset).value_or(file_fingerprint{now_.offset});
  }

 private:
  std::size_t matching_size(std::string_view bytes);
  void give_up_rest();
  void cut();
  bool rest_is_torn();

  files& files_;
  std::string path_;
  std::unique_ptr<file> file_;
  std::uint64_t identity_;
  progress now_;
  rules rules_;
  std::uint64_t earlier_end_;
  bool synced_ = false;
  bool has_hole_ = false;
  bool was_cut_ = false;
};

}  // namespace meander
