#pragma once

// Which messages each kind of actor takes. The compiler holds every handler (`dispatch`) and every sender
// (`message_sender::send`) to these lists. They need only the messages' names, so that a sender does not
// include what it never sends, and CAF's own typed actors, which are slow to compile, stay in one unit.

#include <type_traits>

#include "actors/runtime/message.hpp"

namespace meander {

struct node_report;
struct policy_outcome;
struct task_report;
struct task_summary;

namespace msg {
struct briefing;
struct broker_loaded;
struct brokered;
struct brokers;
struct checkpoint_loaded;
struct chunk_read;
struct credit;
struct delivery;
struct disk_trouble;
struct election;
struct fetch_segments;
struct fetched_segments;
struct follow;
struct go_on;
struct held;
struct hold;
struct input_checked;
struct inquiry;
struct introductions;
struct joined;
struct load_broker;
struct load_checkpoint;
struct log_reply;
struct log_request;
struct open_step;
struct ping;
struct plan;
struct plan_changed;
struct probe;
struct pull;
struct read_chunk;
struct recall;
struct refusal;
struct regenerate;
struct regenerated;
struct reply;
struct request;
struct resign;
struct retain;
struct roster;
struct round;
struct round_ended;
struct state_report;
struct step_request;
struct store_changed;
struct store_frame;
struct store_layout;
struct store_segments;
struct stored;
struct summaries;
struct take_over;
struct tap;
struct tapped;
struct unsubscribe;
struct work;
struct write_records;
}  // namespace msg

template <class... Messages>
struct takes {
  template <class Message>
  static constexpr bool has = (std::is_same_v<Message, Messages> || ...);
  template <class Other>
  static constexpr bool is_within = (Other::template has<Messages> && ...);
};

/// Of an actor whose parts each handle some of its mail.
template <class... Parts>
struct takes_all {
  template <class Message>
  static constexpr bool has = (Parts::template has<Message> || ...);
};

/// Any actor may get these from the runtime, and need not handle them.
using signals =
    takes<msg::start, msg::stop, msg::alarm, msg::resync, msg::link_up, msg::link_down, msg::ping>;

namespace task_parts {

using common = takes<msg::plan_changed, msg::inquiry, msg::log_reply, msg::regenerate, msg::tap,
                     msg::input_checked, msg::checkpoint_loaded, msg::held, msg::down>;
using publisher = takes<msg::pull, msg::credit, msg::unsubscribe, msg::regenerated>;
using source =
    takes<msg::plan_changed, msg::chunk_read, msg::down, msg::open_step, msg::follow, msg::step_request>;
using operation = takes<msg::delivery, msg::go_on, msg::fetched_segments>;
using head = takes<msg::work>;

}  // namespace task_parts

template <role Role>
struct interface_of;

template <>
struct interface_of<role::task> : takes_all<task_parts::common, task_parts::publisher, task_parts::source,
                                            task_parts::operation, task_parts::head> {};
template <>
struct interface_of<role::reader> : takes<msg::read_chunk> {};
template <>
struct interface_of<role::worker> : takes<msg::work, msg::plan_changed, msg::inquiry> {};
template <>
struct interface_of<role::log_replica> : takes<msg::log_request, msg::plan_changed, msg::retain> {};
template <>
struct interface_of<role::checkpoint_replica>
    : takes<msg::store_segments, msg::hold, msg::held, msg::load_checkpoint, msg::fetch_segments,
            msg::fetched_segments, msg::request, msg::plan_changed, msg::retain> {};
template <>
struct interface_of<role::agent>
    : takes<msg::roster, msg::plan, msg::plan_changed, msg::recall, msg::introductions, msg::election,
            msg::refusal, msg::link_failed, msg::request, task_report, msg::disk_trouble, msg::down> {};
template <>
struct interface_of<role::plan_store> : takes<msg::roster, msg::plan_changed, msg::reply> {};
template <>
struct interface_of<role::controller>
    : takes<msg::election, msg::state_report, msg::store_layout, node_report, msg::held, msg::request,
            msg::inquiry, policy_outcome, msg::stored> {};
template <>
struct interface_of<role::job_store> : takes<msg::take_over, msg::write_records> {};
template <>
struct interface_of<role::elector> : takes<msg::store_changed, msg::resign> {};
template <>
struct interface_of<role::store> : takes<msg::joined, msg::roster, msg::request, msg::store_frame> {};
template <>
struct interface_of<role::monitor> : takes<msg::roster, task_summary, msg::summaries, msg::probe> {};
template <>
struct interface_of<role::supervisor>
    : takes<msg::summaries, msg::inquiry, msg::briefing, msg::brokers, policy_outcome, msg::down> {};
template <>
struct interface_of<role::policy> : takes<msg::round, msg::round_ended> {};
template <>
struct interface_of<role::broker> : takes<msg::brokered, msg::roster, msg::broker_loaded> {};
template <>
struct interface_of<role::broker_disk> : takes<msg::brokered, msg::load_broker> {};
template <>
struct interface_of<role::store_caller> : takes<msg::brokered> {};
template <>
struct interface_of<role::client> : takes<msg::reply, msg::tapped, msg::store_frame> {};

template <class Message, role... Roles>
concept taken_by = sizeof...(Roles) > 0 &&
                   (signals::has<Message> || (interface_of<Roles>::template has<Message> && ...));

namespace detail {

template <class Handler, class Content>
std::remove_cvref_t<Content> parameter_of(void (Handler::*)(Content) const);

template <class Handler>
using handled_by = decltype(parameter_of(&Handler::operator()));

}  // namespace detail

/// There is a handler for every message of the interface, and for no other but signals.
template <class Interface, class... Handlers>
concept implemented_by = Interface::template is_within<takes<detail::handled_by<Handlers>...>>&&
    takes<detail::handled_by<Handlers>...>::template is_within<takes_all<Interface, signals>>;

/// Calls the handler whose parameter has the message's type. Returns false if there is none.
template <class Interface, class... Handlers>
requires implemented_by<Interface, Handlers...>
bool dispatch(message& content, const Handlers&... handlers) {
  const auto attempt = [&]<class Handler>(const Handler& handler) {
    auto* matching = content.get_if<detail::handled_by<Handler>>();
    if (matching != nullptr) handler(*matching);
    return matching != nullptr;
  };
  return (attempt(handlers) || ...);
}

}  // namespace meander
