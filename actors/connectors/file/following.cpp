// Reads files as they grow. It is a live source: its records are logged together with its position, so a
// file may be rotated away as soon as it has been read.

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include <meander/error.hpp>
#include <meander/source.hpp>

#include "actors/connectors/file/file_tracker.hpp"
#include "actors/connectors/file/source_settings.hpp"
#include "actors/connectors/saved_bytes.hpp"

namespace meander {
namespace {

using std::chrono::steady_clock;

/// The writer of a rotated file has this long to end its last line.
constexpr std::chrono::milliseconds retired_last_line_after{2000};
/// Unless `poll` is given, the rest between scans is this many times as long as a scan, within bounds.
constexpr int rest_per_scan = 100;
constexpr std::chrono::milliseconds least_rest{50};
constexpr std::chrono::milliseconds most_rest{1000};

struct follow_position {
  static constexpr std::uint64_t version = 2;

  followed_list followed;
  std::uint64_t counted = 0;
  settled_types types;
  /// Files that could not be found, until that has been reported. A report that fails the job is not logged,
  /// so the intent is logged before it: --resume may pass over only what the user has been told.
  followed_list missing;
  bool is_reporting = false;
  /// Version 0.1.0 left a header as it was written, whatever the job called its columns.
  bool has_spelling_of_job = true;

  void serialize(auto& archive) {
    archive(followed, counted, types);
    if (archive.version >= 2) archive(missing, is_reporting);
    if (archive.version < 2) has_spelling_of_job = false;
  }
};

/// How many zeros the file starts with. Fewer than four belong to UTF-16.
std::uint64_t hole_size(file& opened, std::uint64_t size) {
  std::string block;
  std::uint64_t zeros = 0;
  for (bool all_zeros = true; all_zeros && zeros < size;) {
    block.resize(std::min<std::uint64_t>(zeros + 4096, std::min<std::uint64_t>(size - zeros, 1 << 20)));
    block.resize(opened.read(zeros, block));
    const std::size_t text = block.find_first_not_of('\0');
    all_zeros = text == std::string::npos && !block.empty();
    zeros += std::min(text, block.size());
  }
  return zeros < 4 ? 0 : zeros;
}

/// A program that knows nothing of rotation writes its CSV header only once.
bool goes_on_without_header(input_sample sample, const input_layout& before) {
  if (before.columns.empty() || sample.text.empty() || sample.text.starts_with(byte_order_mark)) return false;
  std::vector<csv_cell> cells;
  const auto first = frame_csv(sample.text, sample.complete, before.newline, before.dialect, cells);
  if (!first || cells.size() != before.columns.size()) return false;
  const auto names_column = [&](const csv_cell& cell) {
    return std::ranges::any_of(before.columns, [&](const std::string& name) {
      return same_but_for_case(name, sample.decoded(trimmed(cell.text)));
    });
  };
  const bool is_title =
      cells.size() > 1 && std::all_of(cells.begin() + 1, cells.end(), std::mem_fn(&csv_cell::blank));
  return !is_title && std::ranges::none_of(cells, names_column);
}

class following final : public source_operation {
 public:
  following(source_settings settings, const task_context& context)
      : settings_(std::move(settings)),
        rule_(settings_.follow.value()),
        stop_(context.stop),
        edited_(context.edited),
        tracker_(*context.files, settings_.pattern, settings_.hints.encoding, now_.followed) {}

  void restore(std::string_view position) override {
    now_ = from_saved_bytes<follow_position>(position);
    restored_ = true;
    // They may have been put back.
    const std::vector<followed_file> missing = std::exchange(now_.missing.files, {});
    if (!std::exchange(now_.is_reporting, false) || !edited_)
      now_.followed.files.insert(now_.followed.files.begin(), missing.begin(), missing.end());
    tracker_.doubt_list();
    is_unlogged_ = !missing.empty();
    // The job's `path` may have been edited.
    std::erase_if(now_.followed.files, [this](const followed_file& each) {
      return !settings_.pattern.may_match(each.origin) && !settings_.pattern.may_match(each.path);
    });
    for (followed_file& each : now_.followed.files) {
      if (edited_ && now_.has_spelling_of_job && now_.counted > 0)
        require_same_spelling(settings_, each.reading.layout.columns);
      respell_header(settings_, {}, each.reading.layout.columns);
      apply_declared_types(settings_.hints, each.reading.layout);
    }
  }

