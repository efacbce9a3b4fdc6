#include <atomic>
#include <map>

#include "storage/metadata/etcd/client.hpp"
#include "storage/metadata/memory_store.hpp"
#include "storage/metadata/store.hpp"
#include "tests/support/etcd_cluster.hpp"
#include "tests/support/outcomes.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;
using kind = failure::kind;

struct manual_clock final : clock {
  instant now() const override { return elapsed; }
  std::int64_t wall_ms() const override { return 0; }

  instant elapsed{};
};

/// Learns a key's value only when a watch says to look, as the store's users do.
class follower {
 public:
  follower(store& source, std::string key)
      : source_(source),
        key_(std::move(key)),
        watch_(source.watch(key_.substr(0, 1), [this] { stale_ = true; })) {}

  bool comes_to_see(const std::string& value) {
    return comes_true([&] {
      if (stale_.exchange(false)) {
        const auto entry = source_.get(key_);
        seen_ = entry ? entry->value : "nothing";
        if (fails(entry, kind::unavailable)) stale_ = true;
      }
      return seen_ == value;
    });
  }

 private:
  store& source_;
  std::string key_;
  std::string seen_;
  std::atomic<bool> stale_ = false;
  std::unique_ptr<store::watch_handle> watch_;
};

/// Sets the key through an election, during which the store may be unavailable.
void set(store& target, const std::string& key, const std::string& value) {
  ASSERT_TRUE(comes_true([&] {
    const auto entry = target.get(key);
    if (!entry && entry.error().what != kind::missing) return false;
    return static_cast<bool>(target.test_and_set(key, entry ? entry->modified : 0, value));
  }));
}

class any_store : public testing::TestWithParam<std::string> {
 protected:
  any_store() {
    if (GetParam() == "etcd") etcd.emplace();
    subject = etcd ? must(open_etcd_store(etcd->settings())) : std::make_unique<memory_store>(time);
  }

  manual_clock time;
  std::optional<etcd_cluster> etcd;
  std::unique_ptr<store> subject;
};

INSTANTIATE_TEST_SUITE_P(, any_store, testing::Values("own", "etcd"),
                         [](const auto& each) { return each.param; });

TEST_P(any_store, test_and_set_needs_the_last_revision) {
  EXPECT_TRUE(fails(subject->get("a"), kind::missing, "'a'"));
  EXPECT_TRUE(fails(subject->test_and_set("a", 5, "x"), kind::conflict));
  const auto first = must(subject->test_and_set("a", 0, "one"));
  EXPECT_TRUE(fails(subject->test_and_set("a", 0, "one"), kind::conflict));
  const auto second = must(subject->test_and_set("a", first, ""));
  EXPECT_GT(second, first);
  EXPECT_EQ(must(subject->get("a")).modified, second);
  EXPECT_EQ(must(subject->get("a")).value, "");
  EXPECT_TRUE(fails(subject->test_and_set("a", first, std::nullopt), kind::conflict));
  EXPECT_GT(must(subject->test_and_set("a", second, std::nullopt)), second);
  EXPECT_TRUE(fails(subject->get("a"), kind::missing));
  EXPECT_TRUE(subject->test_and_set("a", 0, std::nullopt));
}

TEST_P(any_store, lists_any_bytes_by_prefix_within_its_limits) {
  const std::vector<std::string> keys{"a", "b", {"b\0", 2}, "b\xff", "b\xff\xff", "c"};
  const std::string largest(store::max_value_bytes, 'v');
  const auto value_of = [&](const std::string& key) { return key == "c" ? largest : key; };
  for (const auto& key : keys) must(subject->test_and_set(key, 0, value_of(key)));
  const auto listed = must(subject->list(""));
  ASSERT_EQ(listed.size(), keys.size());
  for (std::size_t index = 0; index < keys.size(); ++index) {
    EXPECT_EQ(listed[index].key, keys[index]);
    EXPECT_TRUE(listed[index].value == value_of(keys[index]));
  }
  EXPECT_EQ(must(subject->list("b\xff")).size(), 2);
  EXPECT_TRUE(must(subject->list("d")).empty());
  EXPECT_TRUE(fails(subject->test_and_set("d", 0, largest + "d"), kind::invalid, "at most 1048576"));
  EXPECT_TRUE(fails(subject->test_and_set("", 0, ""), kind::invalid));
}

