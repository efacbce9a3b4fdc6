#include "actors/stream/task/spool.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include <meander/error.hpp>

#include "actors/stream/lineage/finite_time.hpp"
#include "actors/stream/watermark_reach.hpp"
#include "storage/base/codec.hpp"

namespace meander {
namespace {

constexpr std::size_t segments_read_ahead = 4;

struct spooled_segment {
  /// Keeps apart the names of two with equal records.
  std::uint64_t number = 0;
  std::vector<std::string> entries;

  void serialize(auto& archive) { archive(number, entries); }
};

template <class T>
T or_malformed(result<T> decoded) {
  if (!decoded) throw fatal_error("the records that wait in its checkpoint are malformed");
  return std::move(*decoded);
}

}  // namespace

void spool::restore(std::string_view segment) {
  notes_ = or_malformed(decode<notes>(segment));
  if (notes_.generation == plan_->generation ||
      notes_.options == fingerprint_up_to(*graph_, self_.task.component))
    return;
  if (notes_.entries > 0) refuse_edit();
  notes_ = {};
}

void spool::check_edit(const job_graph& settings, const job_graph& next) const {
  const std::uint16_t own = self_.task.component;
  if (notes_.entries > 0 && fingerprint_up_to(settings, own) != fingerprint_up_to(next, own)) refuse_edit();
}

void spool::refuse_edit() const {
  throw fatal_error(
      fmt::format("{} records wait in it for the end of the input, so neither its options nor those of a "
                  "component before it can change; let the job finish as it is, or start it over with "
                  "--fresh",
                  notes_.rows_in - notes_.rows_out));
}

void spool::save(checkpointer& out, const job_graph& settings) {
  while (!unsaved_.empty()) {
    std::vector<std::string> entries;
    for (std::size_t bytes = 0; !unsaved_.empty() && bytes < bounds_.fragment_bytes;) {
      bytes += entries.emplace_back(std::move(unsaved_.front())).size();
      unsaved_.pop_front();
    }
    notes_.stored.push_back(
        out.put_spooled(encode(spooled_segment{notes_.stored.size(), std::move(entries)})));
  }
  unsaved_bytes_ = 0;
  notes_.generation = plan_->generation;
  notes_.options = fingerprint_up_to(settings, self_.task.component);
  out.keep_spooled(notes_.stored);
  out.put_whole(spool_notes_chain, encode(notes_));
}

bool spool::can_pass(const step_header& header) const {
  if (header.blank || !notes_.is_releasing || notes_.stored.empty()) return true;
  const auto first = fetched_.find(notes_.stored.front());
  return first != fetched_.end() && !first->second.empty();
}

void spool::pass(position& output, const task_progress& after) {
  if (notes_.steps_without_ceiling < patience) return watch(output, after);
  batch& records = output.outputs.at(static_cast<std::size_t>(port::main));
  if (!records.empty()) fragments_.push_back(std::exchange(records, {}));
  if (output.extent.until) return;
  if (steps_left() > 0 && !output.header.blank) records = release();
  add_step();
  notes_.is_releasing = output.time.watermark == end_of_time;
  if (!notes_.is_releasing || notes_.entries > 0) output.time.watermark = notes_.watermark;
}

void spool::read_ahead() {
  const std::size_t count = notes_.is_releasing ? std::min(notes_.stored.size(), segments_read_ahead) : 0;
  for (const segment_id& id : std::span(notes_.stored).first(count)) {
    // Only then is it sure to be on the disk.
    if (id.step <= plan_->stable && fetched_.try_emplace(id).second)
      out_.send<role::checkpoint_replica>(self_.node, msg::fetch_segments{id, {id}});
  }
}

void spool::receive(const msg::fetched_segments& reply) {
  const auto asked = fetched_.find(reply.manifest);
  if (asked == fetched_.end() || !asked->second.empty()) return;
  if (reply.failed) throw unavailable(reply.failed->message);
  asked->second = or_malformed(decode<spooled_segment>(reply.segments.at(0).bytes)).entries;
  out_.reach(failpoint::spool_fetched);
}

bool spool::is_full() const {
  std::size_t bytes = unsaved_bytes_;
  for (auto id = notes_.stored.rbegin(); id != notes_.stored.rend() && id->step > plan_->stable; ++id)
    bytes += id->size;
  return bytes >= bounds_.spool_bytes;
}

void spool::watch(const position& output, const task_progress& after) {
  rows_in_step_ += on_port(output.outputs, port::main).size();
  if (output.extent.until || rows_in_step_ == 0) return;
  const std::uint64_t steps = 1 + (std::exchange(rows_in_step_, 0) - 1) / graph_->step_records;
  const std::uint16_t own = self_.task.component;
  // An origin's log keeps just the watermark, and no source scans for an origin.
  const bool is_held = (after.lacks_ceiling || after.watermark == no_time) &&
                       after.watermark != end_of_time && watermark_matters(*graph_, *plan_, own) &&
                       has_finite_input(*graph_, own, output.time.scans) && !is_in_cycle(*graph_, own);
  notes_.steps_without_ceiling = is_held ? notes_.steps_without_ceiling + steps : 0;
  notes_.watermark = notes_.unchecked_watermark = after.watermark;
}

/// Where fragments are cut depends on the layout, so entries are cut from the whole step.
void spool::add_step() {
  const batch whole = merge(std::exchange(fragments_, {}));
  if (whole.empty()) return;
  const timestamp delay = component().blueprint.event_time.value().max_delay.count();
  for (const timestamp time : whole.lineage->times) {
    if (time < notes_.unchecked_watermark) notes_.ahead.add(notes_.rows_in, time);
    notes_.unchecked_watermark = std::max(notes_.unchecked_watermark, watermark_after(time, delay));
    ++notes_.rows_in;
  }
  std::vector<std::uint32_t> rows;
  for (std::size_t first = 0; first < whole.size(); first += rows.size()) {
    rows.resize(std::min<std::size_t>(graph_->step_records, whole.size() - first));
    std::iota(rows.begin(), rows.end(), first);
    unsaved_bytes_ += unsaved_.emplace_back(encode_batch(select(whole, rows))).size();
    ++notes_.entries;
  }
}

batch spool::release() {
  batch records = or_malformed(decode_batch(take_entry(), component().blueprint.output));
  std::vector<timestamp> ceilings(records.size());
  for (timestamp& each : ceilings) each = notes_.ahead.ceiling_from(++notes_.rows_out);
  auto columns = std::make_shared<lineage>(*records.lineage);
  notes_.watermark = hold_back(*columns, ceilings, component(), notes_.watermark);
  records.lineage = std::move(columns);
  return records;
}

std::string spool::take_entry() {
  --notes_.entries;
  if (notes_.stored.empty()) {
    std::string entry = std::move(unsaved_.front());
    unsaved_.pop_front();
    unsaved_bytes_ -= entry.size();
    return entry;
  }
  const auto first = fetched_.find(notes_.stored.front());
  std::string entry = std::move(first->second.at(notes_.entries_taken));
  if (++notes_.entries_taken == first->second.size()) {
    fetched_.erase(first);
    notes_.stored.erase(notes_.stored.begin());
    notes_.entries_taken = 0;
  }
  return entry;
}

}  // namespace meander
