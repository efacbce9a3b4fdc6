// A node's actors on real threads, with a disk in memory.

#include <gtest/gtest.h>

#include <future>

#include "actors/control/node/node.hpp"
#include "storage/base/memory_disk.hpp"
#include "storage/kv/memory_database.hpp"

namespace meander {
namespace {

class real_node : public testing::Test {
 protected:
  ~real_node() override {
    node_->close();
    host_.reset();
  }

  /// Asks until a controller has written the order to the store.
  void order(drain_order how) {
    while (ask({.what = msg::request::kind::drain, .name = "a", .order = how}).failed)
      std::this_thread::yield();
  }

  msg::reply ask(msg::request request) {
    const auto answer = std::make_shared<std::promise<msg::reply>>();
    const address client =
        node_->ask(std::move(request), [answer](msg::reply reply) { answer->set_value(std::move(reply)); });
    msg::reply reply = answer->get_future().get();
    node_->router().retire(client);
    return reply;
  }

  void break_actor(role which) {
    const address where{node_->router().node(), which};
    node_->router().send({where, where, msg::defect{"a bug"}});
  }

  memory_disk files_;
  memory_database data_;
  failpoints none_;
  std::unique_ptr<actor_host> host_ = make_threaded_host();
  std::unique_ptr<node> node_ =
      std::move(*node::start({.name = "a", .monitor_interval = {}}, std::make_shared<installed_types>(),
                             {.host = *host_,
                              .time = system_clock(),
                              .files = files_,
                              .data = data_,
                              .crash_points = none_,
                              .boot = 7}));
};

TEST_F(real_node, a_restarted_controller_goes_on_from_the_store) {
  order(drain_order::drain);
  break_actor(role::controller);
  msg::reply shown;
  while ((shown = ask({.what = msg::request::kind::status})).failed) std::this_thread::yield();
  EXPECT_TRUE(shown.status.nodes.at(0).draining);
  order(drain_order::undrain);
  EXPECT_FALSE(ask({.what = msg::request::kind::status}).status.nodes.at(0).draining);
  EXPECT_TRUE(node_->router().first_failure());
  EXPECT_FALSE(node_->notices().fatal);
}

}  // namespace
}  // namespace meander