TEST_P(any_store, racing_writers_lose_no_update) {
  must(subject->test_and_set("tally", 0, ""));
  const auto add_marks = [this] {
    for (int added = 0; added < 10;) {
      const auto entry = must(subject->get("tally"));
      const auto written = subject->test_and_set("tally", entry.modified, entry.value + "|");
      ASSERT_TRUE(written || fails(written, kind::conflict)) << written.error().message;
      if (written) ++added;
    }
  };
  std::array<std::thread, 3> writers{std::thread(add_marks), std::thread(add_marks), std::thread(add_marks)};
  for (auto& writer : writers) writer.join();
  EXPECT_EQ(must(subject->get("tally")).value.size(), 30);
}

TEST_P(any_store, keys_vanish_with_their_lease_and_watches_tell) {
  follower owner(*subject, "owner");
  const auto lease = must(subject->grant_lease(600s));
  must(subject->test_and_set("owner", 0, "me", lease));
  must(subject->test_and_set("freed", must(subject->test_and_set("freed", 0, "", lease)), "stays"));
  EXPECT_TRUE(owner.comes_to_see("me"));
  must(subject->renew_lease(lease));
  must(subject->revoke_lease(lease));
  EXPECT_TRUE(owner.comes_to_see("nothing"));
  EXPECT_EQ(must(subject->list("")).size(), 1);
  EXPECT_TRUE(subject->revoke_lease(lease));
  EXPECT_TRUE(fails(subject->renew_lease(lease), kind::missing, "has ended"));
  EXPECT_TRUE(fails(subject->test_and_set("owner", 0, "me", lease), kind::missing, "has ended"));
  EXPECT_TRUE(fails(subject->grant_lease(0s), kind::invalid));
}

TEST_P(any_store, a_lease_ends_by_itself_but_not_early) {
  const clock& measure = etcd ? system_clock() : time;
  const auto granted = measure.now();
  const auto lease = must(subject->grant_lease(2s));
  must(subject->test_and_set("owner", 0, "me", lease));
  EXPECT_TRUE(comes_true([&] {
    if (auto* own = dynamic_cast<memory_store*>(subject.get())) own->expire_leases(time.elapsed += 100ms);
    return static_cast<bool>(fails(subject->get("owner"), kind::missing));
  }));
  EXPECT_GE(measure.now() - granted, 2s);
  EXPECT_TRUE(fails(subject->renew_lease(lease), kind::missing));
}

TEST(etcd_store, refuses_wrong_settings) {
  const std::vector<std::pair<etcd_settings, std::string>> cases{
      {{}, "at least one endpoint"},
      {{{"127.0.0.1:2379"}}, "'127.0.0.1:2379' is not"},
      {{{"http://127.0.0.1:99999"}}, "is not http://HOST:PORT"},
      {{{"http://127.0.0.1:2379"}, "", "/none.crt"}, "is not https://"},
      {{{"https://127.0.0.1:2379"}, "", "/none.crt"}, "cannot load /none.crt"},
      {{{"https://127.0.0.1:2379"}, "", "", "/none.crt"}, "needs both"},
      {{{"https://[::1]:2379/"}, "", "", "/none.crt", "/none.key"}, "cannot load /none.crt and /none.key"},
  };
  for (const auto& [settings, message] : cases)
    EXPECT_TRUE(fails(open_etcd_store(settings), kind::invalid, message));
}

TEST(etcd_store, keeps_to_its_prefix_and_notices_foreign_values) {
  const etcd_cluster etcd;
  auto other = etcd.settings();
  other.prefix = "other/";
  must(must(open_etcd_store(other))->test_and_set("a", 0, "value"));
  const auto subject = must(open_etcd_store(etcd.settings()));
  EXPECT_TRUE(must(subject->list("")).empty());
  must(etcd_client(etcd.settings())
           .call(etcd_request::test_and_set("meander/a", 0, "put by another tool", 0)));
  EXPECT_TRUE(fails(subject->get("a"), kind::damaged));
}

