// What is built on a store: records kept as differences, the move to another store, and the first Raft log.

#include "storage/base/codec.hpp"
#include "storage/kv/memory_database.hpp"
#include "storage/metadata/delta_record.hpp"
#include "storage/metadata/raft/first_image.hpp"
#include "storage/metadata/request_store.hpp"
#include "tests/support/outcomes.hpp"

namespace meander {
namespace {

struct plain_store final : request_store {
  store_reply call(store_request request) override {
    if (request.writes() && writes_left-- <= 0) return {failure{failure::kind::unavailable, "cut off"}};
    if (request.value) written_bytes += request.value->size();
    std::vector<std::string> changed;
    return state.apply(request, changed);
  }
  std::unique_ptr<watch_handle> watch(const std::string& /*prefix*/,
                                      std::function<void()> /*changed*/) override {
    return nullptr;
  }

  store_state state;
  std::size_t written_bytes = 0;
  int writes_left = 1'000'000;
};

/// Hard to compress, and much like the versions around it.
std::string record_version(int version) {
  std::string text;
  for (std::uint64_t word = 1; text.size() < 4000; word = word * 6364136223846793005U + 1)
    text += encode(word);
  return text + std::to_string(version);
}

TEST(delta_record, reads_back_each_value_and_costs_a_fraction_of_it) {
  plain_store shared;
  delta_record writer(shared, "job");
  EXPECT_EQ(must(writer.read()), std::nullopt);
  for (int version = 0; version < 2000; ++version) {
    must(writer.write(record_version(version)));
    ASSERT_EQ(must(delta_record(shared, "job").read()), record_version(version));
  }
  EXPECT_LT(shared.written_bytes, 2000 * record_version(0).size() / 20);
  must(writer.erase());
  EXPECT_TRUE(shared.state.records.empty());
}

TEST(delta_record, a_claim_fences_the_earlier_writer_even_if_it_is_cut_short) {
  for (const int writes : {1, 2}) {
    plain_store shared;
    delta_record earlier(shared, "job");
    must(earlier.claim(record_version(1)));
    must(earlier.write(record_version(2)));
    delta_record later(shared, "job");
    must(later.read());
    shared.writes_left = writes;
    EXPECT_EQ(static_cast<bool>(later.claim(record_version(3))), writes == 2);
    shared.writes_left = 100;
    EXPECT_TRUE(fails(earlier.write(record_version(4)), failure::kind::conflict));
    EXPECT_EQ(must(later.read()), record_version(writes + 1));
  }
}

TEST(moving_store, copies_all_but_leased_keys_however_often_it_is_cut_short) {
  plain_store source;
  plain_store target;
  for (const char* key : {"a", "id", "z"}) must(source.test_and_set(key, 0, key));
  must(source.test_and_set("leased", 0, "", must(source.grant_lease(std::chrono::seconds(2)))));
  for (int attempt = 0; attempt < 2; ++attempt) {
    target.writes_left = 1;
    EXPECT_TRUE(fails(open_moving_store(source, target, "id")->get("a"), failure::kind::unavailable));
    EXPECT_FALSE(target.state.records.contains("id"));
  }
  EXPECT_TRUE(fails(source.test_and_set("b", 0, ""), failure::kind::unavailable, "moved to etcd"));

  target.writes_left = 100;
  const auto moved = open_moving_store(source, target, "id");
  EXPECT_EQ(must(moved->list("")).size(), 3U);
  must(moved->test_and_set("z", must(moved->get("z")).modified, "newer"));
  EXPECT_EQ(must(open_moving_store(source, target, "id")->get("z")).value, "newer");
}

TEST(raft_log, keeps_each_change_through_a_power_cut_and_reports_damage) {
  memory_database data;
  raft_log log = must(raft_log::create(data, first_image(7, 5, {})));
  must(log.set_term(3, 5));
  must(log.append({{2, 1, "a"}, {2, 1, "b"}, {2, 1, "dropped"}}));
  must(log.truncate(4));
  must(log.append({{3, 1, "c"}}));
  must(log.put_snapshot({.index = 2, .term = 2, .state = "after a"}, /*replaces_all=*/false));
  data.power_cut();
  const raft_image image = must(raft_log::open(data)).image();
  EXPECT_EQ(encode(image), encode(log.image()));
  EXPECT_EQ(image.end(), (raft_position{1, 3, 4}));
  EXPECT_EQ(image.entries.at(0).bytes + image.entries.at(1).bytes, "bc");

  data.fail_syncs();
  EXPECT_TRUE(fails(log.append({{3, 1, "d"}}), failure::kind::unavailable));
  ASSERT_TRUE(data.corrupt(must(data.keys("re", "rf")).front()));
  EXPECT_TRUE(fails(raft_log::open(data), failure::kind::damaged));
}

TEST(unreplicated_store, becomes_a_raft_log_with_its_revisions_and_only_in_its_own_cluster) {
  memory_database data;
  write_batch old;
  old.put("sr", encode(revision{9}));
  old.put("skid", encode(store_state::record{encode(std::uint64_t{77}), 1}));
  old.put("skcluster", encode(store_state::record{"members", 8}));
  old.put("skcontroller", encode(store_state::record{"me", 9, /*lease=*/4}));
  must(data.write(std::move(old), durability::synced));

  must(migrate_unreplicated_store(data, 78, 5, {}));
  EXPECT_TRUE(fails(raft_log::open(data), failure::kind::missing));
  must(migrate_unreplicated_store(data, 77, 5, {}));
  const raft_image image = must(raft_log::open(data)).image();
  EXPECT_EQ(image.base.servers, (raft_servers{{5, raft_role::voter}}));
  const store_state state = must(decode<store_state>(image.base.state));
  EXPECT_EQ(state.latest, 9);
  EXPECT_EQ(state.records.size(), 2U);
  EXPECT_EQ(state.records.at("cluster").modified, 8);
  EXPECT_TRUE(must(data.keys("s", "t")).empty());
}

}  // namespace
}  // namespace meander
