#include "actors/runtime/faults/faulty_disk.hpp"

#include <gtest/gtest.h>

#include <set>

#include "actors/runtime/faults/bit_flip.hpp"
#include "storage/checkpoint/checkpoint_store.hpp"
#include "tests/support/scratch_folder.hpp"

namespace meander {
namespace {

struct disk_under_faults : testing::Test {
  disk_under_faults() { EXPECT_TRUE(files.make_folders(folder / "own")); }

  /// A file whose name and content are synced.
  std::unique_ptr<disk_file> durable(const std::string& name, std::string_view bytes) {
    auto file = std::move(*files.open(folder / name, disk::access::write));
    EXPECT_TRUE(file->write(0, bytes) && file->sync() && files.sync_folder(parent_folder(folder / name)));
    return file;
  }

  void impose(disk_fault mode) { files.impose({{.what = fault::kind::disk, .disk = mode}}); }

  scratch_folder folder;
  faulty_disk files{system_disk(), folder / "own"};
};

TEST_F(disk_under_faults, a_power_cut_takes_back_all_that_was_not_synced) {
  const auto appended = durable("sink", "kept");
  const auto overwritten = durable("own/overwritten", "abcdef");
  ASSERT_TRUE(appended->write(4, " and lost"));
  ASSERT_TRUE(overwritten->write(1, "XX") && overwritten->truncate(2) && overwritten->write(2, "YYYYYY"));
  ASSERT_TRUE(durable("own/closed", "old")->write(3, "new"));
  ASSERT_TRUE(durable("own/before", "old")->write(3, "new"));
  ASSERT_TRUE(files.rename(folder / "own/before", folder / "own/after"));
  ASSERT_TRUE((*files.open(folder / "own/unnamed", disk::access::write))->sync());

  EXPECT_GT(*files.cut_power(std::nullopt), 0U);
  EXPECT_EQ(folder.read("sink"), "kept");
  EXPECT_EQ(folder.read("own/overwritten"), "abcdef");
  EXPECT_EQ(folder.read("own/closed"), "old");
  EXPECT_EQ(folder.read("own/after"), "old");
  EXPECT_FALSE(system_disk().inspect(folder / "own/unnamed"));
}

TEST_F(disk_under_faults, a_power_cut_spares_a_shared_file_that_another_node_may_have_synced) {
  const auto grown = durable("grown", "a");
  ASSERT_TRUE(grown->write(1, "b"));
  folder.write("grown", "abc");
  ASSERT_TRUE(durable("left", "a")->write(1, "b"));

  EXPECT_EQ(*files.cut_power(std::nullopt), 0U);
  EXPECT_EQ(folder.read("grown"), "abc");
  EXPECT_EQ(folder.read("left"), "ab");
}

TEST_F(disk_under_faults, a_tear_keeps_a_part_of_the_tail) {
  std::set<std::string> outcomes;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    faulty_disk torn(system_disk(), folder.path());
    const auto file = torn.open(folder.write("log", "ok"), disk::access::write);
    ASSERT_TRUE((*file)->write(2, "123"));
    const std::uint64_t lost = *torn.cut_power(seed);
    EXPECT_EQ(folder.read("log").size(), 5 - lost);
    outcomes.insert(folder.read("log"));
  }
  EXPECT_EQ(outcomes, (std::set<std::string>{"ok", "ok1", "ok12"}));
}

TEST_F(disk_under_faults, a_full_disk_can_be_read_and_freed_and_a_failing_one_cannot) {
  const auto file = durable("own/file", "abc");
  std::string bytes(3, '\0');
  impose(disk_fault::full);
  EXPECT_TRUE(file->write(3, "d").failed_as(failure::kind::unavailable));
  EXPECT_FALSE(files.open(folder / "own/new", disk::access::write));
  EXPECT_TRUE(file->read(0, bytes) && file->truncate(2));

  impose(disk_fault::failing);
  EXPECT_FALSE(file->read(0, bytes) || file->write(0, "x") || file->sync());

  files.impose({});
  EXPECT_TRUE(file->write(2, "z"));
  EXPECT_EQ(folder.read("own/file"), "abz");
}

TEST_F(disk_under_faults, a_slow_disk_delays_each_sync) {
  const auto file = durable("own/file", "abc");
  const duration delay = std::chrono::milliseconds(20);
  files.impose({{.what = fault::kind::disk, .added_delay = delay, .disk = disk_fault::slow}});
  const instant began = system_clock().now();
  EXPECT_TRUE(file->sync() && files.sync_folder(folder.path()));
  EXPECT_GE(system_clock().now() - began, 2 * delay);
}

TEST_F(disk_under_faults, a_flipped_bit_is_found_as_damage) {
  const std::string own = folder / "own";
  {
    const auto data = open_database(files, own);
    ASSERT_TRUE(data);
    EXPECT_TRUE(flip_stored_bit(**data, system_disk(), own, 1).failed_as(failure::kind::missing));
    ASSERT_TRUE(checkpoint_store(**data).put({make_segment(1, "sums", 0, 5, std::string(100, 's'))}));
    const auto hit = flip_stored_bit(**data, system_disk(), own, 1);
    ASSERT_TRUE(hit) << hit.error().message;
    EXPECT_TRUE(hit->starts_with("flipped a bit of a checkpoint")) << *hit;
  }
  const auto reopened = open_database(files, own);
  const result<> read = reopened ? (*reopened)->scan("c", "d", [](auto, auto) {}) : reopened.error();
  EXPECT_TRUE(read.failed_as(failure::kind::damaged));
}

}  // namespace
}  // namespace meander
