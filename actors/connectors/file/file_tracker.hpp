#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actors/connectors/file/file_pattern.hpp"
#include "actors/connectors/file/folder_listings.hpp"
#include "actors/connectors/file/followed_file.hpp"

namespace meander {

/// Keeps a list of followed files in step with the disk, through every kind of rotation.
///
/// A file is known by its inode, for as long as the bytes that were seen in it stay. When either fails, what
/// was read looks for an *heir*: a file of a similar name that starts with the same text. That one rule
/// covers a copy made before a truncation, compression, an editor's save, and another node's view of a
/// shared disk. Any other file that matches is new, and is read from its start. So are generations that came
/// and went unseen, which are recognised by their age and by the *trail* that their predecessor left.
///
/// A scan takes many looks at the disk, and a rotation may go on between any two. So it ends by looking again
/// at the files that it drew conclusions about. For an origin whose files have moved, it is undone.
class file_tracker {
 public:
  file_tracker(files& node_files, const file_pattern& pattern, const std::string& encoding,
               followed_list& list)
      : files_(node_files), pattern_(pattern), encoding_(encoding), list_(list), folders_(node_files) {}

  /// For a job's very first start.
  void pass_over_old_rotations();
  /// For any other start: the files may have grown unseen since the list was made.
  void doubt_list();

  struct news {
    /// Files that are gone, although they had or may have had text that has not been read.
    std::vector<followed_file> missing;
    /// A file has come, moved or gone.
    bool has_changed = false;
  };
  news scan();

  /// Null if the path no longer leads to the file.
  std::shared_ptr<file> open(followed_file& followed);
  /// Makes the next scans treat the file as replaced.
  void disown(followed_file& followed);

 private:
  enum class finding : std::uint8_t { intact, missed, lost };

  /// Left by a file that may have been rotated.
  struct trail {
    std::string origin;
    /// The time of the file as last seen. Later generations are newer.
    std::int64_t since_ns = 0;
    /// Where it went, if that is known.
    std::string moved_to;
  };

  struct arrival {
    found_file found;
    std::string origin;
  };

  /// The inode of each path.
  using generations = std::map<std::string, std::uint64_t>;

  generations generations_of(const std::string& origin);
  std::set<std::string> changed_since_listing();
  void undo(const std::set<std::string>& origins, const std::vector<followed_file>& before);
  std::vector<finding> examine_all();
  news settle(const std::vector<finding>& findings);
  bool may_have_lost_text(const followed_file& lost, bool was_watched);
  bool is_in_doubt(const followed_file& followed) const;
  bool has_unreadable_generation(const followed_file& followed);
  void note_path(followed_file& followed, const std::string& path);
  finding examine(followed_file& followed);
  std::optional<found_file> locate(const followed_file& followed);
  bool note_size(followed_file& followed, std::uint64_t size);
  bool pass_to_heir(followed_file& lost);
  bool is_filed_away(const found_file& heir, const followed_file& lost) const;
  std::vector<found_file> possible_heirs(const followed_file& lost, bool is_still_open);
  std::optional<text_input::mark> mark_in(const found_file& candidate, const followed_file& lost);
  std::vector<arrival> find_arrivals();
  void admit_new_files(const std::vector<followed_file>& departed);
  std::string origin_of(const std::string& path);
  bool is_being_made(const arrival& candidate);
  std::vector<found_file> unseen_generations(const trail& left);

  bool is_old_rotation(const found_file& candidate) const;
  std::shared_ptr<file> open_found(const std::string& path, std::uint64_t identity);

  files& files_;
  const file_pattern& pattern_;
  const std::string& encoding_;
  followed_list& list_;
  /// The latest descriptors, through which a file that is removed can still be read to its end.
  std::deque<std::shared_ptr<file>> kept_open_;

  // For one scan.
  std::vector<trail> trails_;
  /// The origins of files about which it concluded more than that they grew.
  std::set<std::string> affected_;
  std::vector<found_file> listing_;
  std::map<std::uint64_t, const found_file*> by_identity_;
  folder_listings folders_;
  std::set<std::uint64_t> claimed_;
};

}  // namespace meander
