#include "actors/runtime/faults/old_copies.hpp"

#include <gmock/gmock.h>

#include "tests/support/outcomes.hpp"
#include "tests/support/scratch_folder.hpp"

namespace meander {
namespace {

using testing::ElementsAre;

struct old_copies : testing::Test {
  void put(const std::string& key) const {
    write_batch batch;
    batch.put(key, std::string(100, 'x'));
    must(data->write(std::move(batch), durability::synced));
  }
  /// Runs `work` while the database is closed, and returns its keys afterwards.
  std::vector<std::string> keys_after(const std::function<void()>& work) {
    data.reset();
    work();
    data = must(open_database(system_disk(), folder.path()));
    must(finish_store_restore(*data, folder.path()));
    return must(data->keys("", "~"));
  }

  scratch_folder folder;
  std::unique_ptr<database> data = must(open_database(system_disk(), folder.path()));
};

TEST_F(old_copies, a_folder_goes_back_as_often_as_asked) {
  put("a");
  keys_after([&] { must(snapshot_folder(folder.path())); });
  for (const char* key : {"b", "c"}) {
    put(key);
    EXPECT_THAT(keys_after([&] { must(restore_folder(folder.path())); }), ElementsAre("a"));
  }
}

TEST_F(old_copies, a_cut_log_loses_the_last_synced_write) {
  put("a");
  put("b");
  EXPECT_THAT(keys_after([&] { EXPECT_EQ(must(cut_write_ahead_log(folder.path(), 0)), 1U); }),
              ElementsAre("a"));
}

TEST_F(old_copies, the_store_goes_back_once_and_nothing_else_does) {
  EXPECT_TRUE(fails(schedule_store_restore(folder.path()), failure::kind::missing));
  put("r1");
  must(snapshot_store(*data, folder.path()));
  put("r2");
  put("l");
  EXPECT_THAT(keys_after([&] { must(schedule_store_restore(folder.path())); }), ElementsAre("l", "r1"));
  put("r3");
  EXPECT_THAT(keys_after([] {}), ElementsAre("l", "r1", "r3"));
}

}  // namespace
}  // namespace meander
