// Takes records from a broker's session, and acknowledges them only once they are durable.

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

#include <meander/detail/bytes.hpp>
#include <meander/error.hpp>
#include <meander/json.hpp>

#include "actors/connectors/connector_types.hpp"
#include "actors/connectors/declared_types.hpp"
#include "actors/connectors/incoming.hpp"
#include "actors/connectors/mqtt/mqtt_session.hpp"
#include "actors/connectors/timed_source.hpp"
#include "actors/engine/text/text_encoding.hpp"

namespace meander {
namespace endpoints {
namespace {

using namespace std::chrono_literals;

struct mqtt_source_plan {
  mqtt_settings settings;
  mqtt_filters filters;
  bool as_text = false;
  /// Empty if the topic is not wanted.
  std::string topic_field;
  declared_types types;
  std::optional<time_reader> time;
};

class mqtt_source final : public source_operation {
 public:
  mqtt_source(mqtt_source_plan plan, const task_context& task)
      : plan_(std::move(plan)), task_(task), session_(plan_.settings, plan_.filters, task) {}

  /// After a clean stop, nothing comes twice.
  ~mqtt_source() override {
    try {
      if (connection_ && inbox_.empty() && connection_->arrived().empty() && durable_ >= last_place_)
        connection_->flush();
    } catch (const std::exception&) {
      // The broker sends those messages again.
    }
  }

  void restore(std::string_view position) override {
    detail::byte_reader in(position);
    last_place_ = in.number<std::uint64_t>();
    session_.restore(in, /*had_messages=*/last_place_ > 0);
  }

  std::string position() const override {
    std::string bytes;
    detail::put_number(bytes, last_place_);
    session_.save(bytes);
    return bytes;
  }

  void durable(std::string_view position) override {
    const std::lock_guard lock(mutex_);
    durable_ = std::max(durable_, place_in(position));
    became_durable_.notify_all();
  }

  void read(std::size_t limit, source_output& out) override {
    if (inbox_.empty()) plan_.settings.retry.persist(task_.stop, [&] { fill_inbox(limit); });
    const bool session_changed = connection_ && !connection_->awaits_answers() && session_.confirm();

    incoming_records records(out, last_place_, plan_.time ? &*plan_.time : nullptr);
    if (session_.take_loss()) {
      records.reject(
          "the broker at " + plan_.settings.broker.describe() +
              " had lost the job's session, so messages from while the job was away may be missing. "
              "There is a new session now; resume the job to go on",
          "");
    }
    for (; !inbox_.empty() && !records.is_full(limit); inbox_.pop_front()) add(inbox_.front(), records);
    last_place_ = records.last_place();
    // A batch of no rows gets the position logged.
    if (session_changed && !out.rows) out.rows = std::make_shared<table>();
  }

 private:
  static std::uint64_t place_in(std::string_view position) {
    return detail::byte_reader(position).number<std::uint64_t>();
  }

  void fill_inbox(std::size_t limit) {
    const bool is_new = !connection_;
    mqtt_connection& broker = is_new ? connection_.emplace(session_.settings(), task_) : *connection_;
    try {
      if (is_new) session_.begin(broker);
      listen(broker, limit);
      take_arrived(broker);
    } catch (const transient_failure& cause) {
      const auto* broken = dynamic_cast<const broken_connection*>(&cause);
      salvage(broker, broken != nullptr && broken->garbled());
      connection_.reset();
      if (inbox_.empty()) throw;
    }
  }

  void listen(mqtt_connection& broker, std::size_t limit) {
    const auto& arrived = broker.arrived();
    // The library may read a message together with the answer to CONNECT, and then nothing may be sent yet.
    if (!arrived.empty() || !await_durable()) return;
    broker.flush();
    while (broker.awaits_answers() && (one_by_one_ == 0 || arrived.empty())) {
      if (!broker.receive(plan_.settings.retry.timeout))
        throw transient_failure("the broker at " + plan_.settings.broker.describe() +
                                " answers no subscription");
    }
    if (arrived.empty() && !session_.is_confirming() && !broker.receive(1s)) return session_.rest(broker);
    std::size_t bytes = 0;
    for (std::size_t tries = 0; one_by_one_ == 0 && tries < limit && bytes < chunk_bytes; ++tries) {
      const std::size_t before = arrived.size();
      if (!broker.receive(0ms)) break;
      if (arrived.size() > before) bytes += arrived.back().payload.size();
    }
  }

