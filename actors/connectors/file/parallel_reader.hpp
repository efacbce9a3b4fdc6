#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>

#include "actors/connectors/file/parsing_pool.hpp"
#include "actors/connectors/formats/record_reader.hpp"

namespace meander {

/// No result depends on these.
struct parallel_rule {
  /// So many pieces may be cut ahead of the position, or fewer if they are larger than usual.
  std::size_t pieces = parsing_threads() == 0 ? 0 : parsing_threads() + 2;
  /// Less work than this does not repay the waking of a thread.
  std::size_t piece_bytes = 512 << 10;
  std::size_t least_limit = 256;
  /// How much is read by one thread at first, so that a small file or a short look starts no other.
  std::uint64_t serial_bytes = 1 << 20;
};

/// Gives the very chunks, states and positions of a `record_reader` of a finite file, and parses ahead on
/// other threads.
///
/// The calling thread reads the file and cuts it into pieces of a few chunks. A copy of the reader parses
/// each piece from a guess of the state in which it will be met. A chunk is used only if it turns out to have
/// begun in the right state and to end where it was cut. Otherwise all pieces go back into the input, and the
/// reader itself goes on, the further the more often that happens. So a wrong guess costs time and nothing
/// else.
class parallel_reader {
 public:
  explicit parallel_reader(record_reader serial, parallel_rule rule = {});
  parallel_reader(const parallel_reader&) = delete;
  parallel_reader& operator=(const parallel_reader&) = delete;
  ~parallel_reader();

  void read(std::size_t limit, source_output& out);

  const reading_state& state() const { return serial_.state(); }
  text_input::mark position() const;
  /// How many chunks have come from pieces.
  std::uint64_t parsed_ahead() const { return parsed_ahead_; }

 private:
  class piece;

  bool has_room();
  /// False if no whole chunk could be cut.
  bool cut_piece();
  /// False if a guess was wrong.
  bool take_chunk(source_output& out);
  void give_up_pieces();

  /// Its state and history are those after the last read(), and its input is at the end of the pieces.
  record_reader serial_;
  parallel_rule rule_;
  std::size_t limit_ = 0;
  std::deque<std::shared_ptr<piece>> pieces_;
  /// Nothing is cut before this offset.
  std::uint64_t serial_until_;
  /// Rises with each wrong guess, and falls with each right one.
  unsigned mistrust_ = 0;
  /// A time's meaning may depend on those just before it. Then a piece first reads the end of the one before,
  /// which brings an outdated history up to date.
  std::size_t lead_in_bytes_ = 0;
  std::string lead_in_;
  std::uint64_t parsed_ahead_ = 0;
};

}  // namespace meander