  void start() override {
    if (!restored_) tracker_.pass_over_old_rotations();
    scan();
  }

  void read(std::size_t limit, source_output& out) override {
    if (give_news(limit, out) || stop_.stop_requested()) return;
    // An empty read tells the task that it has all that the files hold.
    if (std::exchange(has_given_news_, false)) return;
    if (!wait_for(std::chrono::ceil<std::chrono::milliseconds>(next_scan_ - steady_clock::now()), stop_))
      return;
    scan();
    give_news(limit, out);
  }

  std::string position() const override { return to_saved_bytes(now_); }

  void durable(std::string_view position) override {
    const std::scoped_lock guard(mutex_);
    if (position == awaited_) may_report_ = true;
  }

 private:
  using progress = followed_file::progress;
  enum class outcome : std::uint8_t { more_to_read, caught_up, scan_outdated };

  void scan() {
    const auto began = steady_clock::now();
    const file_tracker::news found = tracker_.scan();
    now_.missing.files.insert(now_.missing.files.end(), found.missing.begin(), found.missing.end());
    is_unlogged_ = is_unlogged_ || found.has_changed;
    const auto ended = steady_clock::now();
    next_scan_ = ended + (rule_.poll ? *rule_.poll
                                     : std::clamp<steady_clock::duration>((ended - began) * rest_per_scan,
                                                                          least_rest, most_rest));
    // A rest must not pass for silence of the files.
    if (const auto idle_after = settings_.time ? settings_.time->rule().idle_after : std::nullopt)
      next_scan_ = std::min(next_scan_, ended + std::max(*idle_after / 4, least_rest));
    turn_ = 0;
  }

  /// False if there is none.
  bool give_news(std::size_t limit, source_output& out) {
    if (!now_.missing.files.empty()) {
      report_missing(limit, out);
    } else if (!read_scanned(limit, out)) {
      if (!is_unlogged_) return false;
      // Otherwise a restart would look for files that were seen to go, and know nothing of an empty new one.
      out.rows = std::make_shared<table>();
    }
    is_unlogged_ = false;
    has_given_news_ = true;
    return true;
  }

  void report_missing(std::size_t limit, source_output& out) {
    if (!std::exchange(now_.is_reporting, true)) {
      const std::scoped_lock guard(mutex_);
      awaited_ = position();
      may_report_ = false;
      out.rows = std::make_shared<table>();
      return;
    }
    if (!may_report_) {
      wait_for(least_rest, stop_);
      return;
    }
    std::vector<followed_file>& missing = now_.missing.files;
    for (; !missing.empty() && out.rejected.size() < limit; missing.pop_back()) {
      const std::string cause =
          missing.back().reached != progress::behind
              ? "the file was rotated or removed while the job did not have it open, and cannot be found, so "
                "lines that it gained meanwhile may be missing"
              : "the file was removed or truncated before all of it had been read, and no copy is beside it";
      out.rejected.push_back(
          {++now_.counted,
           cause +
               "; put it back in its folder under its rotated name, plain or in gzip, or go on without it "
               "with --resume",
           "", settings_.pattern.short_name(missing.back().path)});
    }
    now_.is_reporting = !missing.empty();
  }

  /// Reads the next chunk of what the last scan saw. False once there is none.
  bool read_scanned(std::size_t limit, source_output& out) {
    std::vector<followed_file>& all = now_.followed.files;
    while (out.places.empty() && out.rejected.empty() && turn_ < all.size() && !stop_.stop_requested()) {
      const outcome last = read_chunk(all[turn_], limit, out);
      if (last == outcome::more_to_read) continue;
      reader_.reset();
      // Times are coarse, so the scan might otherwise take the file for unchanged.
      if (last == outcome::scan_outdated) --all[turn_].modified_ns;
      // Going on to later files would put their lines first.
      turn_ = last == outcome::scan_outdated ? all.size() : turn_ + 1;
    }
    return !out.places.empty() || !out.rejected.empty();
  }