  void take_arrived(mqtt_connection& broker) {
    one_by_one_ -= std::min(one_by_one_, broker.arrived().size());
    inbox_.swap(broker.arrived());
    if (session_.repeats_retained()) std::erase_if(inbox_, std::mem_fn(&mqtt_message::retained));
  }

  /// What arrived on a connection that has failed can no longer be acknowledged, and so will come again.
  void salvage(mqtt_connection& broker, bool garbled) {
    const std::size_t count = broker.arrived().size();
    const bool may_be_the_filter = broker.awaits_answers() && !garbled;
    // A broker that broke the connection over what it was asked or had to send is still there to resend them.
    if (garbled || may_be_the_filter)
      std::erase_if(broker.arrived(), std::mem_fn(&mqtt_message::needs_acknowledgement));
    take_arrived(broker);
    if (!may_be_the_filter) one_by_one_ += count;
  }

  /// Returns false on a stop.
  bool await_durable() {
    std::unique_lock lock(mutex_);
    return became_durable_.wait(lock, task_.stop, [this] { return durable_ >= last_place_; });
  }

  void add(const mqtt_message& message, incoming_records& records) {
    // A subscription may be wider than the job's topics, or from before an edit. An empty message clears a
    // retained one.
    if (!plan_.filters.take(message.topic) || (message.payload.empty() && !plan_.as_text)) return;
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
      const value parsed = parse_json(message.payload, scratch_, plan_.types.decimal_fields());
      if (parsed.type() != value::kind::object)
        throw record_error("the message is not a JSON object; `format: text` takes any text");
      members_.assign(parsed.as_object().begin(), parsed.as_object().end());
    }
    if (!plan_.topic_field.empty()) members_.push_back({plan_.topic_field, value::text(message.topic)});
    return plan_.types.convert(value::object(members_), scratch_);
  }

  mqtt_source_plan plan_;
  const task_context& task_;
  mqtt_session session_;
  std::optional<mqtt_connection> connection_;
  /// Messages that have arrived and are no records yet. Nothing is acknowledged while there are any.
  std::deque<mqtt_message> inbox_;
  /// So many of the next messages are each acknowledged before another is read. If one among them breaks the
  /// connection every time, those before it are then not repeated without end.
  std::size_t one_by_one_ = 0;
  std::uint64_t last_place_ = 0;
  arena scratch_;
  std::vector<member> members_;

  std::mutex mutex_;  ///< Guards durable_.
  std::condition_variable_any became_durable_;
  std::uint64_t durable_ = 0;
};

blueprint configure_mqtt_source(const component_setup& setup) {
  const options& given = setup.options;
  blueprint design;
  mqtt_source_plan plan{.settings = mqtt_settings::from(setup, design),
                        .filters = mqtt_filters::from(given["topic"]),
                        .as_text = given["format"] && given["format"].one_of({"json", "text"}) == 1,
                        .types = declared_types::from(given),
                        .time = time_reader::from(given)};
  plan.topic_field = given["topic_field"] ? given["topic_field"].text() : plan.as_text ? "topic" : "";
  const options expiry = given["session_expiry"];
  plan.settings.session_expiry =
      expiry ? ceil<std::chrono::seconds>(expiry.duration()) : std::chrono::days(7);
  if (plan.settings.session_expiry < 1s || plan.settings.session_expiry > std::chrono::days(3650))
    expiry.fail("expected from 1s to 3650d");

  design.structure = structure::source;
  design.output = &table::table_type();
  design.types = plan.types.for_plan();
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
      declared_types::help(),
      {"topic_field", "the field that gets the message's topic"},
      {"session_expiry", "how long the broker keeps messages for a job that is down (default: 7d)"}};
  for (auto& each : endpoints::mqtt_settings::help()) help.push_back(std::move(each));
  for (auto& each : time_reader::help()) help.push_back(std::move(each));
  return {"mqtt_source", "Takes records from an MQTT broker", std::move(help),
          endpoints::configure_mqtt_source};
}

}  // namespace meander
