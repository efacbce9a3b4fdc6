// A node's database on a disk that fills up.

#include <algorithm>
#include <iostream>

#include "storage/base/memory_disk.hpp"
#include "storage/kv/rocks/divided_database.hpp"
#include "storage/kv/stored_form.hpp"
#include "tests/support/outcomes.hpp"

namespace meander {
namespace {

/// Keys that start with 'c' are checkpoints, with 'l' logs, and with 'r' the store's.
class full_disk : public testing::Test {
 protected:
  static constexpr std::size_t kib = 1 << 10;
  static constexpr std::size_t mib = 1 << 20;

  ~full_disk() override {
    data.reset();
    for (const std::string folder : {"/db/", "/db/bulk/"}) {
      for (const auto& name : HasFailure() ? must(files.list(folder)) : std::vector<std::string>())
        std::cerr << folder << name << ": " << must(files.inspect(folder + name)).size << '\n';
    }
  }

  void restart() {
    data.reset();
    data = must(open_divided_database(
        files, "/db", [](std::string_view key) { return key.starts_with('c'); },
        [](std::string_view key) { return key.starts_with('r'); }));
  }

  result<> store(const std::string& key, std::size_t bytes) {
    write_batch batch;
    batch.put(key, std::string(bytes, key.back()));
    return data->write(std::move(batch), key.starts_with('c') ? durability::bulk : durability::synced);
  }

  result<> erase(const std::string& prefix) {
    write_batch batch;
    batch.erase_range(prefix, prefix_end(prefix));
    return data->write(std::move(batch), durability::synced);
  }

  /// Adds a value under each prefix in turn until one is refused, and returns how many rounds were whole.
  std::uint64_t fill_with(const std::vector<std::string>& prefixes, std::size_t bytes) {
    for (std::uint64_t round = 0;; ++round) {
      for (const auto& prefix : prefixes) {
        const auto stored = store(prefix + key_part(round), bytes);
        if (stored) continue;
        EXPECT_TRUE(fails(stored, failure::kind::unavailable, "No space left on device"));
        return round;
      }
    }
  }

  /// Takes all that is free, as another program might.
  void fill_from_outside() {
    const auto file = must(files.open("/other", disk::access::write));
    EXPECT_FALSE(file->write(must(file->size()), std::string(32 * mib, 'x')));
  }

  /// As a replica does, it tries each write again while space is being freed.
  bool comes_to_take(const std::string& prefix, std::size_t total_bytes) {
    for (std::uint64_t count = 0; count < total_bytes / (256 * kib); ++count) {
      if (!comes_true([&] { return bool(store(prefix + key_part(count), 256 * kib)); })) return false;
    }
    return true;
  }

  void expect_values(const std::string& prefix, std::uint64_t count, std::size_t bytes) {
    for (std::uint64_t round = 0; round < count; ++round) {
      const std::string key = prefix + key_part(round);
      ASSERT_TRUE(must(data->get(key)) == std::string(bytes, key.back())) << round;
    }
  }

  memory_disk files;
  std::unique_ptr<database> data;
};

struct filling {
  std::size_t disk_mib;
  const char* prefix;
  std::size_t value_bytes;

