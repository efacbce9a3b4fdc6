// Publishes each record as a message. A step ends only when the broker has acknowledged all of its records.

#include <algorithm>
#include <map>
#include <utility>

#include <meander/expression.hpp>
#include <meander/source.hpp>

#include "actors/connectors/connector_types.hpp"
#include "actors/connectors/mqtt/mqtt_connection.hpp"
#include "actors/connectors/outgoing.hpp"

namespace meander {
namespace endpoints {
namespace {

struct mqtt_sink_plan {
  mqtt_settings settings;
  /// One or the other.
  std::string topic;
  std::optional<expression> topic_from;
  bool retain = false;
  std::string id_field;
};

class mqtt_sink final : public sending_sink {
 public:
  mqtt_sink(const mqtt_sink_plan& plan, const task_context& task)
      : sending_sink(plan.id_field, task), plan_(plan) {
    if (plan.topic_from) topic_from_.emplace(*plan.topic_from);
  }

 private:
  /// Far fewer than there are message ids.
  static constexpr std::size_t most_unacknowledged = 1000;
  /// A record is at fault once the broker has closed this many connections that carried nothing else.
  static constexpr int most_strikes = 3;

  void send(const table& rows, const std::vector<outgoing_record>& records, step_output& out) override {
    if (topic_from_) topic_from_->bind(rows);
    next_ = suspects_end_ = 0;
    rejected_.clear();
    plan_.settings.retry.persist(task_.stop, [&] {
      for (int strikes = 0; !try_rest(rows, records, strikes);) {
        if (strikes > 0 && !wait_for(plan_.settings.retry.backoff, task_.stop))
          throw transient_failure("the task is ending");
      }
    });
    for (auto& [row, reason] : rejected_)
      out.rejected.push_back({static_cast<cause>(row), std::move(reason)});
  }

  /// Returns false if the broker closed the connection, which is how it refuses some records, and all under
  /// version 3.1.1. `strikes` counts how often it has done so over the record at `next_` alone.
  bool try_rest(const table& rows, const std::vector<outgoing_record>& records, int& strikes) {
    mqtt_connection& broker = connection_ ? *connection_ : connection_.emplace(plan_.settings, task_);
    std::size_t first = next_;
    try {
      if (strikes == most_strikes) {
        // It is not the record's fault if the broker has gone down, or also closes a connection that is idle.
        broker.receive(plan_.settings.retry.backoff);
        broker.flush();
        rejected_[next_] = "the broker closes the connection whenever it is sent this record";
        first = suspects_end_ = ++next_;
        strikes = 0;
      }
      publish_rest(broker, rows, records);
      return true;
    } catch (const broken_connection&) {
      const std::size_t sent_end = next_;
      const bool was_alone = broker.unacknowledged().size() == 1 && sent_end <= suspects_end_;
      const bool was_idle = broker.unacknowledged().empty();
      abandon(broker);
      if (was_idle) throw;
      strikes = !was_alone ? 0 : next_ == first ? strikes + 1 : 1;
      suspects_end_ = std::max(suspects_end_, sent_end);
      return false;
    } catch (const transient_failure&) {
      abandon(broker);
      throw;
    }
  }

  void publish_rest(mqtt_connection& broker, const table& rows, const std::vector<outgoing_record>& records) {
    const auto has_room = [&] {
      return broker.unacknowledged().size() < (next_ <= suspects_end_ ? 1 : most_unacknowledged);
    };
    while (next_ < records.size() || !broker.unacknowledged().empty()) {
      for (; next_ < records.size() && has_room(); ++next_) {
        try {
          broker.publish(topic_of(rows, next_), records[next_].json, plan_.retain, next_);
        } catch (const record_error& error) {
          rejected_[next_] = error.what();
        }
      }
      broker.flush();
      if (!broker.unacknowledged().empty() && !broker.receive(plan_.settings.retry.timeout)) {
        throw transient_failure("the broker at " + plan_.settings.broker.describe() +
                                " acknowledges nothing");
      }
      note_refusals(broker);
    }
  }

  void note_refusals(mqtt_connection& broker) {
    for (const auto& [row, reason] : std::exchange(broker.refused(), {}))
      rejected_[row] = "the broker refuses it: " + reason;
  }

  /// Goes back to the first record that the broker has not answered.
  void abandon(mqtt_connection& broker) {
    note_refusals(broker);
    for (const auto& [id, row] : broker.unacknowledged()) next_ = std::min(next_, row);
    rejected_.erase(rejected_.lower_bound(next_), rejected_.end());
    connection_.reset();
  }

  std::string topic_of(const table& rows, std::size_t row) {
    if (!topic_from_) return plan_.topic;
    scratch_.clear();
    const value topic = topic_from_->evaluate(rows, row, scratch_);
    if (topic.type() != value::kind::text) throw record_error("a topic is text, not " + mention(topic));
    return std::string(topic.as_text());
  }

  const mqtt_sink_plan plan_;
  std::optional<evaluator> topic_from_;
  arena scratch_;
  std::optional<mqtt_connection> connection_;
  /// The step's first record that is yet to be published.
  std::size_t next_ = 0;
  /// The records before this were under way when a connection broke, and go one by one.
  std::size_t suspects_end_ = 0;
  /// The step's bad records, each with the reason.
  std::map<std::size_t, std::string> rejected_;
};

blueprint configure_mqtt_sink(const component_setup& setup) {
  const options& given = setup.options;
  blueprint design;
  mqtt_sink_plan plan{.settings = mqtt_settings::from(setup, design),
                      .retain = given["retain"] && given["retain"].boolean(),
                      .id_field = sending_sink::id_field_from(given)};
  if (given["topic_from"]) {
    if (given["topic"]) given["topic"].fail("it cannot go with `topic_from`");
    plan.topic_from = expression::from_option(given["topic_from"], setup.input_fields());
  } else {
    plan.topic = given["topic"].text();
    if (plan.topic.empty() || plan.topic.find_first_of("+#") != std::string::npos)
      given["topic"].fail("expected a topic without + or #");
  }

  design.structure = structure::sequential;
  design.takes_fragments = true;
  design.make = [plan](const task_context& task) { return std::make_unique<mqtt_sink>(plan, task); };
  design.state_layout = "record ids";
  return design;
}

}  // namespace
}  // namespace endpoints

component_type mqtt_sink_type() {
  std::vector<option_help> help{{"topic", "the topic of every message"},
                                {"topic_from", "in its place, an expression that gives each record's topic"},
                                {"retain", "the broker keeps each topic's last message for new subscribers"},
                                endpoints::sending_sink::help()};
  for (auto& each : endpoints::mqtt_settings::help()) help.push_back(std::move(each));
  return {"mqtt_sink", "Publishes records to an MQTT broker", std::move(help),
          endpoints::configure_mqtt_sink};
}

}  // namespace meander
