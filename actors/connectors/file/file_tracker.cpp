#include "actors/connectors/file/file_tracker.hpp"

#include <unistd.h>

#include <algorithm>
#include <functional>
#include <utility>

#include <meander/error.hpp>

namespace meander {
namespace {

using presence = followed_file::presence;

/// A removed file's writer has this long to notice.
constexpr std::chrono::seconds nameless_grace{5};

/// The rest is left to other sources, the database and the network.
std::size_t most_kept_open() {
  return static_cast<std::size_t>(::sysconf(_SC_OPEN_MAX)) / 8;
}

bool is_rotation(const std::string& path) {
  return !unrotated(name_part(path)).empty();
}

bool has_read_records(const followed_file& followed) {
  return followed.consumed.offset > followed.reading.layout.preamble_bytes;
}

bool is_current(const followed_file& followed) {
  return followed.path == followed.origin && !followed.retired;
}

/// As "app.log.1", "app.log~" and "app-2017.log.gz" are to "app.log". The job's own output may start with the
/// same text as its input, so "app.txt" is not.
bool is_named_after(std::string_view name, std::string_view original) {
  if (name.starts_with(original)) return name != original;
  name = without_packing(name);
  return name.ends_with(original.substr(std::min(original.rfind('.'), original.size()))) &&
         name.find_first_of("0123456789") != std::string_view::npos;
}

/// "app-#-#.log" for "app-2017-01.log.gz", where `kept` is the size of "app" or less.
std::string without_numbers(std::string_view name, std::size_t kept) {
  if (name.ends_with(".gz")) name.remove_suffix(3);
  std::string form(name.substr(0, kept));
  for (const char c : name.substr(form.size())) {
    if (c < '0' || c > '9')
      form += c;
    else if (!form.ends_with('#'))
      form += '#';
  }
  return form;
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

void file_tracker::doubt_list() {
  for (followed_file& each : list_.files) each.was_down = true;
}

file_tracker::news file_tracker::scan() {
  const std::vector<followed_file> before = list_.files;
  const auto held_for_undoing = kept_open_;
  trails_.clear();
  affected_.clear();
  listing_ = pattern_.find(files_, true);
  std::vector<finding> findings = examine_all();
  if (std::ranges::count(findings, finding::missed) > 0) findings = examine_all();

  std::set<std::string> overtaken;
  std::map<std::string, generations> rotated;
  for (const trail& left : trails_) rotated.try_emplace(left.origin);
  for (std::size_t index = 0; index < findings.size(); ++index) {
    if (findings[index] == finding::missed) overtaken.insert(list_.files[index].origin);
    if (findings[index] == finding::lost) rotated.try_emplace(list_.files[index].origin);
  }
  // A copy is made before its original is truncated, so heirs are sought in listings taken after now.
  folders_.clear();
  for (auto& [origin, seen] : rotated) seen = generations_of(*affected_.insert(origin).first);
  news found = settle(findings);

  folders_.clear();
  for (const auto& [origin, seen] : rotated) {
    if (generations_of(origin) != seen) overtaken.insert(origin);
  }
  if (!affected_.empty()) overtaken.merge(changed_since_listing());
  for (followed_file& each : list_.files) each.was_down = false;
  std::erase_if(found.missing, [&](const followed_file& each) { return overtaken.contains(each.origin); });
  if (!overtaken.empty()) undo(overtaken, before);
  return found;
}

std::vector<file_tracker::finding> file_tracker::examine_all() {
  folders_.clear();
  by_identity_.clear();
  for (const found_file& each : listing_) by_identity_.emplace(each.details.identity, &each);
  claimed_.clear();
  std::vector<finding> findings;
  for (followed_file& each : list_.files) {
    findings.push_back(examine(each));
    // If it has only been renamed, it must not pass for a new file.
    if (findings.back() == finding::missed) claimed_.insert(each.identity);
  }
  return findings;
}

file_tracker::news file_tracker::settle(const std::vector<finding>& findings) {
  std::vector<followed_file*> lost;
  for (std::size_t index = 0; index < findings.size(); ++index) {
    if (findings[index] == finding::lost) lost.push_back(&list_.files[index]);
  }
  // A file of which only the header is known would take any heir, so it chooses last.
  std::ranges::stable_sort(lost, std::greater{}, [](const followed_file* each) { return each->seen.size; });
  news found{.has_changed = !lost.empty() || !trails_.empty()};
  std::vector<followed_file> departed;
  for (followed_file* each : lost) {
    if (is_current(*each)) trails_.push_back({each->origin, each->modified_ns});
    if (pass_to_heir(*each)) continue;
    const bool was_watched =
        !each->was_down && (each->present != presence::missed || !each->opened.expired());
    disown(*each);
    if (may_have_lost_text(*each, was_watched)) found.missing.push_back(*each);
    departed.push_back(std::exchange(*each, {}));
  }
  std::erase_if(list_.files, [](const followed_file& each) { return each.path.empty(); });
  const std::size_t known = list_.files.size();
  admit_new_files(departed);
  found.has_changed = found.has_changed || list_.files.size() > known;
  return found;
}

/// Of a pattern's files, one that has left nothing under its name was taken away as finished, not rotated.
bool file_tracker::may_have_lost_text(const followed_file& lost, bool was_watched) {
  if (lost.reached == followed_file::progress::behind) return true;
  if (was_watched) return false;
  if (lost.reached == followed_file::progress::at_half_line && has_read_records(lost)) return true;
  const auto took_its_name = [&](const found_file& each) {
    const std::string_view plain = without_packing(each.path);
    return plain == lost.path || unrotated(plain) == lost.path;
  };
  return is_current(lost) &&
         (!pattern_.has_wildcards() || std::ranges::any_of(folders_.neighbours(lost.path), took_its_name));
}

/// With no text to know it by, a file may seem intact although it was filled, copied and truncated.
bool file_tracker::is_in_doubt(const followed_file& followed) const {
  return followed.was_down && is_current(followed) && !has_read_records(followed);
}

/// Whether the file has since been rotated, and packed with something other than gzip.
bool file_tracker::has_unreadable_generation(const followed_file& followed) {
  return std::ranges::any_of(folders_.relatives(followed.origin), [&](const found_file& each) {
    const std::string plain(without_packing(each.path));
    return plain != each.path && !each.path.ends_with(".gz") &&
           each.details.modified_ns > followed.modified_ns &&
           folders_.is_generation(plain, followed.origin) && !files_.inspect(plain);
  });
}

void file_tracker::note_path(followed_file& followed, const std::string& path) {
  if (followed.path == path) return;
  affected_.insert(followed.origin);
  if (is_current(followed)) trails_.push_back({followed.origin, followed.modified_ns, path});
  followed.retired = is_rotation(path) || !pattern_.matches_name(path) ||
                     (folder_prefix(path) != folder_prefix(followed.origin) &&
                      std::ranges::count(listing_, path, &found_file::path) == 0);
  followed.path = path;
}

file_tracker::finding file_tracker::examine(followed_file& followed) {
  if (const auto found = followed.present == presence::nameless ? std::nullopt : locate(followed)) {
    note_path(followed, found->path);
    if (is_in_doubt(followed) && found->details.modified_ns != followed.modified_ns) {
      if (has_unreadable_generation(followed)) return finding::lost;
      trails_.push_back({followed.origin, followed.modified_ns});
    }
    followed.present = presence::named;
    if (followed.was_down && !followed.retired && !open(followed)) return finding::missed;
    if (found->details.size != followed.seen.size || found->details.modified_ns != followed.modified_ns) {
      if (!open(followed)) return finding::missed;
      if (!has_read_records(followed)) affected_.insert(followed.origin);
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
  for (const found_file& each : folders_.neighbours(followed.path)) {
    if (each.details.identity == followed.identity) return each;
  }
  return std::nullopt;
}

/// False if the open file no longer starts with what was seen in it.
bool file_tracker::note_size(followed_file& followed, std::uint64_t size) {
  const auto opened = followed.opened.lock();
  // The new print first: if the old one still holds after it, both are of the same content.
  const auto now = file_fingerprint::of(*opened, std::max(size, followed.seen.size));
  if (!now || !followed.seen.begins(*opened)) return false;
  if (std::exchange(followed.seen, *now).size == now->size) return true;
  followed.reached = followed_file::progress::behind;
  followed.changed_at = std::chrono::steady_clock::now();
  return true;
}

/// Also true if the file goes on without a name.
bool file_tracker::pass_to_heir(followed_file& lost) {
  if (lost.present == presence::nameless) return false;
  if (is_in_doubt(lost) && has_unreadable_generation(lost)) return false;
  const auto opened = lost.opened.lock();
  const bool is_still_open = lost.present == presence::missed && opened && lost.seen.begins(*opened);
  for (const found_file& heir : possible_heirs(lost, is_still_open)) {
    const auto mark = mark_in(heir, lost);
    if (!mark) continue;
    const bool is_put_away = is_filed_away(heir, lost) && heir.details.size == lost.hole + mark->offset;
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
    if (is_put_away) {
      lost.present = presence::nameless;
      lost.reached = followed_file::progress::at_end;
    } else if (open(lost) && note_size(lost, heir.details.size)) {
      lost.modified_ns = heir.details.modified_ns;
    }
    return true;
  }
  if (!is_still_open) return false;
  lost.present = presence::nameless;
  lost.retired = true;
  return true;
}

/// As from "in" to "in/done". Such files pile up, so they are let go as soon as they have been read.
bool file_tracker::is_filed_away(const found_file& heir, const followed_file& lost) const {
  return folder_prefix(heir.path) != folder_prefix(lost.path) && !is_rotation(heir.path) &&
         !by_identity_.contains(heir.details.identity);
}

/// The likeliest first.
std::vector<found_file> file_tracker::possible_heirs(const followed_file& lost, bool is_still_open) {
  std::vector<found_file> candidates = folders_.relatives(lost.path);
  for (const std::string& home : folders_.home_folders(lost.path)) {
    for (const found_file& each : folders_.neighbours(home)) {
      if (each.details.identity == lost.identity && each.path != lost.path &&
          home != folder_prefix(lost.path))
        candidates.push_back(each);
    }
  }
  std::vector<std::string> names = folders_.names_of(lost.origin);
  names.push_back(name_part(lost.path));
  std::erase_if(candidates, [&](const found_file& each) {
    const auto is_original = [&](const std::string& name) {
      return is_named_after(name_part(each.path), name);
    };
    return each.path != lost.path && each.details.identity != lost.identity &&
           !by_identity_.contains(each.details.identity) && std::ranges::none_of(names, is_original);
  });
  std::erase_if(candidates, [&](const found_file& each) {
    const bool is_far = folder_prefix(each.path) != folder_prefix(lost.path);
    return claimed_.contains(each.details.identity) || (is_still_open && is_filed_away(each, lost)) ||
           (is_far ? each.details.modified_ns < lost.modified_ns : is_old_rotation(each));
  });
  // The oldest copy holds what a truncation took from the original.
  std::ranges::stable_sort(candidates, {}, [&](const found_file& each) {
    return each.path == lost.path ? INT64_MAX : each.details.modified_ns;
  });
  return candidates;
}

/// Where reading goes on in the candidate, if it holds what was read of the lost file.
std::optional<text_input::mark> file_tracker::mark_in(const found_file& candidate,
                                                      const followed_file& lost) {
  // A header alone says little, so then only a later version of this very file, with all that was seen, will
  // do.
  const bool read_records = has_read_records(lost);
  const bool is_version =
      folder_prefix(candidate.path) == folder_prefix(lost.origin)
          ? candidate.path.starts_with(lost.origin) && candidate.details.modified_ns >= lost.modified_ns
          : candidate.details.identity == lost.identity ||
                (candidate.details.modified_ns > lost.modified_ns &&
                 folders_.is_generation(candidate.path, lost.origin));
  if ((!read_records && !is_version) || candidate.details.size < lost.hole) return std::nullopt;
  const auto opened = open_found(candidate.path, candidate.details.identity);
  if (!opened) return std::nullopt;
  try {
    if (!read_records && !lost.seen.begins(*opened) &&
        !lost.seen.begins(byte_input({opened, candidate.path, 0, candidate.details.size, true})))
      return std::nullopt;
    text_input input(byte_input({opened, candidate.path, lost.hole, candidate.details.size, true}),
                     encoding_);
    if (lost.consumed.offset == 0 || input.skip_to(lost.consumed, true)) return lost.consumed;
    // Lines that were written between the copying and the truncation have been read, but are not in the copy.
    const auto start = file_fingerprint::of(*opened, file_fingerprint::end_bytes);
    if (input.offset() < lost.consumed.offset && is_rotation(candidate.path) && start &&
        start->head == lost.seen.head)
      return input.position();
  } catch (const fatal_error&) {
    // A file that cannot be read is no heir. If it matches the pattern, reading it will tell the cause.
  }
  return std::nullopt;
}

/// Those that the pattern does not find: in another folder, or named like the one that left the trail.
std::vector<found_file> file_tracker::unseen_generations(const trail& left) {
  std::vector<found_file> found;
  for (const found_file& each : folders_.relatives(left.origin)) {
    if (folders_.is_generation(each.path, left.origin)) found.push_back(each);
  }
  const auto current = inspect_if_allowed(files_, left.origin);
  if (current && !left.moved_to.empty()) {
    // Numbers that it shares with the current file, as in "worker-1", tell one log from another.
    const std::string example = name_part(left.moved_to);
    std::size_t kept = 0;
    for (const std::string& name : folders_.names_of(left.origin))
      kept = std::max(kept,
                      static_cast<std::size_t>(std::ranges::mismatch(example, name).in1 - example.begin()));
    for (const found_file& each : folders_.neighbours(left.moved_to)) {
      if (kept > 0 && each.details.identity != current->identity &&
          without_numbers(name_part(each.path), kept) == without_numbers(example, kept))
        found.push_back(each);
    }
  }
  std::erase_if(found, [&](const found_file& each) {
    return each.details.modified_ns <= left.since_ns || by_identity_.contains(each.details.identity);
  });
  return found;
}

std::vector<file_tracker::arrival> file_tracker::find_arrivals() {
  std::vector<arrival> arrivals;
  for (const found_file& each : listing_) {
    if (!claimed_.contains(each.details.identity) && !is_old_rotation(each))
      arrivals.push_back({each, origin_of(each.path)});
  }
  for (const trail& left : trails_) {
    for (found_file& each : unseen_generations(left)) arrivals.push_back({std::move(each), left.origin});
  }
  // Originals come first, for their copies to be compared with. Rotation's numbers count backwards and its
  // dates forwards, so rotated files go by their age.
  std::ranges::stable_sort(arrivals, {}, [](const arrival& each) {
    return each.origin == each.found.path ? INT64_MIN : each.found.details.modified_ns;
  });
  return arrivals;
}

void file_tracker::admit_new_files(const std::vector<followed_file>& departed) {
  const std::vector<arrival> arrivals = find_arrivals();
  if (arrivals.empty()) return;
  std::map<std::string, input_layout> layouts;
  for (const auto* known : {&std::as_const(list_.files), &departed}) {
    for (const followed_file& each : *known) {
      if (each.path != each.origin || known == &departed) layouts[each.origin] = each.reading.layout;
    }
  }

  for (const arrival& next : arrivals) {
    const auto& [each, origin] = next;
    if (claimed_.contains(each.details.identity) || is_being_made(next)) continue;
    affected_.insert(origin);
    followed_file added{
        .path = each.path,
        .origin = origin,
        .retired = !pattern_.matches_name(each.path) || !by_identity_.contains(each.details.identity),
        .identity = each.details.identity,
        .modified_ns = each.details.modified_ns,
        .reached = followed_file::progress::at_end};
    if (!open(added) || !note_size(added, each.details.size)) continue;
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
bool file_tracker::is_being_made(const arrival& candidate) {
  const auto& [path, details] = candidate.found;
  if (path.ends_with(".gz") && files_.inspect(path.substr(0, path.size() - 3))) return true;
  const std::string_view former =
      candidate.origin != path ? std::string_view(candidate.origin) : unrotated(path);
  if (candidate.origin == path && !is_rotation(path)) return false;
  const auto original = std::ranges::find(list_.files, former, &followed_file::path);
  if (original == list_.files.end() || original->present != presence::named) return false;
  const auto copy = open_found(path, details.identity);
  const auto source = open(*original);
  if (!copy || !source) return true;
  const auto print = file_fingerprint::of(*copy, details.size);
  return !print || print->begins(*source) || !original->seen.begins(*source);
}

std::shared_ptr<file> file_tracker::open(followed_file& followed) {
  if (auto opened = followed.opened.lock()) return opened;
  auto opened = open_found(followed.path, followed.identity);
  if (!opened) return nullptr;
  if (kept_open_.size() >= most_kept_open()) kept_open_.pop_front();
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

}  // namespace meander
