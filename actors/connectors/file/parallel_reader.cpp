#include "actors/connectors/file/parallel_reader.hpp"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include <meander/error.hpp>

#include "actors/connectors/file/chunk_cutter.hpp"

namespace meander {
namespace {

constexpr std::size_t most_chunks_in_piece = 32;
constexpr unsigned most_mistrust = 32;
/// A wrong guess adds this much, which doubles the stretch that is then read by one thread.
constexpr unsigned mistrust_of_miss = 4;
constexpr std::size_t least_lead_in_bytes = 2 << 10;
constexpr std::size_t most_lead_in_bytes = 128 << 10;

std::string saved_history(const record_reader& reader) {
  return reader.history() != nullptr ? reader.history()->save() : "";
}

}  // namespace

/// Whoever comes first parses it. What parse() makes may be used once finish() has returned.
class parallel_reader::piece {
 public:
  /// Where a chunk begins or ends.
  struct boundary {
    reading_state state;
    std::string history;
  };

  /// `cuts` begin with the piece's start.
  piece(record_reader reader, text_input lead_in, std::vector<text_input::mark> cuts, std::size_t limit,
        std::uint64_t last_place)
      : reader_(std::move(reader)),
        lead_in_(std::move(lead_in)),
        cuts_(std::move(cuts)),
        limit_(limit),
        last_place_(last_place) {
    // Only the source's own thread may look ahead in the file.
    if (time_history* history = reader_.history(); history != nullptr && history->find_order)
      history->find_order = []() -> date_order {
        throw unavailable("the order of day and month is in doubt");
      };
  }

  /// Does nothing if another thread is at it. Returns whether the piece is parsed.
  bool try_to_finish() {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (lock && !std::exchange(is_done_, true)) parse();
    return lock.owns_lock();
  }
  void finish(bool is_wanted = true) {
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(is_done_, true) && is_wanted) parse();
  }

  /// As the cutter counted.
  std::uint64_t last_place() const { return last_place_; }
  const text_input& text() { return reader_.input(); }
  /// Of the next chunk.
  const text_input::mark& position() const { return cuts_[next_]; }
  bool is_used_up() const { return next_ + 1 == cuts_.size(); }
  /// Null unless the next chunk ends where it was cut.
  const boundary* start() const { return next_ < chunks_.size() ? &boundaries_[next_] : nullptr; }
  /// Returns the chunk's end.
  const boundary& take(source_output& out) {
    out = std::move(chunks_[next_++]);
    return boundaries_[next_];
  }

 private:
  void parse() noexcept try {
    if (!lead_in_.ahead().empty()) {
      const std::size_t most_records = lead_in_.ahead().size();
      record_reader earlier = reader_.fork(std::move(lead_in_), reader_.state());
      source_output passed;
      earlier.read(most_records, passed);
      reader_.history()->restore(saved_history(earlier));
    }
    boundaries_.push_back({reader_.state(), saved_history(reader_)});
    for (std::size_t end = 1; end < cuts_.size(); ++end) {
      source_output out;
      reader_.read(limit_, out);
      const bool is_full = out.places.size() + out.rejected.size() == limit_ ||
                           cuts_[end].offset - cuts_[end - 1].offset >= chunk_bytes;
      if (!is_full || reader_.input().offset() != cuts_[end].offset) return;
      boundaries_.push_back({reader_.state(), saved_history(reader_)});
      chunks_.push_back(std::move(out));
    }
  } catch (...) {
    // The source's own thread meets the same error, in its turn.
    return;
  }

  std::mutex mutex_;
  bool is_done_ = false;
  record_reader reader_;
  text_input lead_in_;
  const std::vector<text_input::mark> cuts_;
  const std::size_t limit_;
  const std::uint64_t last_place_;
  std::vector<boundary> boundaries_;
  std::vector<source_output> chunks_;
  std::size_t next_ = 0;
};

parallel_reader::parallel_reader(record_reader serial, parallel_rule rule)
    : serial_(std::move(serial)), rule_(rule), serial_until_(serial_.input().offset() + rule.serial_bytes) {}

parallel_reader::~parallel_reader() {
  for (const auto& each : pieces_) each->finish(/*is_wanted=*/false);
}