TEST(etcd_store, a_watch_outlasts_a_restart_and_compaction) {
  etcd_cluster etcd({.tls = true});
  const auto subject = must(open_etcd_store(etcd.settings()));
  follower key(*subject, "key");
  const auto first = must(subject->test_and_set("key", 0, "before"));
  EXPECT_TRUE(key.comes_to_see("before"));
  etcd.start(0);
  etcd.await_running_members();
  must(subject->test_and_set("key", first, "after"));
  const auto last = must(subject->test_and_set("other", 0, ""));
  must(etcd_client(etcd.settings())
           .call({"/v3/kv/compaction", R"({"revision":)" + std::to_string(last) + "}"}));
  EXPECT_TRUE(key.comes_to_see("after"));
  etcd.member(0).kill();
  EXPECT_TRUE(
      fails(subject->get("key"), kind::unavailable, etcd.settings().endpoints[0] + ": cannot connect"));
}

TEST(etcd_store, checks_certificates_both_ways) {
  const etcd_cluster etcd({.tls = true});
  auto anonymous = etcd.settings();
  anonymous.certificate_file = anonymous.key_file = "";
  EXPECT_TRUE(fails(must(open_etcd_store(anonymous))->get("a"), kind::unavailable, "client certificate"));
  auto distrusting = etcd.settings();
  distrusting.ca_file = "";
  EXPECT_TRUE(fails(must(open_etcd_store(distrusting))->get("a"), kind::unavailable, "trusted authority"));
}

/// Another user of an etcd, which does nothing to keep it from filling.
struct other_etcd_user {
  explicit other_etcd_user(const etcd_settings& settings) : client(settings) {}

  result<> put(const std::string& key, std::size_t bytes) {
    const auto answer =
        client.call(etcd_request::test_and_set(key, written[key], std::string(bytes, 'v'), 0));
    if (!answer) return answer.error();
    written[key] = answer->reply.store_revision;
    return {};
  }
  bool has_history() {
    return static_cast<bool>(client.call({"/v3/kv/range", R"({"key":"AA==","revision":1})"}));
  }
  etcd_reply status() { return must(client.call(etcd_request::status())).reply; }

  etcd_client client;
  std::map<std::string, revision> written;
};

