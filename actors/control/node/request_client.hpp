#pragma once

#include <functional>

#include "actors/control/node/cluster_client.hpp"
#include "actors/control/node/node.hpp"
#include "actors/control/node/rejects_reader.hpp"

namespace meander {

result<std::shared_ptr<const cluster_facts>> decode_facts(const result<msg::reply>& reply);

/// Makes each call of a `Client`, a kind of cluster_client, one request through a node.
template <class Client>
class request_client : public Client {
 public:
  result<cluster_status> status() override {
    return field(&msg::reply::status, ask_for({.what = kind::status}));
  }

  result<submit_receipt> submit(const job_description& job, const submit_options& how) override {
    return field(&msg::reply::receipt,
                 ask([&](const node& through) { return through.prepare_submit(job, how); }));
  }

  result<> stop(const std::string& job) override { return order({.what = kind::stop, .name = job}); }
  result<> cancel(const std::string& job) override { return order({.what = kind::cancel, .name = job}); }
  result<> remove(const std::string& job) override { return order({.what = kind::remove, .name = job}); }
  result<> promote(const std::string& name) override { return order({.what = kind::promote, .name = name}); }
  result<> forget(const std::string& name) override { return order({.what = kind::forget, .name = name}); }

  result<std::string> rejects(const std::string& job) override {
    return read_rejects(job, {[this](const msg::request& request) { return ask_for(request); },
                              [this](duration span) { pause(span); }});
  }

  result<std::uint64_t> adapt(const std::string& job, const adaptation_request& request) override {
    return field(&msg::reply::aid, ask_for({.what = kind::adapt, .name = job, .adaptation = request}));
  }

  result<> abort_adaptation(const std::string& job, std::uint64_t aid) override {
    return order({.what = kind::abort, .name = job, .aid = aid});
  }

  result<> drain(const std::string& name, drain_order how) override {
    return order({.what = kind::drain, .name = name, .order = how});
  }

  result<std::shared_ptr<const cluster_facts>> view(std::int64_t since) override {
    return decode_facts(ask_for({.what = kind::view, .since = since}));
  }

  result<> set_policy(const std::string& job, const std::string& name, const options& entry) override {
    return order({.what = kind::set_policy, .name = job, .policy = {name, entry}});
  }

 protected:
  using request_maker = std::function<result<msg::request>(const node&)>;

  /// Waits for the reply. One that holds a failure is returned as that failure.
  virtual result<msg::reply> ask(const request_maker& make) = 0;
  virtual void pause(duration span) = 0;

 private:
  using kind = msg::request::kind;

  result<msg::reply> ask_for(const msg::request& request) {
    return ask([&](const node&) { return request; });
  }

  result<> order(const msg::request& request) {
    const auto reply = ask_for(request);
    return reply ? result<>() : reply.error();
  }

  template <class T>
  static result<T> field(T msg::reply::*member, result<msg::reply> reply) {
    if (!reply) return reply.error();
    return std::move((*reply).*member);
  }
};

}  // namespace meander
