// Takes records from a broker's session, and acknowledges them only once they are durable.

#include <fmt/core.h>
#include <mosquitto.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include <meander/detail/bytes.hpp>
#include <meander/error.hpp>
#include <meander/json.hpp>

#include "../files/text_encoding.hpp"
#include "../timed_source.hpp"
#include "endpoints.hpp"
#include "incoming.hpp"
#include "mqtt_connection.hpp"

namespace meander {
namespace endpoints {
namespace {

using namespace std::chrono_literals;

struct mqtt_source_plan {
  mqtt_settings settings;
  std::vector<std::string> filters;
  bool as_text = false;
  /// Empty if the topic is not wanted.
  std::string topic_field;
  std::optional<time_reader> time;
};

bool filter_takes(std::string_view filter, const std::string& topic) {
  constexpr std::string_view shared = "$share/";
  if (filter.starts_with(shared)) filter.remove_prefix(filter.find('/', shared.size()) + 1);
  bool matches = false;
  mosquitto_topic_matches_sub(std::string(filter).c_str(), topic.c_str(), &matches);
  return matches;
}

class mqtt_source final : public source_operation {
 public:
  mqtt_source(mqtt_source_plan plan, const task_context& task) : plan_(std::move(plan)), task_(task) {
    std::string& id = plan_.settings.client_id;
    if (id.empty()) id = "meander-" + task.job + "-" + task.component;
  }

  /// After a clean stop, nothing comes twice.
  ~mqtt_source() override {
    try {
      if (connection_ && connection_->arrived().empty() && durable_ >= last_place_) connection_->flush();
    } catch (const std::exception&) {
      // The broker sends those messages again.
    }
  }

  void restore(std::string_view position) override { last_place_ = place_in(position); }

  std::string position() const override {
    std::string bytes;
    detail::put_number(bytes, last_place_);
    return bytes;
  }

  void durable(std::string_view position) override {
    const std::lock_guard lock(mutex_);
    durable_ = std::max(durable_, place_in(position));
    became_durable_.notify_all();
  }

  void read(std::size_t limit, source_output& out) override {
    incoming_records records(out, last_place_, plan_.time ? &*plan_.time : nullptr);
    plan_.settings.retry.persist(task_.stop, [&] {
      try {
        gather(records, limit);
      } catch (const setback&) {
        connection_.reset();
        if (records.size() == 0) throw;
      }
    });
    last_place_ = records.last_place();
  }

 private:
  static std::uint64_t place_in(std::string_view position) {
    return detail::byte_reader(position).number<std::uint64_t>();
  }

  void gather(incoming_records& records, std::size_t limit) {
    if (!connection_) {
      connection_.emplace(plan_.settings, task_);
      for (const std::string& filter : plan_.filters) connection_->subscribe(filter);
    }
    auto& arrived = connection_->arrived();
    if (arrived.empty()) {
      if (!await_durable()) return;
      connection_->flush();
      connection_->receive(1s);
    }
    // Messages that are passed over count too, since only a return lets them be acknowledged.
    for (std::size_t tries = 0;
         tries < limit && !records.is_full(limit) && (!arrived.empty() || connection_->receive(0ms));
         ++tries) {
      if (arrived.empty()) continue;
      add(arrived.front(), records);
      arrived.pop_front();
    }
  }

  /// Returns false on a stop.
  bool await_durable() {
    std::unique_lock lock(mutex_);
    return became_durable_.wait(lock, task_.stop, [this] { return durable_ >= last_place_; });
  }

  void add(const mqtt_message& message, incoming_records& records) {
    // The session keeps subscriptions that an edited job no longer has. An empty message clears a retained
    // one.
    const auto takes = [&](const std::string& filter) { return filter_takes(filter, message.topic); };
    if (std::ranges::none_of(plan_.filters, takes) || (message.payload.empty() && !plan_.as_text)) return;
    scratch_.clear();
    try {
      records.add(record_of(message));
    } catch (const record_error& error) {
      records.reject("on " + message.topic + ": " + error.what(), message.payload);
    }
  }

