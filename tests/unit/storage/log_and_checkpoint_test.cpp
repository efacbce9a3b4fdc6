#include "storage/base/codec.hpp"
#include "storage/checkpoint/checkpoint_store.hpp"
#include "storage/kv/memory_database.hpp"
#include "storage/log/step_log.hpp"
#include "tests/support/outcomes.hpp"

namespace meander {
namespace {

using kind = failure::kind;
using entries = std::vector<log_entry>;
using ids = std::vector<segment_id>;

class a_step_log : public testing::Test {
 protected:
  void commit() {
    must(data.write(std::exchange(batch, {}), durability::synced));
    log.committed();
  }
  void restart() {
    data.power_cut();
    log = must(step_log::open(data, 7, "source"));
  }
  /// Notes the answer in `answers` when it comes.
  void ask(step_number step) {
    log.get(step, [this](result<std::string> answer) {
      answers.push_back(answer ? *answer : answer.error().message);
    });
  }

  memory_database data;
  step_log log = must(step_log::open(data, 7, "source"));
  write_batch batch;
  std::vector<std::string> answers;
};

TEST_F(a_step_log, get_waits_until_the_position_is_committed) {
  ask(2);
  ask(1);
  must(log.put(1, {1, "one"}, batch));
  ask(1);
  EXPECT_TRUE(answers.empty());
  commit();
  ask(1);
  EXPECT_EQ(answers, (std::vector<std::string>{"one", "one", "one"}));
  log.trim(2, batch);
  commit();
  EXPECT_EQ(answers.back(), "log 'source': step 2 was trimmed");
}

TEST_F(a_step_log, a_reader_may_ask_again) {
  log.get(1, [this](const result<std::string>&) { ask(2); });
  must(log.put(1, {1, "one"}, batch));
  must(log.put(1, {2, "two"}, batch));
  commit();
  EXPECT_EQ(answers, std::vector<std::string>{"two"});
}

TEST_F(a_step_log, a_position_is_written_once_per_epoch) {
  must(log.put(1, {1, "one"}, batch));
  for (int phase = 0; phase < 3; ++phase) {
    EXPECT_TRUE(fails(log.put(1, {1, "other"}, batch), kind::conflict, "step 1"));
    must(log.put(1, {1, "one"}, batch));
    commit();
    if (phase == 1) restart();
  }
  must(log.put(2, {1, "newer"}, batch));
  EXPECT_TRUE(fails(log.put(2, {0, ""}, batch), kind::invalid));
  commit();
  EXPECT_EQ(must(log.entries_after(0)), (entries{{1, "newer"}}));
}

TEST_F(a_step_log, a_fence_holds_at_once_and_after_a_restart) {
  EXPECT_EQ(log.epoch(), 0);
  must(log.put(1, {1, "one"}, batch));
  must(log.fence(3, batch));
  EXPECT_TRUE(fails(log.put(2, {2, "late"}, batch), kind::conflict, "epoch 3"));
  commit();
  restart();
  EXPECT_EQ(log.epoch(), 3);
  EXPECT_TRUE(fails(log.fence(2, batch), kind::conflict));
  EXPECT_TRUE(fails(log.replace(2, {}, batch), kind::conflict));
  EXPECT_TRUE(batch.changes.empty());
  EXPECT_TRUE(log.put(3, {1, "of the new epoch"}, batch));
}

TEST_F(a_step_log, changes_in_one_batch_apply_in_order) {
  for (step_number step = 1; step <= 5; ++step) must(log.put(1, {step, "old"}, batch));
  log.trim(3, batch);
  must(log.replace(2, {{2, "b"}, {3, "c"}}, batch));
  EXPECT_TRUE(fails(log.put(2, {3, "other"}, batch), kind::conflict));
  must(log.put(2, {4, "d"}, batch));
  log.trim(2, batch);
  must(log.put(2, {1, "ignored"}, batch));
  commit();
  restart();
  EXPECT_EQ(must(log.entries_after(0)), (entries{{3, "c"}, {4, "d"}}));
  EXPECT_EQ(must(log.entries_after(3)), (entries{{4, "d"}}));
  EXPECT_EQ(log.trimmed(), 2);
  log.trim(UINT64_MAX, batch);
  commit();
  EXPECT_TRUE(must(log.entries_after(0)).empty());
}

TEST_F(a_step_log, replace_mends_a_damaged_entry) {
  must(log.put(1, {1, "one"}, batch));
  const auto key = batch.changes.back().key;
  commit();
  ASSERT_TRUE(data.corrupt(key));
  restart();
  EXPECT_TRUE(fails(log.entries_after(0), kind::damaged, "log 'source'"));
  must(log.replace(1, {{1, "one"}}, batch));
  commit();
  EXPECT_EQ(must(log.entries_after(0)), (entries{{1, "one"}}));
}

TEST_F(a_step_log, shares_nothing_with_other_logs) {
  auto longer_name = must(step_log::open(data, 7, "sourcee"));
  auto other_job = must(step_log::open(data, 8, "source"));
  must(longer_name.put(1, {1, "a"}, batch));
  must(other_job.put(1, {1, "b"}, batch));
  must(log.replace(5, {}, batch));
  commit();
  EXPECT_EQ(must(longer_name.entries_after(0)).size(), 1);
  must(step_log::erase_all(data, 7));
  restart();
  EXPECT_EQ(log.epoch(), 0);
  EXPECT_TRUE(must(longer_name.entries_after(0)).empty());
  EXPECT_EQ(must(other_job.entries_after(0)), (entries{{1, "b"}}));
}

class a_checkpoint_store : public testing::Test {
 protected:
  segment_id add(std::uint16_t group, step_number step, std::string bytes = "state", std::uint64_t job = 7) {
    const auto made = make_segment(job, "sum", group, step, std::move(bytes));
    must(segments.put({made}));
    return made.id;
  }
  segment_id add_manifest(step_number step, ids chain) {
    return add(segment_id::manifest_group, step, encode(manifest{{{0, std::move(chain)}}, "progress"}));
  }
  void damage(const segment_id& id) { ASSERT_TRUE(data.corrupt("c" + encode(id))); }