TEST(etcd_store, compacts_only_when_etcd_is_nearly_full_and_so_never_fills_it) {
  constexpr std::int64_t quota = 4 << 20;
  // With a commit for each write, etcd's sizes are current however fast the test is.
  etcd_cluster etcd({.flags = {"--quota-backend-bytes=" + std::to_string(quota), "--backend-batch-limit=1"}});
  const auto subject = must(open_etcd_store(etcd.settings()));
  other_etcd_user other(etcd.settings());
  const std::string value(60'000, 'v');
  revision latest = 0;
  for (std::int64_t total = 0; total < 2 * quota; total += std::ssize(value)) {
    latest = must(subject->test_and_set("job", latest, value));
    if (total < quota / 2) {
      ASSERT_TRUE(other.has_history());
    }
    // Compaction is in the background, so near the quota the writes slow down to those of real jobs.
    ASSERT_TRUE(comes_true([&] {
      if (other.status().used_bytes < quota / 8 * 7) return true;
      latest = must(subject->test_and_set("job", latest, std::string(500, 'v')));
      return false;
    }));
  }
  EXPECT_FALSE(other.has_history());
  EXPECT_EQ(etcd.member(0).errors().find("NOSPACE"), std::string::npos);
}

TEST(etcd_store, recovers_every_member_of_an_etcd_that_has_reached_its_quota) {
  constexpr std::int64_t quota = 2 << 20;
  etcd_cluster etcd({.members = 3, .flags = {"--quota-backend-bytes=" + std::to_string(quota)}});
  const auto subject = must(open_etcd_store(etcd.settings()));
  other_etcd_user other(etcd.settings());
  ASSERT_TRUE(
      comes_true([&] { return bool(fails(other.put("other", 100'000), kind::unavailable, "exceeded")); }));
  ASSERT_TRUE(comes_true([&] { return bool(subject->grant_lease(60s)); }));
  set(*subject, "job", "cancelled");
  for (const std::string& member : etcd.settings().endpoints)
    EXPECT_LT(other_etcd_user({.endpoints = {member}}).status().file_bytes, quota / 2);
  EXPECT_EQ(must(other.client.call(etcd_request::get("other"))).reply.entries.at(0).value.size(), 100'000);
}

TEST(etcd_store, says_what_to_do_when_live_keys_fill_the_quota_and_recovers_once_they_are_gone) {
  const etcd_cluster etcd({.flags = {"--quota-backend-bytes=1000000", "--backend-batch-limit=1"}});
  const auto subject = must(open_etcd_store(etcd.settings()));
  result<revision> written = 0;
  for (int key = 0; written; ++key)
    written = subject->test_and_set(std::to_string(key), 0, std::string(200'000, 'v'));
  EXPECT_TRUE(fails(written, kind::unavailable, "raise its --quota-backend-bytes"));
  for (const store_entry& entry : must(subject->list("")))
    must(subject->test_and_set(entry.key, entry.modified, {}));
  set(*subject, "job", std::string(200'000, 'v'));
}

TEST(etcd_store, goes_on_while_one_of_three_members_is_frozen_or_dead) {
  etcd_cluster etcd({.members = 3});
  const auto writer = must(open_etcd_store(etcd.settings()));
  const auto reader = must(open_etcd_store(etcd.settings()));
  follower key(*reader, "key");
  set(*writer, "key", "all");
  EXPECT_TRUE(key.comes_to_see("all"));

  etcd.member(0).freeze();
  set(*writer, "key", "one frozen");
  EXPECT_TRUE(key.comes_to_see("one frozen"));

  etcd.member(0).thaw();
  etcd.member(1).kill();
  set(*writer, "key", "one dead");
  EXPECT_TRUE(key.comes_to_see("one dead"));

  etcd.member(2).kill();
  EXPECT_TRUE(comes_true([&] { return bool(fails(writer->get("key"), kind::unavailable, "no leader")); }));
}

/// Passes one test-and-set on to etcd, and hangs up once etcd has answered, after running `meanwhile`.
class answer_loser {
 public:
  answer_loser(const etcd_settings& target, std::function<void()> meanwhile) {
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    invariant(::bind(listener_, generic, size) == 0 && ::getsockname(listener_, generic, &size) == 0 &&
                  ::listen(listener_, 1) == 0,
              "a port is free");
    settings = target;
    settings.endpoints.insert(settings.endpoints.begin(),
                              "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port)));
    thread_ = std::thread([this, target, meanwhile = std::move(meanwhile)] {
      const int peer = ::accept(listener_, nullptr, nullptr);
      std::string request;
      for (char byte = 0; !request.ends_with("}}]}") && ::read(peer, &byte, 1) == 1;) request += byte;
      EXPECT_TRUE(etcd_client(target).call({"/v3/kv/txn", request.substr(request.find('{'))}));
      meanwhile();
      ::close(peer);
    });
  }
  ~answer_loser() {
    thread_.join();
    ::close(listener_);
  }

  etcd_settings settings;

 private:
  int listener_ = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::thread thread_;
};

TEST(etcd_store, a_write_whose_answer_was_lost_is_no_conflict) {
  const etcd_cluster etcd;
  const auto direct = must(open_etcd_store(etcd.settings()));
  const answer_loser undisturbed(etcd.settings(), [] {});
  const auto written = must(must(open_etcd_store(undisturbed.settings))->test_and_set("a", 0, "mine"));
  EXPECT_EQ(must(direct->get("a")).modified, written);

  const answer_loser overtaken(etcd.settings(), [&] { set(*direct, "b", "mine"); });
  EXPECT_TRUE(fails(must(open_etcd_store(overtaken.settings))->test_and_set("b", 0, "mine"),
                    kind::unavailable, "may have happened"));
}

TEST(child_process, gives_output_and_how_it_ended) {
  child_process shell({"sh", "-c", "echo $WORD; pwd >&2; exit 3"}, {"/", {{"WORD", "hello"}}});
  EXPECT_EQ(shell.wait(), 3);
  EXPECT_EQ(shell.output() + shell.errors(), "hello\n/\n");
  child_process sleeper({"sh", "-c", "echo ready; exec sleep 600"});
  EXPECT_TRUE(sleeper.wait_for_text("ready"));
  EXPECT_EQ(sleeper.wait(0ms), std::nullopt);
  sleeper.signal(SIGTERM);
  EXPECT_EQ(sleeper.wait(), 128 + SIGTERM);
  EXPECT_THROW(child_process({"/no/such/program"}), std::runtime_error);
}

}  // namespace
}  // namespace meander
