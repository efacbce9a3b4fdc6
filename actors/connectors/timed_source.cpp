#include "actors/connectors/timed_source.hpp"

#include <utility>

#include <meander/detail/bytes.hpp>
#include <meander/error.hpp>

namespace meander {
namespace {

/// A position is this mark, the history as a text, and the source's own position. Version 0.1.0 saved the
/// last alone.
constexpr std::string_view history_mark = "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF";

struct timed_position {
  std::optional<std::string_view> history;
  std::string_view own;

  explicit timed_position(std::string_view position) : own(position) {
    if (!position.starts_with(history_mark)) return;
    detail::byte_reader in(position.substr(history_mark.size()));
    history = in.text();
    own = in.take(in.left());
  }
};

class timed_source final : public source_operation {
 public:
  timed_source(std::optional<time_reader> time, look_ahead reach, timed_source_maker make,
               const task_context& task)
      : time_(std::move(time)), reach_(reach), make_(std::move(make)), task_(task), main_(new_reading()) {
    if (main_.history && reach_ != look_ahead::impossible)
      main_.history->find_order = [this] { return find_order(); };
  }

  void restore(std::string_view position) override {
    const timed_position saved(position);
    if (saved.history && main_.history) {
      main_.history->restore(*saved.history);
    } else if (main_.history && reach_ == look_ahead::to_the_end) {
      // A replay must arrive at the positions and times in the log, which were made without a history.
      main_ = {nullptr, make_(time_, task_)};
    }
    main_.source->restore(saved.own);
  }

  void start() override { main_.source->start(); }

  void read(std::size_t limit, source_output& out) override {
    if (main_.history && main_.history->find_order && main_.history->order == date_order::unknown) {
      read_from_ = main_.source->position();
      scout_is_at_end_ = scout_is_at_end_ && reach_ == look_ahead::to_the_end;
    } else {
      scout_.reset();
    }
    main_.source->read(limit, out);
    if (const auto doubt = out.finished && main_.history ? main_.history->doubt() : std::nullopt)
      throw fatal_error(*doubt);
  }

  std::string position() const override {
    if (!main_.history) return main_.source->position();
    std::string bytes(history_mark);
    detail::put_text(bytes, main_.history->save());
    return bytes + main_.source->position();
  }

  void durable(std::string_view position) override { main_.source->durable(timed_position(position).own); }

 private:
  struct reading {
    std::shared_ptr<time_history> history;
    std::unique_ptr<source_operation> source;
  };

  reading new_reading() const {
    std::optional<time_reader> time = time_;
    auto history = time ? time->start_history() : nullptr;
    return {std::move(history), make_(time, task_)};
  }

  /// The scout stays where it stopped, so no record is read more than twice.
  date_order find_order() {
    constexpr std::size_t records_at_a_time = 4096;
    if (!scout_) {
      scout_ = new_reading();
      scout_->source->restore(read_from_);
      scout_->source->start();
    }
    while (scout_->history->order == date_order::unknown && !scout_is_at_end_) {
      if (task_.stop.stop_requested()) throw unavailable("the task is ending");
      source_output passed;
      scout_->source->read(records_at_a_time, passed);
      scout_is_at_end_ = reach_ == look_ahead::to_the_end ? passed.finished
                                                          : passed.places.empty() && passed.rejected.empty();
    }
    return scout_->history->order;
  }

  const std::optional<time_reader> time_;
  const look_ahead reach_;
  const timed_source_maker make_;
  const task_context task_;
  reading main_;
  /// The source's own position before the current read().
  std::string read_from_;
  std::optional<reading> scout_;
  bool scout_is_at_end_ = false;
};

}  // namespace

void set_timed_source(blueprint& design, const std::optional<time_reader>& time, look_ahead reach,
                      timed_source_maker make) {
  if (time) design.event_time = time->rule();
  design.takes_any_limit = true;
  design.make_source = [time, reach, make = std::move(make)](const task_context& task) {
    return std::make_unique<timed_source>(time, reach, make, task);
  };
}

}  // namespace meander