  memory_database data;
  checkpoint_store segments{data};
};

TEST_F(a_checkpoint_store, keeps_whole_segments_durably_and_refuses_others) {
  const auto id = add(3, 10);
  data.power_cut();
  EXPECT_EQ(must(segments.get(id)), "state");
  auto wrong = make_segment(7, "sum", 3, 11, "state");
  wrong.bytes = "stale";
  EXPECT_TRUE(fails(segments.put({wrong}), kind::damaged));
  EXPECT_TRUE(fails(segments.get(wrong.id), kind::missing, "'sum' at step 11"));
  damage(id);
  EXPECT_TRUE(fails(segments.get(id), kind::damaged, "'sum' at step 10"));
  EXPECT_EQ(must(segments.get(add(3, 10))), "state");
}

TEST_F(a_checkpoint_store, tells_what_a_checkpoint_lacks) {
  const auto base = add(0, 1);
  const auto elsewhere = make_segment(7, "sum", 0, 2, "changes").id;
  const auto root = add_manifest(2, {base, elsewhere});
  EXPECT_EQ(must(segments.get_manifest(root)).progress, "progress");
  damage(base);
  EXPECT_EQ(must(segments.lacking(root, false)), ids{elsewhere});
  EXPECT_EQ(must(segments.lacking(root, true)), (ids{base, elsewhere}));
  damage(root);
  EXPECT_EQ(must(segments.lacking(root, false)), ids{root});
}

TEST_F(a_checkpoint_store, trim_erases_only_what_no_kept_or_later_manifest_names) {
  const auto base = add(0, 1);
  const auto of_other_attempt = add(0, 2, "other");
  const ids erased{add(1, 1), add_manifest(1, {base}), add_manifest(2, {of_other_attempt})};
  const auto stable = add_manifest(2, {base});
  const auto later = add_manifest(3, {of_other_attempt});
  const ids kept{base, of_other_attempt, stable, later, add(5, 4), add(1, 1, "state", 8)};

  damage(later);
  EXPECT_TRUE(fails(segments.trim(7, 2, {stable}), kind::damaged));
  for (const auto& id : erased) EXPECT_TRUE(segments.get(id));

  add_manifest(3, {of_other_attempt});
  must(segments.trim(7, 2, {stable}));
  for (const auto& id : erased) EXPECT_TRUE(fails(segments.get(id), kind::missing));
  for (const auto& id : kept) EXPECT_TRUE(segments.get(id));
}

TEST_F(a_checkpoint_store, lists_and_erases_jobs) {
  for (const std::uint64_t job : {256, 255, 1}) add(0, 1, "state", job);
  EXPECT_EQ(must(segments.jobs()), (std::vector<std::uint64_t>{1, 255, 256}));
  must(segments.erase_all(255));
  EXPECT_EQ(must(segments.jobs()), (std::vector<std::uint64_t>{1, 256}));
}

}  // namespace
}  // namespace meander
