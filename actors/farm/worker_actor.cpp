#include "actors/farm/worker_actor.hpp"

#include <algorithm>

#include <meander/error.hpp>

namespace meander {

worker_actor::worker_actor(task_setup setup)
    : actor(setup.node.router, setup.self),
      setup_(std::move(setup)),
      operation_(
          std::ranges::find(setup_.planned().workers, self().task.serial, &worker_plan::serial)->operation),
      operation_cache_(context_with_partials(), self().task.component) {
  worked_.attempt =
      std::ranges::find(setup_.planned().workers, self().task.serial, &worker_plan::serial)->attempt;
}

task_context worker_actor::context_with_partials() {
  task_context context = setup_.context();
  context.partials = &partials_;
  return context;
}

void worker_actor::receive(const address& from, message& content) {
  if (setup_.stop.stop_requested()) return;
  if (content.is<msg::start>()) meter_.start(0, 0);
  meter_.begin(content);
  dispatch<interface_of<role::worker>>(
      content,  //
      [&](msg::work& mail) { take_mail(from, mail); }, [&](const msg::plan_changed& news) { follow(news); },
      [&](const msg::inquiry&) { meter_.answer(worked_); },
      [&](const msg::link_up& news) {
        for (auto& [head, runner] : runners_) runner.link_up(news.peer.id);
      });

  for (bool worked = true; worked && !chunks_.empty();) {
    attempt(chunks_.front().first,
            [&] { worked = work_on_chunk(chunks_.front().first, chunks_.front().second); });
    if (worked) chunks_.pop_front();
  }
  const auto operation_for = [&](std::uint64_t aid) {
    const auto settings = settings_of(aid);
    return settings ? operation_cache_.get_data_parallel(settings, operation_) : nullptr;
  };
  for (auto& each : runners_) attempt(each.first, [&] { each.second.advance(operation_for); });
  meter_.end(/*is_blocked=*/false);
}

void worker_actor::take_mail(const address& from, msg::work& mail) {
  if (auto* chunk = std::get_if<msg::chunk_order>(&mail.content))
    chunks_.emplace_back(from, std::move(*chunk));
  if (auto* part = std::get_if<msg::part_order>(&mail.content)) {
    ++worked_.records_in;
    ++worked_.records_out;
    runner_for(from).receive(std::move(*part));
  }
  if (auto* halo = std::get_if<msg::halo>(&mail.content)) runner_for(halo->head).receive(std::move(*halo));
  if (const auto* call = std::get_if<msg::work_query>(&mail.content)) answer(from, *call);
}

void worker_actor::follow(const msg::plan_changed& news) {
  setup_.plan = news.job;
  setup_.graph = news.graph;
  setup_.amended = news.amended;
  std::erase_if(runners_, [&](const auto& each) { return news.job->has_retired(each.first.task); });
}

void worker_actor::answer(const address& head, const msg::work_query& call) {
  msg::work_report present{call.through};
  if (const auto runner = runners_.find(head); runner != runners_.end()) {
    runner->second.keep_only(call.through, call.open);
    present.held = runner->second.held();
  }
  for (const auto& [sender, chunk] : chunks_) {
    if (sender == head) present.held.push_back(chunk.id);
  }
  send<role::task>(head, msg::work{std::move(present)});
}

bool worker_actor::work_on_chunk(const address& head, msg::chunk_order& chunk) {
  const auto settings = settings_of(chunk.work.header.settings_aid);
  if (!settings) return false;
  const std::shared_ptr<operation> code = operation_cache_.get(settings, operation_);
  const instant begun = now();
  if (!chunk.bytes.empty()) {
    auto input = decode_batch(std::exchange(chunk.bytes, {}),
                              input_type(*settings, settings->components[self().task.component]));
    if (!input) throw unavailable(input.error().message);
    chunk.work.input = std::move(*input);
  }
  partials_.saved = &chunk.partials;
  partials_.keep = [&](cause row, std::string name, std::string bytes) {
    send<role::task>(head, msg::work{msg::partial_saved{chunk.id, row, std::move(name), std::move(bytes)}});
  };
  msg::chunk_done done{.id = chunk.id, .output = work_on(*code, chunk.work, chunk.rows)};
  // Code that was asked to stop may have returned without its results.
  if (setup_.stop.stop_requested()) return true;
  worked_.records_in += chunk.rows.size();
  worked_.records_out += done.output.rows ? done.output.rows->size() : 0;
  if (head.node != self().node && done.output.rows)
    std::exchange(done.output.rows, nullptr)->encode(done.bytes);
  done.took = now() - begun;
  reach(failpoint::farm_worked);
  send<role::task>(head, msg::work{std::move(done)});
  return true;
}

void worker_actor::attempt(const address& head, const std::function<void()>& act) {
  try {
    act();
  } catch (...) {
    const failure cause = setup_.current_failure();
    if (!setup_.stop.stop_requested())
      send<role::task>(head, msg::work{msg::worker_failed{cause.what, cause.message}});
    if (const auto runner = runners_.find(head); runner != runners_.end())
      runner->second.keep_only(UINT64_MAX, {});
  }
}

part_runner& worker_actor::runner_for(const address& head) {
  return runners_.try_emplace(head, self(), head, setup_.stop, router().time(), *this).first->second;
}

std::shared_ptr<const job_graph> worker_actor::settings_of(std::uint64_t aid) {
  const job_record& plan = *setup_.plan;
  const bool is_amended = plan.adapting && plan.adapting->aid == aid && setup_.amended;
  if (aid > plan.settings_aid && !is_amended) return nullptr;
  if (aid > settings_aid_) reach(failpoint::adaptation_applied);
  settings_aid_ = std::max(settings_aid_, aid);
  return is_amended ? setup_.amended : setup_.graph;
}

}  // namespace meander
