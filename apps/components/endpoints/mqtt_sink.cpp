// Publishes each record as a message. A step ends only when the broker has acknowledged all of its records.

#include <algorithm>
#include <map>

#include <meander/expression.hpp>

#include "endpoints.hpp"
#include "mqtt_connection.hpp"
#include "outgoing.hpp"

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

  void send(const table& rows, const std::vector<outgoing_record>& records, step_output& out) override {
    if (topic_from_) topic_from_->bind(rows);
    next_ = 0;
    plan_.settings.retry.persist(task_.stop, [&] {
      if (!connection_) connection_.emplace(plan_.settings, task_);
      try {
        publish_rest(rows, records, out);
      } catch (const setback&) {
        for (const auto& [id, row] : connection_->unacknowledged()) next_ = std::min(next_, row);
        std::erase_if(out.rejected, [&](const auto& rejected) { return rejected.of >= next_; });
        connection_.reset();
        throw;
      }
    });
  }

  void publish_rest(const table& rows, const std::vector<outgoing_record>& records, step_output& out) {
    mqtt_connection& broker = connection_.value();
    while (next_ < records.size() || !broker.unacknowledged().empty()) {
      for (; next_ < records.size() && broker.unacknowledged().size() < most_unacknowledged; ++next_) {
        try {
          broker.publish(topic_of(rows, next_), records[next_].json, plan_.retain, next_);
        } catch (const record_error& error) {
          out.rejected.push_back({static_cast<cause>(next_), error.what()});
        }
      }
      broker.flush();
      if (!broker.unacknowledged().empty() && !broker.receive(plan_.settings.retry.timeout)) {
        throw setback("the broker at " + plan_.settings.broker.describe() + " acknowledges nothing");
      }
    }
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