  value record_of(const mqtt_message& message) {
    if (message.payload.size() > max_payload_bytes) throw record_error("a message has at most 16 MiB");
    if (plan_.as_text) {
      if (!is_utf8(message.payload)) throw record_error("the message is not UTF-8");
      members_ = {{"payload", value::text(message.payload)}};
    } else {
      const value parsed = parse_json(message.payload, scratch_);
      if (parsed.type() != value::kind::object)
        throw record_error("the message is not a JSON object; `format: text` takes any text");
      members_.assign(parsed.as_object().begin(), parsed.as_object().end());
    }
    if (!plan_.topic_field.empty()) members_.push_back({plan_.topic_field, value::text(message.topic)});
    return value::object(members_);
  }

  mqtt_source_plan plan_;
  const task_context& task_;
  std::optional<mqtt_connection> connection_;
  std::uint64_t last_place_ = 0;
  arena scratch_;
  std::vector<member> members_;

  std::mutex mutex_;  ///< Guards durable_.
  std::condition_variable_any became_durable_;
  std::uint64_t durable_ = 0;
};

std::vector<std::string> read_filters(const options& topic) {
  std::vector<std::string> filters;
  for (const options& each : topic.items()) {
    const std::string& filter = filters.emplace_back(each.text());
    if (filter.empty() || mosquitto_sub_topic_check2(filter.data(), filter.size()) != MOSQ_ERR_SUCCESS ||
        mosquitto_validate_utf8(filter.data(), static_cast<int>(filter.size())) != MOSQ_ERR_SUCCESS) {
      each.fail("expected a topic, in which + stands for one whole level and a last # for all that follow");
    }
  }
  if (filters.empty()) topic.fail("name a topic, or a list of them");
  return filters;
}

blueprint configure_mqtt_source(const component_setup& setup) {
  const options& given = setup.options;
  blueprint design;
  mqtt_source_plan plan{.settings = mqtt_settings::from(setup, design),
                        .filters = read_filters(given["topic"]),
                        .as_text = given["format"] && given["format"].one_of({"json", "text"}) == 1,
                        .time = time_reader::from(given)};
  plan.topic_field = given["topic_field"] ? given["topic_field"].text() : plan.as_text ? "topic" : "";
  const options expiry = given["session_expiry"];
  plan.settings.session_expiry =
      expiry ? ceil<std::chrono::seconds>(expiry.duration()) : std::chrono::days(7);
  if (plan.settings.session_expiry < 1s || plan.settings.session_expiry > std::chrono::days(3650))
    expiry.fail("expected from 1s to 3650d");

  design.structure = structure::source;
  design.output = &table::table_type();
  set_timed_source(design, plan.time, look_ahead::impossible,
                   [plan](const auto& time, const task_context& task) {
                     return std::make_unique<mqtt_source>(with_time(plan, time), task);
                   });
  design.describe_place = [name = setup.name](std::uint64_t place) {
    return fmt::format("{} message {}", name, place);
  };
  design.state_layout = "a count of messages";
  return design;
}

}  // namespace
}  // namespace endpoints

component_type mqtt_source_type() {
  std::vector<option_help> help{
      {"topic", "a topic or a list of them, with + and # as wildcards"},
      {"format", "json (the default: each message is an object) or text (the field `payload`)"},
      {"topic_field", "the field that gets the message's topic"},
      {"session_expiry", "how long the broker keeps messages for a job that is down (default: 7d)"}};
  for (auto& each : endpoints::mqtt_settings::help()) help.push_back(std::move(each));
  for (auto& each : time_reader::help()) help.push_back(std::move(each));
  return {"mqtt_source", "Takes records from an MQTT broker", std::move(help),
          endpoints::configure_mqtt_source};
}

}  // namespace meander