text_input::mark parallel_reader::position() const {
  return pieces_.empty() ? serial_.position() : pieces_.front()->position();
}

void parallel_reader::read(std::size_t limit, source_output& out) {
  if (std::exchange(limit_, limit) != limit) {
    if (!pieces_.empty()) give_up_pieces();
  } else if (limit >= rule_.least_limit) {
    while (has_room() && serial_.input().offset() > serial_until_) {
      if (!cut_piece()) serial_until_ = serial_.input().offset() + rule_.serial_bytes;
    }
  }
  if (!pieces_.empty()) {
    if (take_chunk(out)) return;
    give_up_pieces();
  }
  serial_.read(limit, out);
}

bool parallel_reader::has_room() {
  const std::uint64_t ahead = pieces_.empty() ? 0 : serial_.input().offset() - position().offset;
  return pieces_.size() < rule_.pieces && ahead < rule_.pieces * rule_.piece_bytes;
}

bool parallel_reader::cut_piece() {
  text_input& input = serial_.input();
  reading_state guess = serial_.state();
  if (!pieces_.empty()) guess.last_place = pieces_.back()->last_place();
  std::uint64_t last_place = guess.last_place;
  std::vector<std::size_t> ends{0};
  while (ends.back() < rule_.piece_bytes && ends.size() <= most_chunks_in_piece) {
    const auto cut = cut_chunk(input, ends.back(), limit_, guess.layout);
    if (!cut) break;
    ends.push_back(cut->end);
    last_place += cut->places;
  }
  if (ends.size() == 1) return false;

  text_input lead_in = input.piece_of(pieces_.empty() ? "" : std::move(lead_in_));
  const std::size_t line_end =
      input.ahead()
          .substr(0, ends.back())
          .find(guess.layout.newline, ends.back() - std::min(ends.back(), lead_in_bytes_));
  lead_in_ = line_end == std::string_view::npos
                 ? ""
                 : input.ahead().substr(line_end + 1, ends.back() - line_end - 1);

  std::vector<text_input::mark> cuts{input.position()};
  for (std::size_t end = 1; end < ends.size(); ++end) {
    input.consume(ends[end] - ends[end - 1]);
    cuts.push_back(input.position());
  }
  record_reader reader = serial_.fork(input.split_off(cuts.front()), std::move(guess));
  pieces_.push_back(
      std::make_shared<piece>(std::move(reader), std::move(lead_in), std::move(cuts), limit_, last_place));
  offer_to_parsing_pool([offered = std::weak_ptr(pieces_.back())] {
    if (const auto wanted = offered.lock()) wanted->try_to_finish();
  });
  return true;
}

bool parallel_reader::take_chunk(source_output& out) {
  piece& first = *pieces_.front();
  // While another thread parses the first piece, this one does later ones.
  for (std::size_t later = 1; !first.try_to_finish() && later < pieces_.size(); ++later)
    pieces_[later]->try_to_finish();
  first.finish();

  const piece::boundary* const start = first.start();
  if (start == nullptr || start->state != serial_.state()) return false;
  if (start->history != saved_history(serial_)) {
    lead_in_bytes_ = std::clamp(8 * lead_in_bytes_, least_lead_in_bytes, most_lead_in_bytes);
    return false;
  }
  const piece::boundary& end = first.take(out);
  serial_.set_state(end.state);
  if (serial_.history() != nullptr) serial_.history()->restore(end.history);
  ++parsed_ahead_;
  if (!first.is_used_up()) return true;
  pieces_.pop_front();
  if (mistrust_ > 0) --mistrust_;
  return true;
}

void parallel_reader::give_up_pieces() {
  for (; !pieces_.empty(); pieces_.pop_back()) {
    piece& last = *pieces_.back();
    last.finish(/*is_wanted=*/false);
    serial_.input().take_back(last.text(), last.position());
  }
  serial_until_ = serial_.input().offset() + (rule_.serial_bytes << mistrust_ / mistrust_of_miss);
  mistrust_ = std::min(mistrust_ + mistrust_of_miss, most_mistrust);
}

}  // namespace meander
