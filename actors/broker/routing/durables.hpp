#pragma once

// Durable subscriptions. The store keeps a cursor under each name, so any node can go on from it. A
// subscription first makes itself the name's holder by test-and-set, after which an earlier one can save no
// more. Only a name's first start and what is acknowledged are saved: a client that reconnects asks for
// the place after what it has received, which it may never get to handle.
//
// Where the nodes remember a later record than the store has, and it was not forgotten, theirs counts.

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "actors/broker/routing/durable_memory.hpp"
#include "actors/broker/routing/subscribers.hpp"

namespace meander::overlay {

/// The subscriber's end of a subscription. No call may block, or call the broker.
class subscriber_end {
 public:
  virtual ~subscriber_end() = default;
  /// `weight` is the credit that the notice uses up.
  virtual void notify(subscriber_notice news, std::size_t weight) = 0;
  /// The cursor of that acknowledgement is in the store.
  virtual void saved(std::uint64_t serial) = 0;
  virtual void fail(failure cause) = 0;
};

struct subscription_request {
  subscribers::id id = 0;
  selector wanted;
  std::string durable;
  std::optional<event_cursor> from;
  std::size_t credit = 0;
  std::shared_ptr<subscriber_end> end;
  /// As in `subscribe_options`.
  std::string client;
  bool resumes = false;
};

class durables {
 public:
  durables(broker_context& context, store_client& store, subscribers& readers, durable_memory& memory)
      : context_(context), store_(store), readers_(readers), memory_(memory) {}

  /// One without a name goes straight to the subscribers.
  void open(subscription_request request);
  void acknowledge(subscribers::id id, event_cursor cursor, std::uint64_t serial);
  void close(subscribers::id id);
  void forget(const std::string& name, std::function<void(result<>)> done);

 private:
  struct session {
    subscription_request request;
    std::uint64_t holder = 0;
    /// The latest record that it knows to have been in the store.
    std::optional<durable_record> known;
    revision modified = 0;
    bool holds_name = false;
    bool is_calling = false;
    bool is_closed = false;
    /// What is to be saved, and the serial number of its acknowledgement.
    std::optional<event_cursor> unsaved;
    std::uint64_t serial = 0;
    /// A new name's start is saved before the subscriber hears of it.
    std::optional<notice::subscribed> withheld;
  };

  struct lookup {
    /// None if there is no such subscription.
    std::optional<durable_record> record;
    /// Of the key in the store.
    revision modified = 0;
  };

  void look_up(const std::string& name, const std::optional<durable_record>& known,
               std::function<void(result<lookup>)> then);
  void erase(const std::string& name, const durable_record& record, std::function<void(result<>)> done);
  void read(subscribers::id id);
  void take_name(subscribers::id id, durable_record stored);
  /// `then` is called once it is written. If it is not, the session reads again.
  void write(subscribers::id id, durable_record record, std::function<void(session&)> then);
  void begin(subscribers::id id, const std::optional<event_cursor>& stored);
  void save(subscribers::id id);
  void fail(subscribers::id id, failure cause);
  void fail_as_displaced(subscribers::id id);

  broker_context& context_;
  store_client& store_;
  subscribers& readers_;
  durable_memory& memory_;
  /// A session stays until its last call is answered.
  std::map<subscribers::id, session> sessions_;
};

}  // namespace meander::overlay
