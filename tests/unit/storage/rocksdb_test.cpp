// RocksDB in its folder: opening it, power cuts, failing disks, and freeing space.

#include <rocksdb/c.h>

#include <random>

#include "tests/support/scratch_folder.hpp"
#include "tests/unit/storage/database_support.hpp"

namespace meander::test {
namespace {

std::uint64_t bytes_beside_the_reserve(memory_disk& files) {
  return files.used_bytes() - must(files.inspect("/db/reserve")).size;
}

TEST(rocksdb, admits_one_process_to_a_real_folder) {
  const scratch_folder root;
  auto first = must(open_database(system_disk(), root / "new/db"));
  must(put(*first, "a", "1"));
  EXPECT_TRUE(fails(open_database(system_disk(), root / "new/db"), kind::conflict,
                    "another process is using the data folder " + root / "new/db"));
  first.reset();
  EXPECT_EQ(must(must(open_database(system_disk(), root / "new/db"))->get("a")), "1");
}

TEST(rocksdb, refuses_a_newer_format) {
  const scratch_folder root;
  must(open_database(system_disk(), root.path()));
  must(system_disk().remove(file_ending(system_disk(), "-witness", root.path())));
  char* error = nullptr;
  auto* options = rocksdb_options_create();
  auto* write_options = rocksdb_writeoptions_create();
  auto* newer = rocksdb_open(options, root.path().c_str(), &error);
  ASSERT_STREQ(error, nullptr);
  rocksdb_put(newer, write_options, "format", 6, "2", 1, &error);
  rocksdb_close(newer);
  rocksdb_writeoptions_destroy(write_options);
  rocksdb_options_destroy(options);
  EXPECT_TRUE(fails(open_database(system_disk(), root.path()), kind::invalid, "has format 2"));
}

TEST(rocksdb, a_power_cut_keeps_a_prefix_of_the_writes_with_every_synced_one) {
  memory_disk files;
  const auto data = must(open_database(files, "/db"));
  std::mt19937 random(2);
  std::size_t synced = 0;
  for (std::size_t count = 1; count <= 200; ++count) {
    const auto level = random() % 8 == 0 ? durability::synced : durability::lazy;
    must(put(*data, key_part(count), std::string(random() % 120'000, 'v'), level));
    if (level == durability::synced) synced = count;
    if (count % 11 != 0) continue;
    const auto survivor = files.after_power_cut(count, memory_disk::unsynced::torn);
    const auto kept = must(must(open_database(*survivor, "/db"))->keys("", "\xff"));
    ASSERT_GE(kept.size(), synced);
    ASSERT_TRUE(kept.empty() || last_key_part(kept.back()) == kept.size());
  }
}

TEST(rocksdb, survives_a_disk_that_fails_at_any_call) {
  bool undisturbed = false;
  for (std::uint64_t calls = 0; !undisturbed; ++calls) {
    SCOPED_TRACE(calls);
    memory_disk files;
    files.fail(calls);
    table acknowledged;
    for (const std::string key : {"created", "recovered"}) {
      const auto data = open_database(files, "/db");
      const auto written = data ? put(**data, key, std::string(100, 'v')) : data.error();
      if (written) acknowledged[key] = std::string(100, 'v');
      ASSERT_TRUE(written || fails(written, kind::unavailable)) << written.error().message;
      undisturbed = bool(written);
    }
    files.heal();
    if (calls % 2 == 0) files.power_cut(calls, memory_disk::unsynced::torn);
    auto found = must(everything(files));
    for (const auto& [key, value] : acknowledged) ASSERT_EQ(found[key], value);
  }
}

TEST(rocksdb, acknowledges_no_bulk_write_that_a_failing_disk_loses) {
  const std::string value(5 * mebibyte, 'v');
  bool undisturbed = false;
  for (std::uint64_t calls = 0; !undisturbed; ++calls) {
    SCOPED_TRACE(calls);
    memory_disk files;
    const auto data = must(open_database(files, "/db"));
    files.fail(calls);
    const auto written = put(*data, "a", value, durability::bulk);
    undisturbed = bool(written);
    files.heal();
    if (!written) {
      ASSERT_TRUE(fails(written, kind::unavailable));
      must(put(*data, "a", value, durability::bulk));
    }
    ASSERT_TRUE(must(everything(*files.after_power_cut())) == (table{{"a", value}}));
  }
}

TEST(rocksdb, loses_nothing_when_faults_strike_flushes_and_reclaiming) {
  memory_disk files;
  const auto data = must(open_database(files, "/db"));
  std::mt19937 random(3);
  const auto value_of = [](std::uint64_t step) { return std::string(mebibyte / 2, static_cast<char>(step)); };
  constexpr std::uint64_t kept_steps = 8;
  for (std::uint64_t step = kept_steps; step < 200; ++step) {
    if (step % 40 == 0) files.fill(random() % (12 * mebibyte));
    if (step % 40 == 20) files.fail(random() % 500);
    write_batch batch;
    batch.put(key_part(step), value_of(step));
    batch.erase_range("", key_part(step - kept_steps + 1));
    if (const auto written = data->write(batch, durability::synced); !written) {
      ASSERT_TRUE(fails(written, kind::unavailable));
      files.heal();
      must(data->write(batch, durability::synced));
    }
    if (step % 19 != 0) continue;
    table expected;
    for (auto each = step - kept_steps + 1; each <= step; ++each) expected[key_part(each)] = value_of(each);
    ASSERT_TRUE(must(everything(*files.after_power_cut(step, memory_disk::unsynced::torn))) == expected);
  }
}

TEST(rocksdb, trimming_frees_the_disk_even_around_lasting_values) {
  memory_disk files;
  const auto data = must(open_database(files, "/db"));
  constexpr std::uint64_t rounds = 30;
  for (std::uint64_t round = 1; round <= rounds; ++round) {
    write_batch batch;
    batch.put("lasting" + key_part(round), std::string(1000, 'v'));
    batch.put("log" + key_part(round), std::string(2 * mebibyte, 'v'));
    batch.erase_range("log", "log" + key_part(round));
    batch.put("piece" + key_part(round), std::string(mebibyte, 'v'));
    batch.erase("piece" + key_part(round - 1));
    batch.put("rewritten", std::string(mebibyte, 'v'));
    must(data->write(std::move(batch), round % 2 == 0 ? durability::synced : durability::scratch));
    ASSERT_TRUE(comes_true([&] { return bytes_beside_the_reserve(files) < 56 * mebibyte; }))
        << files.used_bytes();
  }
  EXPECT_EQ(must(everything(*data)).size(), rounds + 3);
}

TEST(rocksdb, tombstones_do_not_accumulate) {
  memory_disk files;
  const auto data = must(open_database(files, "/db"));
  for (std::uint64_t step = 1; step <= 3000; ++step) {
    write_batch batch;
    batch.put(key_part(step), "");
    batch.erase_range(key_part(step - 1), key_part(step));
    must(data->write(std::move(batch), durability::lazy));
  }
  // The tombstones alone would take 120,000 bytes.
  EXPECT_TRUE(comes_true([&] { return bytes_beside_the_reserve(files) < 80'000; })) << files.used_bytes();
  EXPECT_EQ(must(data->keys("", "\xff")), std::vector{key_part(3000)});
}

}  // namespace
}  // namespace meander::test
