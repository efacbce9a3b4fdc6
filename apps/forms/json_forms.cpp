#include "apps/forms/json_forms.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <meander/time.hpp>

#include "apps/forms/job_file.hpp"
#include "apps/forms/json_parts.hpp"
#include "apps/forms/reports.hpp"

namespace meander {

using namespace json_parts;

namespace {

// In the order of their enums.
const names submit_modes{"create", "rerun", "resume", "fresh"};
const names outcomes{"started", "resumed", "already_finished"};

void add_counts(json& to, const record_counts& counts) {
  to["records_in"] = counts.in;
  to["records_out"] = counts.out;
  to["rejected"] = counts.rejected;
  to["late"] = counts.late;
  // As text, since many readers keep only 53 bits of a number.
  if (counts.digest != 0) to["digest"] = fmt::format("{:016x}", counts.digest);
  if (counts.input_digest != 0) to["input_digest"] = fmt::format("{:016x}", counts.input_digest);
  if (!counts.first_rejection.empty()) to["first_rejection"] = counts.first_rejection;
  if (!counts.first_late.empty()) to["first_late"] = counts.first_late;
}

record_counts counts_from(const json& from) {
  return {.in = from.at("records_in"),
          .out = from.at("records_out"),
          .rejected = from.at("rejected"),
          .late = from.at("late"),
          .digest = std::strtoull(from.value("digest", "0").c_str(), nullptr, 16),
          .input_digest = std::strtoull(from.value("input_digest", "0").c_str(), nullptr, 16),
          .first_rejection = from.value("first_rejection", ""),
          .first_late = from.value("first_late", "")};
}

json form_of(const component_status& component) {
  json form;
  form["name"] = component.name;
  form["type"] = component.type;
  form["inputs"] = component.inputs;
  form["operation"] = component.operation;
  form["sink"] = component.sink;
  add_counts(form, component.total());
  if (component.kept_rejects > 0) form["kept_rejects"] = component.kept_rejects;
  if (const auto time = component.time.watermark) {
    form["watermark"] = format_time(*time);
    form["watermark_ms"] = *time;
  }
  if (component.time.too_far_ahead) form["too_far_ahead_ms"] = *component.time.too_far_ahead;
  form["copies"] = component.copies;
  if (!component.operations.empty()) {
    form["head"] = component.head;
    form["operations"] = component.operations;
  }
  json& tasks = form["tasks"] = json::array();
  for (const task_status& task : component.tasks) {
    json& entry = tasks.emplace_back();
    entry["node"] = task.node;
    entry["restarts"] = task.restarts;
    add_counts(entry, task.counts);
  }
  return form;
}

component_status component_from(const json& from) {
  component_status component{.name = from.at("name"),
                             .type = from.at("type"),
                             .operation = from.at("operation"),
                             .sink = from.at("sink"),
                             .copies = std::max(from.at("copies").get<std::uint16_t>(), std::uint16_t{1}),
                             .head = from.value("head", ""),
                             .operations = from.value("operations", std::vector<std::string>{})};
  component.inputs = from.at("inputs").get<names>();
  component.kept_rejects = from.value("kept_rejects", std::uint64_t{0});
  if (from.contains("watermark_ms")) component.time.watermark = from.at("watermark_ms").get<timestamp>();
  if (from.contains("too_far_ahead_ms"))
    component.time.too_far_ahead = from.at("too_far_ahead_ms").get<timestamp>();
  for (const json& task : from.at("tasks")) {
    component.tasks.push_back(
        {.node = task.at("node"), .restarts = task.at("restarts"), .counts = counts_from(task)});
  }
  return component;
}

json form_of(const job_status& job) {
  json form;
  form["name"] = job.name;
  form["state"] = to_string(job.state);
  if (!job.reason.empty()) form["reason"] = job.reason;
  form["faulty"] = job.faulty;
  form["started"] = job.started;
  form["replicas"] = job.replicas;
  form["copies"] = job.copies;
  form["step"] = job.step;
  form["stable_step"] = job.stable_step;
  form["single_points_of_failure"] = job.single_points_of_failure;
  json& components = form["components"] = json::array();
  for (const component_status& component : job.components) components.push_back(form_of(component));
  json& history = form["history"] = json::array();
  for (const adaptation_entry& entry : job.history) history.push_back(entry_form(entry));
  for (const policy_status& policy : job.policies) {
    form["policies"].push_back({{"name", policy.name},
                                {"type", policy.type},
                                {"advise", policy.advises},
                                {"disabled", policy.disabled},
                                {"restarts", policy.restarts},
                                {"note", policy.note}});
  }
  return form;
}

job_status job_from(const json& from) {
  job_status job{.name = from.at("name"),
                 .state = choice_in<job_state>(from, "state", names_through(job_state::cancelled)),
                 .reason = from.value("reason", ""),
                 .faulty = from.at("faulty"),
                 .started = from.at("started"),
                 .replicas = from.at("replicas"),
                 .copies = from.at("copies"),
                 .step = from.at("step"),
                 .stable_step = from.at("stable_step"),
                 .single_points_of_failure = from.at("single_points_of_failure").get<names>()};
  for (const json& component : from.at("components")) job.components.push_back(component_from(component));
  for (const json& entry : from.at("history")) job.history.push_back(entry_from(entry));
  for (const json& policy : from.value("policies", json::array())) {
    job.policies.push_back({policy.at("name"), policy.at("type"), policy.at("advise"), policy.at("disabled"),
                            policy.at("restarts"), policy.at("note")});
  }
  return job;
}

json form_of(const node_status& node) {
  json form;
  form["name"] = node.name;
  form["state"] = state_of(node);
  form["address"] = node.address;
  form["labels"] = node.labels;
  if (!node.store.empty()) form["store"] = node.store;
  if (!node.trouble.empty()) form["trouble"] = node.trouble;
  if (node.draining) form["drain"] = {{"remaining", node.remaining}, {"stuck", node.stuck}};
  return form;
}

cluster_status cluster_from(const json& from) {
  cluster_status cluster{.controller = from.at("controller"),
                         .store_trouble = from.value("store_trouble", ""),
                         .single_points_of_failure = from.at("single_points_of_failure").get<names>()};
  for (const json& node : from.at("nodes")) {
    const json drain = node.value("drain", json::object());
    cluster.nodes.push_back({.name = node.at("name"),
                             .up = node.at("state").get<std::string>() != "down",
                             .address = node.at("address"),
                             .labels = node.at("labels").get<std::map<std::string, std::string>>(),
                             .trouble = node.value("trouble", ""),
                             .draining = node.contains("drain"),
                             .remaining = drain.value("remaining", names()),
                             .stuck = drain.value("stuck", names()),
                             .store = node.value("store", "")});
  }
  for (const json& job : from.at("jobs")) cluster.jobs.push_back(job_from(job));
  return cluster;
}

submit_request request_from(const json& from) {
  if (!from.is_object() || from.contains("text") == from.contains("tree")) {
    throw job_error("a submission is an object with the job as either 'text' or 'tree'");
  }
  allow_members(from, {"text", "tree", "file", "folder", "sets", "mode", "drop_state"});
  std::string folder = from.value("folder", "");
  if (!folder.starts_with('/') || folder.find('\0') != std::string::npos) {
    throw job_error("'folder' must be the absolute path against which the job's paths are resolved");
  }
  submit_request request;
  if (from.contains("mode")) request.how.mode = choice_in<submit_mode>(from, "mode", submit_modes);
  request.how.drop_state = from.value("drop_state", names());
  if (from.contains("text")) {
    request.job = parse_job(from.at("text").get<std::string>(), from.value("file", "job"), std::move(folder),
                            from.value("sets", names()));
  } else if (from.contains("sets")) {
    throw job_error("'sets' go with 'text', not with 'tree'");
  } else {
    request.job = {.root = options_from(from.at("tree")), .folder = std::move(folder)};
  }
  return request;
}

}  // namespace

std::string json_text(const cluster_status& cluster) {
  json form;
  form["controller"] = cluster.controller;
  if (!cluster.store_trouble.empty()) form["store_trouble"] = cluster.store_trouble;
  form["single_points_of_failure"] = cluster.single_points_of_failure;
  form["nodes"] = json::array();
  for (const node_status& node : cluster.nodes) form["nodes"].push_back(form_of(node));
  form["jobs"] = json::array();
  for (const job_status& job : cluster.jobs) form["jobs"].push_back(form_of(job));
  return line_of(form);
}

std::string json_text(const node_status& node) {
  return line_of(form_of(node));
}

std::string json_text(const job_status& job) {
  return line_of(form_of(job));
}

std::string json_text(const submit_receipt& receipt) {
  json form;
  form["job"] = receipt.job;
  form["outcome"] = name_among(receipt.what, outcomes);
  form["replicas"] = receipt.replicas;
  form["from_step"] = receipt.from_step;
  return line_of(form);
}

std::string json_text(const job_graph& graph) {
  json form;
  form["job"] = graph.name;
  if (graph.replicas) form["replicas"] = *graph.replicas;
  form["checkpoint_interval_ms"] = graph.checkpoint_interval.count();
  form["plugins"] = graph.plugins;
  for (const graph_component& component : graph.components) {
    json& entry = form["components"].emplace_back();
    entry["name"] = component.name;
    entry["type"] = component.type;
    entry["operation"] = name_among(component.blueprint.structure, structure_names);
    entry["tasks"] = component.tasks;
    json& inputs = entry["inputs"] = json::array();
    for (const graph_input& input : component.inputs)
      inputs.push_back(graph.components[input.component].name);
  }
  return line_of(form);
}

std::string json_text(const failure& cause) {
  json form;
  form["error"]["kind"] = name_of(cause.what);
  form["error"]["message"] = cause.message;
  return line_of(form);
}

result<std::string> json_text(const submit_request& request) {
  json form;
  form["tree"] = options_form(request.job.root);
  form["folder"] = request.job.folder;
  form["mode"] = name_among(request.how.mode, submit_modes);
  form["drop_state"] = request.how.drop_state;
  try {
    return form.dump();
  } catch (const json::type_error&) {
    return failure{failure::kind::invalid,
                   "the job file's path is not valid UTF-8, so it cannot be submitted"};
  }
}

std::string json_member(std::string_view name, std::string_view text) {
  json form;
  form[std::string(name)] = text;
  return line_of(form);
}

std::string json_text(const tap_notice& notice) {
  return line_of(names{notice.kind, notice.detail});
}

result<cluster_status> read_cluster_status(std::string_view text) {
  return read_json(text, cluster_from);
}

result<submit_request> read_submit_request(std::string_view text) {
  return read_json(text, request_from);
}

result<submit_receipt> read_submit_receipt(std::string_view text) {
  return read_json<submit_receipt>(text, [](const json& from) {
    return submit_receipt{.job = from.at("job"),
                          .what = choice_in<submit_receipt::outcome>(from, "outcome", outcomes),
                          .replicas = from.at("replicas"),
                          .from_step = from.at("from_step")};
  });
}

result<tap_notice> read_tap_notice(std::string_view text) {
  return read_json<tap_notice>(text, [](const json& from) { return tap_notice{from.at(0), from.at(1)}; });
}

}  // namespace meander
