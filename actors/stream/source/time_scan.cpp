#include "actors/stream/source/time_scan.hpp"

#include <algorithm>
#include <future>
#include <numeric>
#include <utility>

#include <meander/error.hpp>
#include <meander/finite.hpp>

#include "actors/engine/vector/batch.hpp"

namespace meander {
namespace {

/// Numbers the rows as the runtime would. Returns the last place of the read.
std::uint64_t fill_in_places(source_output& read, std::uint64_t last_place) {
  if (read.places.empty() && read.rows) {
    read.places.resize(read.rows->size());
    std::iota(read.places.begin(), read.places.end(), last_place + 1);
  }
  if (!read.places.empty()) last_place = read.places.back();
  for (const auto& rejected : read.rejected)
    last_place = rejected.place != 0 ? std::max(last_place, rejected.place) : last_place + 1;
  return last_place;
}

bool has_fields(const table& rows, const std::vector<std::string>& wanted) {
  return std::ranges::all_of(rows.shapes(), [&](const shape_ptr& fields) {
    return std::ranges::all_of(wanted, [&](const std::string& path) {
      return std::ranges::any_of(*fields, [&](const std::string& field) { return is_wanted(field, {path}); });
    });
  });
}

/// Stands in for the components after the source: turns its rows into times.
class rehearsal {
 public:
  rehearsal(std::span<const scan_stage> stages, const task_context& context) : stages_(stages) {
    for (const scan_stage& stage : stages) {
      operations_.push_back(stage.make ? stage.make(context) : nullptr);
      if (operations_.back()) operations_.back()->start();
    }
  }

  /// Leaves only the places of the records that get a time. Returns false if the times cannot be known.
  bool add_times(source_output& read, time_reader& time) {
    for (std::size_t index = 0; index < stages_.size() && read.rows; ++index) {
      if (stages_[index].adds_fields && !has_fields(*read.rows->to_table(), stages_[index].needs))
        return false;
      if (operations_[index]) pass_through(*operations_[index], read);
    }
    if (!read.rows) return true;
    const auto rows = read.rows->to_table();
    read.times.reserve(rows->size());
    for (std::size_t row = 0; row < rows->size(); ++row) {
      try {
        read.times.push_back(time.read(*rows, row));
        read.places[read.times.size() - 1] = read.places[row];
      } catch (const record_error&) {
        continue;
      }
    }
    return true;
  }

 private:
  static void pass_through(operation& code, source_output& read) {
    step_output out;
    code.process({.rows = std::move(read.rows), .origins = read.places}, out);
    read.rows = std::move(out.rows);
    if (out.causes.empty()) return;
    std::vector<std::uint64_t> passed(out.causes.size());
    std::ranges::transform(out.causes, passed.begin(), [&](cause row) { return read.places[row]; });
    read.places = std::move(passed);
  }

  std::span<const scan_stage> stages_;
  std::vector<std::unique_ptr<operation>> operations_;
};

/// How a scan goes about it. Where the time is a field of the source, the source skims for it, and builds no
/// records. Otherwise the components that compute it are rehearsed.
struct scan_method {
  scan_method(const job_graph& graph, std::span<const std::uint16_t> path)
      : source(graph.components[path.front()].blueprint),
        delay(graph.components[path.back()].blueprint.event_time.value().max_delay.count()) {
    for (std::size_t index = path.size() - 1; index > 0; --index) {
      stages.insert(stages.begin(), graph.components[path[index]].blueprint.for_scan(fields));
      fields = stages.front().needs;
    }
    const auto computes = [](const scan_stage& stage) { return stage.make && !stage.filters; };
    rehearses = !stages.empty() && (!source.make_skimmer || std::ranges::any_of(stages, computes));
  }

  const blueprint& source;
  timestamp delay;
  std::vector<scan_stage> stages;
  /// Those of the source's that the times depend on.
  std::vector<std::string> fields;
  bool rehearses = false;
  date_order dates = date_order::unknown;
};

/// One reading of the input. If it learns something that it needed from the start, it notes that in the
/// method and gives up.
class scan_pass {
 public:
  scan_pass(scan_method& method, const task_context& context) : method_(method), context_(context) {
    if (method.stages.empty()) return;
    time_ = method.stages.back().time;
    history_ = time_.value().start_history();
    history_->order = method.dates;
    history_->find_order = [this] {
      was_in_doubt_ = true;
      return date_order::unknown;
    };
    if (method.rehearses) rehearsal_.emplace(method.stages, context);
  }

