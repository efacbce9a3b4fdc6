#include "actors/stream/source/source_reader.hpp"

#include <algorithm>
#include <utility>

#include <meander/error.hpp>

#include "actors/stream/source/source_messages.hpp"

namespace meander {
namespace {

/// The node that took a new job has held it against its files, unless some may be on other nodes.
void check_new_job(const task_setup& source) {
  const auto is_placed = [](const graph_component& each) {
    return each.blueprint.pinned && each.blueprint.output != nullptr &&
           (!each.nodes.empty() || !each.required_labels.empty());
  };
  if (source.plan->started() || source.planned().reads.empty() ||
      std::ranges::none_of(source.graph->components, is_placed))
    return;
  const auto fits = source.node.check_against_source(source.plan->description, source.planned().name);
  if (!fits) throw fatal_error(fits.error().message);
}

}  // namespace

source_reader::source_reader(task_setup setup, const address& task, std::optional<source_progress> from)
    : actor(setup.node.router, setup.self),
      setup_(std::move(setup)),
      task_(task),
      lineage_builder_(*setup_.graph, setup_.self.task.component),
      is_new_(!from),
      progress_(std::move(from).value_or(source_progress{})) {
  progress_.idle = false;
}

void source_reader::receive(const address& /*from*/, message& content) {
  if (failed_ || setup_.stop.stop_requested()) return;
  try {
    dispatch<interface_of<role::reader>>(
        content, [&](const msg::start&) { open(); },
        [&](const msg::read_chunk& order) { read(order.limit); });
  } catch (...) {
    failed_ = true;
    send<role::task>(task_, msg::down{setup_.current_failure()});
  }
}

void source_reader::open() {
  // A source that has finished is never opened again: its input may be gone.
  if (progress_.finished()) return send<role::task>(task_, msg::chunk_read{{.after = progress_}});
  if (is_new_) check_new_job(setup_);
  source_ = std::make_shared<running_source>(running_source{setup_.graph, setup_.context()});
  source_->code = setup_.component().blueprint.make_source(source_->context);
  if (may_be_scanned(setup_.component().blueprint)) {
    auto scanned = std::make_unique<scanned_source>(std::move(source_->code), setup_, progress_.stream.place);
    finite_ = scanned.get();
    source_->code = std::move(scanned);
  }
  if (!is_new_) source_->code->restore(progress_.position);
  source_->code->start();
  progress_.position = source_->code->position();
  send<role::task>(task_, msg::chunk_read{{.after = progress_}, {source_, source_->code.get()}});
}

void source_reader::read(std::size_t limit) {
  if (progress_.finished()) return;
  const duration worked_before = router().time().thread_time();
  source_output read;
  if (limit > 0) source_->code->read(limit, read);
  // With a batch of no rows, a live source asks to log a position that has moved past input it had no use
  // for.
  const bool has_moved =
      read.rows && (read.rows->size() > 0 || source_->code->position() != progress_.position);
  const bool has_news = has_moved || !read.rejected.empty() || read.finished;
  const timestamp watermark_before = progress_.stream.watermark;
  port_batches outputs = lineage_builder_.stamp(std::move(read), progress_.stream, router().time().wall_ms());
  if (finite_ != nullptr) finite_->restamp(outputs[0], watermark_before, progress_.stream);
  if (has_news || setup_.component().blueprint.repeatable) {
    ++progress_.chunks;
    progress_.position = source_->code->position();
  }
  send<role::task>(
      task_, msg::chunk_read{
                 {std::move(outputs), progress_}, nullptr, router().time().thread_time() - worked_before});
}

}  // namespace meander