  outcome read_chunk(followed_file& followed, std::size_t limit, source_output& out) {
    const bool takes_last_line = followed.reached == progress::at_half_line && has_settled(followed);
    if (followed.reached != progress::behind && !takes_last_line) return outcome::caught_up;
    const auto opened = tracker_.open(followed);
    if (!opened) return outcome::scan_outdated;
    // What is read while the file is being truncated is not to be trusted, be it records or an error.
    source_output chunk;
    try {
      if (!reader_) reader_ = make_reader(followed, opened, takes_last_line);
      if (reader_) reader_->read(limit, chunk);
    } catch (const fatal_error&) {
      if (followed.seen.begins(*opened)) throw;
    }
    if (!followed.seen.begins(*opened)) return outcome::scan_outdated;
    if (!reader_) return outcome::caught_up;

    followed.consumed = reader_->position();
    if (followed.consumed.offset > 0) followed.reading = reader_->state();
    now_.types.learn(followed.reading.layout);
    if (reader_->has_caught_up())
      followed.reached = reader_->holds_text() ? progress::at_half_line : progress::at_end;
    count_places(chunk, settings_.pattern.short_name(followed.path), now_.counted);
    out = std::move(chunk);
    out.finished = false;
    return reader_->has_caught_up() ? outcome::caught_up : outcome::more_to_read;
  }

  bool has_settled(const followed_file& followed) const {
    auto patience = rule_.last_line_after;
    if (followed.retired)
      patience = std::min(patience.value_or(retired_last_line_after), retired_last_line_after);
    return patience && steady_clock::now() - followed.changed_at >= *patience;
  }

  /// Nothing if the file cannot be read yet.
  std::optional<record_reader> make_reader(followed_file& followed, const std::shared_ptr<file>& opened,
                                           bool to_its_end) {
    const bool is_new = followed.consumed.offset == 0;
    if (is_new) followed.hole = hole_size(*opened, followed.seen.size);
    text_input input(byte_input({opened, followed.path, followed.hole, followed.seen.size, !to_its_end}),
                     settings_.hints.encoding);
    source_settings own = settings_.for_file(followed.path);
    reading_state state = followed.reading;
    if (!is_new && !input.skip_to(followed.consumed, false)) {
      tracker_.disown(followed);
      return std::nullopt;
    }
    if (is_new) {
      const input_sample sample = take_sample(input);
      if (goes_on_without_header(sample, state.layout)) {
        state.layout.preamble_bytes = state.layout.preamble_lines = 0;
      } else if (shows_layout(sample, own.hints)) {
        state.layout = study(sample, own, now_.types);
      } else {
        followed.reached = progress::at_half_line;
        return std::nullopt;
      }
    }
    return record_reader(std::move(input), std::move(state), std::move(own.hints), std::move(own.time));
  }

  source_settings settings_;
  follow_rule rule_;
  std::stop_token stop_;
  bool edited_;
  bool restored_ = false;
  follow_position now_;
  file_tracker tracker_;
  bool has_given_news_ = false;
  /// The list of files has changed since a position was last given to the log.
  bool is_unlogged_ = false;
  std::mutex mutex_;
  std::string awaited_;  ///< Guarded by `mutex_`.
  std::atomic<bool> may_report_ = false;
  steady_clock::time_point next_scan_;
  /// Each file is read up to what the scan saw before the next has its turn, so none starves.
  std::size_t turn_ = 0;
  std::optional<record_reader> reader_;
};

}  // namespace

std::unique_ptr<source_operation> follow_files(source_settings settings, const task_context& context) {
  return std::make_unique<following>(std::move(settings), context);
}

}  // namespace meander