  std::optional<scan_findings> run(const scan_start& start) {
    const scan_request request{rehearsal_ ? std::nullopt : time_, method_.fields};
    const blueprint& design = method_.source;
    const auto source =
        design.make_skimmer ? design.make_skimmer(context_, request) : design.make_source(context_);
    source->restore(start.position);
    source->start();
    last_place_ = start.last_place;
    if (start.lists_all) watermark_ = end_of_time;

    // A rehearsal costs as much as the reading, so it runs beside the next one. It does no I/O.
    std::future<verdict> looking;
    verdict latest = verdict::go_on;
    for (bool finished = false; !finished && latest == verdict::go_on;) {
      std::vector<source_output> reads = read_some(*source);
      finished = reads.back().finished;
      if (looking.valid() && (latest = looking.get()) != verdict::go_on) break;
      if (finished || !rehearsal_) {
        latest = look_through(std::move(reads));
      } else {
        looking = std::async(std::launch::async, &scan_pass::look_through, this, std::move(reads));
      }
    }
    if (latest == verdict::repeat) return std::nullopt;
    // The component may have seen a clear date before the scan's start, and so know more.
    if (latest == verdict::unknowable || was_in_doubt_) {
      found_.add(origins::max_place, no_time);
      return scan_findings{std::move(found_), date_order::unknown};
    }
    const bool has_order = history_ && history_->order != date_order::unknown;
    return scan_findings{std::move(found_), has_order ? std::optional(history_->order) : std::nullopt};
  }

 private:
  enum class verdict : std::uint8_t { go_on, repeat, unknowable };

  std::vector<source_output> read_some(source_operation& source) {
    constexpr std::size_t records_a_read = 2048;
    constexpr std::size_t reads_a_rehearsal = 16;
    std::vector<source_output> reads;
    do {
      if (context_.stop.stop_requested()) throw unavailable("the task is ending");
      source.read(records_a_read, reads.emplace_back());
      last_place_ = fill_in_places(reads.back(), last_place_);
    } while (rehearsal_ && reads.size() < reads_a_rehearsal && !reads.back().finished);
    return reads;
  }

  verdict look_through(std::vector<source_output> reads) {
    for (source_output& read : reads) {
      if (rehearsal_ && !rehearsal_->add_times(read, time_.value())) return verdict::unknowable;
      if (read.times.size() > read.places.size()) throw fatal_error("it gave more times than records");
      for (std::size_t row = 0; row < read.times.size(); ++row) {
        if (read.times[row] < watermark_) found_.add(read.places[row], read.times[row]);
        watermark_ = std::max(watermark_, watermark_after(read.times[row], method_.delay));
      }
      if (was_in_doubt_) {
        method_.dates = history_->order;
        if (method_.dates != date_order::unknown) return verdict::repeat;
      } else if (!rehearsal_ && needs_rehearsal(read)) {
        method_.rehearses = true;
        return verdict::repeat;
      }
      read = {};
    }
    return verdict::go_on;
  }

  /// A filter may be there to remove just what is out of order, and a missing time may be added on the way.
  bool needs_rehearsal(const source_output& read) const {
    return std::ranges::any_of(method_.stages, [&](const scan_stage& stage) {
      return (stage.filters && !found_.empty()) ||
             ((stage.filters || stage.adds_fields) && !read.rejected.empty());
    });
  }

  scan_method& method_;
  const task_context& context_;
  std::uint64_t last_place_ = 0;
  /// These three are empty if the source itself assigns the times.
  std::optional<time_reader> time_;
  std::shared_ptr<time_history> history_;
  std::optional<rehearsal> rehearsal_;
  bool was_in_doubt_ = false;
  timestamp watermark_ = no_time;
  stragglers found_;
};

}  // namespace

scan_findings scan_times(const job_graph& graph, std::span<const std::uint16_t> path,
                         const task_context& context, const scan_start& start) {
  scan_method method(graph, path);
  for (;;) {
    if (auto findings = scan_pass(method, context).run(start)) return std::move(*findings);
  }
}

}  // namespace meander
