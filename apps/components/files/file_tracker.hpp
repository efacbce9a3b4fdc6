#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "file_pattern.hpp"
#include "followed_file.hpp"

namespace meander {

/// Keeps a list of followed files in step with the disk, through every kind of rotation.
///
/// A file is known by its inode, for as long as the bytes that were seen in it stay. When either fails, what
/// was read looks for an *heir*: a file of a similar name that starts with the same text. That one rule
/// covers a copy made before a truncation, compression, an editor's save, and another node's view of a
/// shared disk. Any other file that matches is new, and is read from its start.
class file_tracker {
 public:
  file_tracker(files& node_files, const file_pattern& pattern, followed_list& list)
      : files_(node_files), pattern_(pattern), list_(list) {}

  /// For a job's very first start.
  void pass_over_old_rotations();
  /// Returns the paths of files that are gone although not all that was seen in them had been read.
  std::vector<std::string> scan();

  /// Null if the path no longer leads to the file.
  std::shared_ptr<file> open(followed_file& followed);
  /// Makes the next scans treat the file as replaced.
  void disown(followed_file& followed);

 private:
  enum class finding : std::uint8_t { intact, missed, lost };

  std::vector<finding> examine_all();
  std::vector<std::string> settle(const std::vector<finding>& findings);
  void note_path(followed_file& followed, const std::string& path) const;
  finding examine(followed_file& followed);
  std::optional<found_file> locate(const followed_file& followed);
  bool note_size(followed_file& followed, std::uint64_t size);
  bool pass_to_heir(followed_file& lost);
  std::optional<text_input::mark> mark_in(const found_file& candidate, const followed_file& lost);
  void admit_new_files(const std::vector<followed_file>& departed);
  std::string origin_of(const std::string& path);
  bool is_being_made(const found_file& candidate);

  bool is_old_rotation(const found_file& candidate) const;
  std::shared_ptr<file> open_found(const std::string& path, std::uint64_t identity);
  const std::vector<found_file>& neighbours(const std::string& path);

  files& files_;
  const file_pattern& pattern_;
  followed_list& list_;
  /// The latest descriptors, through which a file that is removed can still be read to its end.
  std::deque<std::shared_ptr<file>> kept_open_;

  // For one scan.
  std::vector<found_file> listing_;
  std::map<std::uint64_t, const found_file*> by_identity_;
  std::map<std::string, std::vector<found_file>> folders_;
  std::set<std::uint64_t> claimed_;
};

}  // namespace meander
