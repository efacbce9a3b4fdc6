// What every database promises.

#include <random>

#include "storage/kv/memory_database.hpp"
#include "tests/unit/storage/database_support.hpp"

namespace meander::test {
namespace {

class any_database : public testing::TestWithParam<std::string> {
 protected:
  database& data() {
    if (GetParam() == "memory") return map_;
    if (!rocks_) rocks_ = must(open_database(files_, "/db"));
    return *rocks_;
  }
  void crash(bool with_power_cut) {
    files_.fail();
    rocks_.reset();
    files_.heal();
    if (with_power_cut) {
      files_.power_cut();
      map_.power_cut();
    }
    map_.process_crash();
  }

  memory_disk files_;
  memory_database map_;
  std::unique_ptr<database> rocks_;
};

INSTANTIATE_TEST_SUITE_P(, any_database, testing::Values("memory", "rocksdb"),
                         [](const auto& each) { return each.param; });

TEST_P(any_database, behaves_like_a_map) {
  std::mt19937 random(1);
  const auto any_key = [&] { return std::string(random() % 3, static_cast<char>(random() % 8 * 32)); };
  table model;
  for (int round = 0; round < 300; ++round) {
    write_batch batch;
    for (auto left = random() % 6; left > 0; --left) {
      const auto key = any_key();
      const auto choice = random() % 8;
      if (choice == 0) {
        const auto end = any_key();
        batch.erase_range(key, end);
        std::erase_if(model, [&](const auto& each) { return each.first >= key && each.first < end; });
      } else if (choice == 1) {
        batch.erase(key);
        model.erase(key);
      } else {
        batch.put(key, model[key] = std::string(random() % 200, static_cast<char>(round)));
      }
    }
    must(data().write(std::move(batch), durability::lazy));
    if (round % 60 == 0) crash(false);
    ASSERT_EQ(must(everything(data())), model);

    const auto from = any_key();
    const auto to = any_key();
    std::vector<std::string> between;
    for (const auto& [key, value] : model) {
      if (key >= from && key < to) between.push_back(key);
    }
    ASSERT_EQ(must(data().keys(from, to)), between);
    ASSERT_TRUE(model.contains(from) ? must(data().get(from)) == model[from]
                                     : bool(fails(data().get(from), kind::missing)));
  }
}

TEST_P(any_database, keeps_what_each_durability_promises) {
  must(put(data(), "lazy before a sync", "", durability::lazy));
  must(data().write({}, durability::synced));
  must(put(data(), "lazy", "", durability::lazy));
  crash(true);
  must(put(data(), "scratch", "", durability::scratch));
  must(put(data(), "lazy before a crash", "", durability::lazy));
  crash(false);
  data();
  crash(true);
  EXPECT_EQ(must(everything(data())), (table{{"lazy before a sync", ""}, {"lazy before a crash", ""}}));
}

TEST_P(any_database, keeps_a_bulk_write_of_any_size_and_the_lazy_ones_before_it) {
  table written;
  for (const std::size_t size : {std::size_t{100}, 5 * mebibyte}) {
    const std::string key = std::to_string(size);
    must(put(data(), "before " + key, written["before " + key], durability::lazy));
    must(put(data(), key, written[key] = std::string(size, 'v'), durability::bulk));
    crash(true);
    EXPECT_TRUE(must(everything(data())) == written) << size << " bytes";
  }
}

TEST_P(any_database, works_again_after_a_full_disk_and_a_failed_sync) {
  must(put(data(), "a", "1"));
  files_.fill();
  map_.fill();
  for (int attempt = 0; attempt < 3; ++attempt) {
    EXPECT_TRUE(
        fails(put(data(), "b", std::string(mebibyte, '2')), kind::unavailable, "No space left on device"));
  }
  files_.heal();
  map_.heal();
  must(put(data(), "b", "2"));

  files_.fail_syncs();
  map_.fail_syncs();
  EXPECT_TRUE(fails(put(data(), "c", "3"), kind::unavailable, "Input/output error"));
  files_.heal();
  map_.heal();
  const auto settled = must(everything(data()));
  crash(true);
  EXPECT_EQ(must(everything(data())), settled);
  EXPECT_EQ(must(data().get("a")) + must(data().get("b")), "12");
}

TEST_P(any_database, a_damaged_value_harms_no_other_and_can_be_written_again) {
  const std::string value(1000, 'v');
  must(put(data(), "a", value));
  must(put(data(), "b", value));
  crash(false);
  data();
  if (!map_.corrupt("a")) must(files_.flip_bit(file_ending(files_, ".blob"), 500 * 8));
  EXPECT_TRUE(fails(data().get("a"), kind::damaged));
  EXPECT_TRUE(fails(everything(data()), kind::damaged));
  EXPECT_EQ(must(data().keys("a", "z")), (std::vector<std::string>{"a", "b"}));
  EXPECT_EQ(must(data().get("b")), value);
  must(put(data(), "a", value));
  EXPECT_EQ(must(everything(data())).size(), 2);
}

TEST(seal, covers_the_key_the_value_and_the_version) {
  auto stored = "value" + seal("key", "value");
  EXPECT_EQ(must(unseal("key", stored)), "value");
  EXPECT_TRUE(fails(unseal("k\n", stored), kind::damaged, "'k\\x0a'"));
  EXPECT_TRUE(fails(unseal("key", "short"), kind::damaged));
  for (auto& byte : stored) {
    byte ^= 2;
    EXPECT_TRUE(fails(unseal("key", stored), kind::damaged));
    byte ^= 2;
  }
}

}  // namespace
}  // namespace meander::test
