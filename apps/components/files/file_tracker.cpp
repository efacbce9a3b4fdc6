#include "file_tracker.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include <meander/error.hpp>

namespace meander {
namespace {

using presence = followed_file::presence;

constexpr std::size_t most_kept_open = 64;
/// A removed file's writer has this long to notice.
constexpr std::chrono::seconds nameless_grace{5};

bool is_rotation(const std::string& path) {
  return !unrotated(name_part(path)).empty();
}

/// "app" for "app.log" and "app.log.1".
std::string stem_of(const std::string& path) {
  const std::string name = name_part(path);
  return name.substr(0, name.find('.', 1));
}

}  // namespace

void file_tracker::pass_over_old_rotations() {
  for (const found_file& each : pattern_.find(files_, true)) {
    if (!pattern_.matches_name(each.path))
      list_.old_rotations_ns = std::max(list_.old_rotations_ns, each.details.modified_ns);
  }
}

bool file_tracker::is_old_rotation(const found_file& candidate) const {
  return candidate.details.modified_ns <= list_.old_rotations_ns && !pattern_.matches_name(candidate.path) &&
         is_rotation(candidate.path);
}

std::vector<std::string> file_tracker::scan() {
  constexpr int most_rounds = 3;
  for (int round = 0; round < most_rounds; ++round) {
    const std::vector<finding> findings = examine_all();
    // What looks new, or like another's heir, may yet turn out to be that of a file that was missed.
    if (std::ranges::count(findings, finding::missed) == 0) return settle(findings);
  }
  return {};
}

std::vector<file_tracker::finding> file_tracker::examine_all() {
  listing_ = pattern_.find(files_, true);
  by_identity_.clear();
  for (const found_file& each : listing_) by_identity_.emplace(each.details.identity, &each);
  claimed_.clear();
  std::vector<finding> findings;
  for (followed_file& each : list_.files) findings.push_back(examine(each));
  // A copy is made before its original is truncated, so heirs are sought in listings taken after now.
  folders_.clear();
  return findings;
}

std::vector<std::string> file_tracker::settle(const std::vector<finding>& findings) {
  std::vector<followed_file*> lost;
  for (std::size_t index = 0; index < findings.size(); ++index) {
    if (findings[index] == finding::lost) lost.push_back(&list_.files[index]);
  }
  // A file of which only the header is known would take any heir, so it chooses last.
  std::ranges::stable_sort(lost, std::greater{}, [](const followed_file* each) { return each->seen.size; });
  std::vector<followed_file> departed;
  std::vector<std::string> unread;
  for (followed_file* each : lost) {
    if (pass_to_heir(*each)) continue;
    if (each->reached == followed_file::progress::behind) unread.push_back(each->path);
    disown(*each);
    departed.push_back(std::exchange(*each, {}));
  }
  std::erase_if(list_.files, [](const followed_file& each) { return each.path.empty(); });
  admit_new_files(departed);
  folders_.clear();
  return unread;
}

void file_tracker::note_path(followed_file& followed, const std::string& path) const {
  if (followed.path != path) followed.retired = is_rotation(path) || !pattern_.matches_name(path);
  followed.path = path;
}

file_tracker::finding file_tracker::examine(followed_file& followed) {
  if (const auto found = followed.present == presence::nameless ? std::nullopt : locate(followed)) {
    note_path(followed, found->path);
    followed.present = presence::named;
    if (found->details.size != followed.seen.size || found->details.modified_ns != followed.modified_ns) {
      if (!open(followed)) return finding::missed;
      if (!note_size(followed, found->details.size)) return finding::lost;
      followed.modified_ns = found->details.modified_ns;
    }
    claimed_.insert(followed.identity);
    return finding::intact;
  }
  const auto opened = followed.opened.lock();
  const bool readable = opened && note_size(followed, opened->size());
  if (followed.present == presence::named) {
    followed.present = presence::missed;
    return finding::missed;
  }
  if (followed.present == presence::missed || !readable) return finding::lost;
  const bool abandoned = followed.reached == followed_file::progress::at_end &&
                         std::chrono::steady_clock::now() - followed.changed_at > nameless_grace;
  return abandoned ? finding::lost : finding::intact;
}

std::optional<found_file> file_tracker::locate(const followed_file& followed) {
  if (const auto listed = by_identity_.find(followed.identity); listed != by_identity_.end())
    return *listed->second;
  if (const auto details = files_.inspect(followed.path);
      details && details->regular && details->identity == followed.identity)
    return found_file{followed.path, *details};
  for (const found_file& each : neighbours(followed.path)) {
    if (each.details.identity == followed.identity) return each;
  }
  return std::nullopt;
}

/// False if the open file no longer starts with what was seen in it.
bool file_tracker::note_size(followed_file& followed, std::uint64_t size) {
  const auto opened = followed.opened.lock();
  // The new print first: if the old one still holds after it, both are of the same content.
  const auto now = file_print::of(*opened, std::max(size, followed.seen.size));
  if (!now || !followed.seen.begins(*opened)) return false;
  if (std::exchange(followed.seen, *now).size == now->size) return true;
  followed.reached = followed_file::progress::behind;
  followed.changed_at = std::chrono::steady_clock::now();
  return true;
}

/// Also true if the file goes on without a name.
bool file_tracker::pass_to_heir(followed_file& lost) {
  if (lost.present == presence::nameless) return false;
  const std::string stem = stem_of(lost.path);
  std::vector<found_file> candidates;
  for (const found_file& each : neighbours(lost.path)) {
    if (name_part(each.path).starts_with(stem) && !claimed_.contains(each.details.identity) &&
        !is_old_rotation(each))
      candidates.push_back(each);
  }
  // The oldest copy holds what a truncation took from the original.
  std::ranges::stable_sort(candidates, {}, [&](const found_file& each) {
    return each.path == lost.path ? INT64_MAX : each.details.modified_ns;
  });
  for (const found_file& heir : candidates) {
    const auto mark = mark_in(heir, lost);
    if (!mark) continue;
    disown(lost);
    note_path(lost, heir.path);
    lost = {.path = heir.path,
            .origin = lost.origin,
            .retired = lost.retired,
            .identity = heir.details.identity,
            .hole = lost.hole,
            .consumed = *mark,
            .reading = lost.reading};
    claimed_.insert(lost.identity);
    if (open(lost) && note_size(lost, heir.details.size)) lost.modified_ns = heir.details.modified_ns;
    return true;
  }
  const auto opened = lost.opened.lock();
  if (lost.present != presence::missed || !opened || !lost.seen.begins(*opened)) return false;
  lost.present = presence::nameless;
  lost.retired = true;
  return true;
}

/// Where reading goes on in the candidate, if it holds what was read of the lost file.
std::optional<text_input::mark> file_tracker::mark_in(const found_file& candidate,
                                                      const followed_file& lost) {
  // A header alone says little, so then only a later version of this very file, with all that was seen, will
  // do.
  const bool read_records = lost.consumed.offset > lost.reading.layout.preamble_bytes;
  const bool is_version =
      candidate.path.starts_with(lost.origin) && candidate.details.modified_ns >= lost.modified_ns;
  if ((!read_records && !is_version) || candidate.details.size < lost.hole) return std::nullopt;
  const auto opened = open_found(candidate.path, candidate.details.identity);
  if (!opened) return std::nullopt;
  try {
    if (!read_records && !lost.seen.begins(*opened) &&
        !lost.seen.begins(byte_input({opened, candidate.path, 0, candidate.details.size, true})))
      return std::nullopt;
    text_input input(byte_input({opened, candidate.path, lost.hole, candidate.details.size, true}));
    if (lost.consumed.offset == 0 || input.skip_to(lost.consumed, true)) return lost.consumed;
    // Lines that were written between the copying and the truncation have been read, but are not in the copy.
    const auto start = file_print::of(*opened, file_print::end_bytes);
    if (input.offset() < lost.consumed.offset && is_rotation(candidate.path) && start &&
        start->head == lost.seen.head)
      return input.position();
  } catch (const fatal_error&) {
    // A file that cannot be read is no heir. If it matches the pattern, reading it will tell the cause.
  }
  return std::nullopt;
}

void file_tracker::admit_new_files(const std::vector<followed_file>& departed) {
  struct arrival {
    const found_file* found;
    std::string origin;
  };
  std::vector<arrival> arrivals;
  for (const found_file& each : listing_) {
    if (!claimed_.contains(each.details.identity) && !is_old_rotation(each))
      arrivals.push_back({&each, origin_of(each.path)});
  }
  if (arrivals.empty()) return;
  // Originals come first, for their copies to be compared with. Rotation's numbers count backwards and its
  // dates forwards, so rotated files go by their age.
  std::ranges::stable_sort(arrivals, {}, [](const arrival& each) {
    return each.origin == each.found->path ? INT64_MIN : each.found->details.modified_ns;
  });
  std::map<std::string, input_layout> layouts;
  for (const auto* known : {&std::as_const(list_.files), &departed}) {
    for (const followed_file& each : *known) {
      if (each.path != each.origin || known == &departed) layouts[each.origin] = each.reading.layout;
    }
  }

  for (const auto& [each, origin] : arrivals) {
    if (claimed_.contains(each->details.identity) || is_being_made(*each)) continue;
    followed_file added{.path = each->path,
                        .origin = origin,
                        .retired = !pattern_.matches_name(each->path),
                        .identity = each->details.identity,
                        .modified_ns = each->details.modified_ns,
                        .reached = followed_file::progress::at_end};
    if (!open(added) || !note_size(added, each->details.size)) continue;
    if (const auto earlier = layouts.find(origin); earlier != layouts.end())
      added.reading.layout = earlier->second;
    claimed_.insert(added.identity);
    // A generation that came and went unseen goes before the later ones.
    const auto is_later = [&added](const followed_file& other) {
      return other.origin == added.origin &&
             (other.path == other.origin || other.modified_ns > added.modified_ns);
    };
    const auto place = origin == added.path ? list_.files.end() : std::ranges::find_if(list_.files, is_later);
    list_.files.insert(place, std::move(added));
  }
}

/// "app.log.1" is a rotation, but "worker-1" only if there is a "worker".
std::string file_tracker::origin_of(const std::string& path) {
  if (!is_rotation(path)) return path;
  std::string former(unrotated(path));
  if (!pattern_.matches_name(path)) return former;
  const bool has_extension = name_part(former).find('.') != std::string::npos;
  return pattern_.matches_name(former) && (has_extension || files_.inspect(former)) ? former : path;
}

/// Whether it is a copy, packed or not, of a file that is still there. It may become that file's heir.
bool file_tracker::is_being_made(const found_file& candidate) {
  const std::string& path = candidate.path;
  if (path.ends_with(".gz") && files_.inspect(path.substr(0, path.size() - 3))) return true;
  if (!is_rotation(path)) return false;
  const auto original = std::ranges::find(list_.files, unrotated(path), &followed_file::path);
  if (original == list_.files.end() || original->present != presence::named) return false;
  const auto copy = open_found(path, candidate.details.identity);
  const auto source = open(*original);
  if (!copy || !source) return true;
  const auto print = file_print::of(*copy, candidate.details.size);
  return !print || print->begins(*source) || !original->seen.begins(*source);
}

std::shared_ptr<file> file_tracker::open(followed_file& followed) {
  if (auto opened = followed.opened.lock()) return opened;
  auto opened = open_found(followed.path, followed.identity);
  if (!opened) return nullptr;
  if (kept_open_.size() == most_kept_open) kept_open_.pop_front();
  followed.opened = kept_open_.emplace_back(opened);
  return opened;
}

void file_tracker::disown(followed_file& followed) {
  std::erase(kept_open_, std::exchange(followed.opened, {}).lock());
  followed.identity = 0;
}

std::shared_ptr<file> file_tracker::open_found(const std::string& path, std::uint64_t identity) {
  const auto is_there = [&] {
    const auto details = files_.inspect(path);
    return details && details->identity == identity;
  };
  try {
    std::shared_ptr<file> opened = files_.open_to_read(path);
    return is_there() ? opened : nullptr;
  } catch (const fatal_error&) {
    if (is_there()) throw;
    return nullptr;
  }
}

/// The regular files in the path's folder.
const std::vector<found_file>& file_tracker::neighbours(const std::string& path) {
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  const auto [entry, is_new] = folders_.try_emplace(folder);
  if (!is_new) return entry->second;
  for (const std::string& name : names_in(files_, folder_part(path))) {
    if (const auto details = inspect_if_allowed(files_, folder + name); details && details->regular)
      entry->second.push_back({folder + name, *details});
  }
  return entry->second;
}

}  // namespace meander