  friend void PrintTo(const filling& each, std::ostream* out) { *out << each.value_bytes << " bytes"; }
};

class full_disk_of : public full_disk, public testing::WithParamInterface<filling> {};

INSTANTIATE_TEST_SUITE_P(, full_disk_of,
                         testing::Values(filling{12, "l1", 100'000}, filling{24, "c1", 300'000},
                                         filling{24, "l1", 2000}, filling{48, "c1", 5'000'000},
                                         filling{64, "l1", 500'000}),
                         [](const auto& each) {
                           return std::to_string(each.param.disk_mib) + "_" + each.param.prefix;
                         });

TEST_P(full_disk_of, is_freed_by_cancelling_the_job_that_filled_it) {
  const auto [disk_mib, prefix, value_bytes] = GetParam();
  files.fill(disk_mib * mib);
  restart();
  const std::uint64_t count = fill_with({prefix}, value_bytes);
  ASSERT_GT(count, 0);
  // The job's replicas go on trying, with writes of every size.
  for (std::uint64_t attempt = 0; attempt < 3; ++attempt) {
    fill_with({"c1x" + key_part(attempt)}, 20 * kib);
    fill_with({"l1x" + key_part(attempt)}, 2 * kib);
    must(store("r" + key_part(attempt), 4 * kib));
    if (attempt == 1) restart();
  }
  expect_values(prefix, count, value_bytes);

  must(store("rcancelled", mib));
  must(erase("c1"));
  must(erase("l1"));
  EXPECT_TRUE(comes_to_take("c2", disk_mib * mib / 12));
  EXPECT_TRUE(comes_to_take("l2", disk_mib * mib / 24));
  restart();
  expect_values("r", 3, 4 * kib);
  EXPECT_TRUE(must(data->keys(prefix, prefix_end(prefix))).empty());
}

TEST_F(full_disk, that_another_program_keeps_full_still_opens_and_takes_the_store_and_erasures) {
  files.fill(30 * mib);
  restart();
  ASSERT_TRUE(comes_to_take("l1", 3 * mib));
  ASSERT_TRUE(comes_to_take("c1", 2 * mib));
  for (std::uint64_t round = 0; round < 5; ++round) {
    fill_from_outside();
    must(store("r" + key_part(round), 4 * kib));
    fill_from_outside();
    restart();
  }
  expect_values("l1", 12, 256 * kib);
  expect_values("r", 5, 4 * kib);
  fill_from_outside();
  must(erase("l1"));
  must(erase("c1"));
  EXPECT_TRUE(comes_to_take("l2", mib));
}

TEST_F(full_disk, is_freed_although_every_file_also_has_values_of_another_job) {
  files.fill(96 * mib);
  restart();
  constexpr std::uint64_t count = 175;
  for (std::uint64_t round = 0; round < count; ++round) {
    for (const std::string job : {"c1", "c2"})
      ASSERT_TRUE(comes_true([&] { return bool(store(job + key_part(round), 200 * kib)); }));
  }
  fill_from_outside();
  must(erase("c1"));
  EXPECT_TRUE(comes_to_take("c3", 24 * mib));
  restart();
  expect_values("c2", count, 200 * kib);
}

TEST_F(full_disk, is_freed_although_unflushed_writes_take_up_the_reserve) {
  files.fill(80 * mib);
  restart();
  constexpr std::uint64_t count = 100;
  for (std::uint64_t round = 0; round < count; ++round) {
    ASSERT_TRUE(comes_true([&] { return bool(store("c1" + key_part(round), 120 * kib)); }));
    ASSERT_TRUE(comes_true([&] { return bool(store("c2" + key_part(round), 280 * kib)); }));
  }
  // Too little of each file is garbage to be moved while there is space.
  must(erase("c1"));
  data.reset();
  must(files.remove("/db/bulk/reserve"));  // It had grown beyond what is needed now.
  restart();
  must(store("c3", kib));
  const auto is_table = [](const std::string& name) { return name.ends_with(".sst"); };
  ASSERT_TRUE(comes_true([&] { return std::ranges::count_if(must(files.list("/db/bulk/")), is_table) == 1; }))
      << "the compaction after a start";
  ASSERT_TRUE(comes_to_take("c3", 7 * mib));
  fill_from_outside();
  EXPECT_TRUE(comes_to_take("c4", 8 * mib));
  expect_values("c2", count, 280 * kib);
}

TEST_F(full_disk, has_no_file_whose_values_the_reserve_could_not_move) {
  files.fill(96 * mib);
  restart();
  write_batch both;
  for (std::uint64_t round = 0; round < 75; ++round) {
    both.put("c1" + key_part(round), std::string(120 * kib, 'x'));
    both.put("c2" + key_part(round), std::string(280 * kib, 'x'));
  }
  must(data->write(std::move(both), durability::bulk));
  for (const std::string& name : must(files.list("/db/bulk/"))) {
    if (!name.ends_with(".blob")) continue;
    EXPECT_LE(must(files.inspect("/db/bulk/" + name)).size, 9 * mib);
  }
}

TEST_F(full_disk, has_room_for_logs_once_a_few_checkpoints_are_erased) {
  files.fill(40 * mib);
  restart();
  ASSERT_TRUE(comes_to_take("c1", 10 * mib));
  fill_with({"l2"}, 64 * kib);
  must(erase("c1"));
  EXPECT_TRUE(comes_to_take("l3", 6 * mib));
}

TEST_F(full_disk, lets_the_store_rewrite_its_keys_for_good_but_not_use_up_the_room_for_erasing) {
  files.fill(24 * mib);
  restart();
  fill_with({"l1"}, 64 * kib);
  for (int round = 0; round < 300; ++round)
    ASSERT_TRUE(comes_true([&] { return bool(store("rjob", 64 * kib)); })) << round;
  EXPECT_GT(fill_with({"rmore"}, 64 * kib), 0);
  must(erase("l1"));
  EXPECT_TRUE(comes_true([&] { return bool(store("rlast", mib)); }));
}

}  // namespace
}  // namespace meander
