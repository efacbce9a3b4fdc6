#include "actors/stream/source/time_scan.hpp"

#include <algorithm>
#include <future>
#include <numeric>
#include <utility>

#include <meander/error.hpp>
#include <meander/finite.hpp>

#include "actors/stream/lineage/finite_time.hpp"
#include "actors/stream/source/rehearsal.hpp"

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

/// How a scan goes about it. Where the time is a field of the source, the source skims for it, and builds no
/// records. Otherwise the components that compute it are rehearsed.
struct scan_method {
  scan_method(const job_graph& job, std::span<const std::uint16_t> components, date_order known_dates,
              bool with_lookups = false)
      : graph(&job),
        path(components),
        stand_ins(first_stand_in(job, path, with_lookups)),
        timed(is_timed(job, path)),
        dates(known_dates) {
    const auto joins = [&](std::uint16_t index) { return job.components[index].blueprint.aligns_inputs; };
    for (std::size_t index = path.size(); index > stand_ins; --index) {
      scan_stage stage = job.components[path[index - 1]].blueprint.for_scan(fields);
      // A condition may need both sides of a join, and it does no harm to see more records.
      if (stage.filters && std::ranges::any_of(path.first(index), joins)) stage = {.needs = fields};
      fields = stage.needs;
      stages.insert(stages.begin(), std::move(stage));
    }
    const auto computes = [](const scan_stage& stage) { return stage.make && !stage.filters; };
    rehearses = needs_whole_records() ||
                (!stages.empty() && (!source().make_skimmer || std::ranges::any_of(stages, computes)));
  }

  const blueprint& source() const { return graph->components[path.front()].blueprint; }
  bool needs_whole_records() const { return stand_ins > 1 || timed; }

  const job_graph* graph;
  std::span<const std::uint16_t> path;
  /// The index in `path` of the first of `stages`.
  std::size_t stand_ins;
  bool timed;
  date_order dates;
  std::vector<scan_stage> stages;
  /// Those of the first stage's input that the times depend on.
  std::vector<std::string> fields;
  bool rehearses = false;
};

/// One reading of the input. If it learns something that it needed from the start, it notes that in the
/// method and gives up.
class scan_pass {
 public:
  scan_pass(scan_method& method, const task_context& context, const scan_start& start)
      : method_(method),
        context_(context),
        start_(start),
        delay_(method.graph->components[method.path.back()].blueprint.event_time.value().max_delay.count()),
        last_place_(start.last_place),
        watermark_(start.lists_all ? end_of_time : no_time) {
    if (method.stages.empty()) return;
    time_ = method.stages.back().time;
    history_ = time_.value().start_history();
    history_->order = method.dates;
    history_->find_order = [this] {
      was_in_doubt_ = true;
      return date_order::unknown;
    };
  }

  std::optional<scan_findings> run() {
    const verdict last = read_through();
    if (wider_) method_ = std::move(*wider_);
    if (last == verdict::repeat) return std::nullopt;
    // The component may have seen a clear date before the scan's start, and so know more.
    const bool is_known = last != verdict::unknowable && !was_in_doubt_;
    if (!is_known && !method_.timed) found_.add(origins::max_place, no_time);
    if (!is_known)
      return scan_findings{std::move(found_), date_order::unknown, method_.timed ? end_of_time : 0};
    const bool has_order = history_ && history_->order != date_order::unknown;
    return scan_findings{std::move(found_), has_order ? std::optional(history_->order) : std::nullopt,
                         backdating_};
  }

 private:
  enum class verdict : std::uint8_t { go_on, repeat, unknowable };

  verdict read_through() {
    if (method_.rehearses) {
      rehearsal_.emplace(*method_.graph, method_.path, method_.stages, start_.dates);
      if (!rehearsal_->start(context_, start_.last_place == 0)) return verdict::unknowable;
    }
    const auto source = open_source();
    // A rehearsal costs as much as the reading, so it runs beside the next one, unless it may do I/O.
    const bool runs_beside = rehearsal_ && !rehearsal_->may_block();
    std::future<verdict> looking;
    verdict latest = verdict::go_on;
    for (bool finished = false; !finished && latest == verdict::go_on;) {
      std::vector<source_output> reads = read_some(*source);
      finished = reads.back().finished || last_place_ >= start_.end_place;
      if (looking.valid() && (latest = looking.get()) != verdict::go_on) break;
      if (finished || !runs_beside) {
        latest = look_through(std::move(reads));
      } else {
        looking = std::async(std::launch::async, &scan_pass::look_through, this, std::move(reads));
      }
    }
    return latest;
  }

  std::unique_ptr<source_operation> open_source() const {
    const scan_request request{rehearsal_ ? std::nullopt : time_, method_.fields,
                               method_.needs_whole_records()};
    const blueprint& design = method_.source();
    const bool skims = design.make_skimmer && !(request.whole && design.finite);
    auto source = skims ? design.make_skimmer(context_, request) : design.make_source(context_);
    source->restore(start_.position);
    source->start();
    return source;
  }

  std::vector<source_output> read_some(source_operation& source) {
    constexpr std::size_t records_a_read = 2048;
    constexpr std::size_t reads_a_rehearsal = 16;
    std::vector<source_output> reads;
    do {
      if (context_.stop.stop_requested()) throw unavailable("the task is ending");
      source.read(records_a_read, reads.emplace_back());
      last_place_ = fill_in_places(reads.back(), last_place_);
    } while (rehearsal_ && reads.size() < reads_a_rehearsal && !reads.back().finished &&
             last_place_ < start_.end_place);
    return reads;
  }

  verdict look_through(std::vector<source_output> reads) {
    for (source_output& read : reads) {
      if (rehearsal_ && !rehearsal_->add_times(read, time_ ? &*time_ : nullptr, start_.known))
        return without_times();
      if (read.times.size() > read.places.size()) throw fatal_error("it gave more times than records");
      if (rehearsal_) backdating_ = rehearsal_->backdating();
      for (std::size_t row = 0; row < read.times.size() && !method_.timed; ++row) {
        if (read.times[row] < watermark_) found_.add(read.places[row], read.times[row]);
        watermark_ = std::max(watermark_, watermark_after(read.times[row], delay_));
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

  /// What a stand-in could not follow, the lookup itself may.
  verdict without_times() {
    scan_method wider(*method_.graph, method_.path, method_.dates, /*with_lookups=*/true);
    if (wider.stand_ins == method_.stand_ins) return verdict::unknowable;
    // The method is still in use by the thread that reads.
    wider_ = std::move(wider);
    return verdict::repeat;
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
  const scan_start& start_;
  timestamp delay_;
  std::uint64_t last_place_;
  /// These two are empty unless a stand-in assigns the times.
  std::optional<time_reader> time_;
  std::shared_ptr<time_history> history_;
  std::optional<rehearsal> rehearsal_;
  bool was_in_doubt_ = false;
  std::optional<scan_method> wider_;
  timestamp watermark_;
  stragglers found_;
  timestamp backdating_ = 0;
};

}  // namespace

scan_findings scan_times(const job_graph& graph, std::span<const std::uint16_t> path,
                         const task_context& context, const scan_start& start) {
  if (const auto known = backdating_of_window(graph, path)) return {.backdating = *known};
  // A scan of all that is left finds the order for itself, and so shows whether its dates have one.
  scan_method method(graph, path, start.end_place == UINT64_MAX ? date_order::unknown : start.dates);
  for (;;) {
    if (auto findings = scan_pass(method, context, start).run()) return std::move(*findings);
  }
}

}  // namespace meander
