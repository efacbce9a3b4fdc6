#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include "storage/base/memory_disk.hpp"
#include "tests/support/outcomes.hpp"
#include "tests/support/scratch_folder.hpp"

namespace meander {
namespace {

using kind = failure::kind;
using names = std::vector<std::string>;

std::string content(disk& files, const std::string& path) {
  const auto file = must(files.open(path, disk::access::read));
  std::string bytes(100, '?');
  bytes.resize(must(file->read(0, bytes)));
  return bytes;
}

std::unique_ptr<disk_file> synced_file(disk& files, const std::string& path, std::string_view bytes) {
  auto file = must(files.open(path, disk::access::write));
  must(file->write(0, bytes));
  must(file->sync());
  must(files.sync_folder(parent_folder(path)));
  return file;
}

class any_disk : public testing::TestWithParam<std::string> {
 protected:
  any_disk() { must(files.make_folders(root.path())); }

  scratch_folder root;
  memory_disk memory;
  disk& files = GetParam() == "memory" ? memory : system_disk();
};

INSTANTIATE_TEST_SUITE_P(, any_disk, testing::Values("memory", "system"),
                         [](const auto& each) { return each.param; });

TEST_P(any_disk, writes_at_offsets_and_never_truncates_on_opening) {
  synced_file(files, root / "a", "hello");
  const auto file = must(files.open(root / "a", disk::access::write));
  must(file->write(4, "O!"));
  must(file->write(7, "x"));
  EXPECT_EQ(content(files, root / "a"), std::string("hellO!\0x", 8));
  must(file->truncate(2));
  EXPECT_EQ(must(file->size()), 2);
  EXPECT_EQ(must(files.inspect(root / "a")).size, 2);
  EXPECT_TRUE(fails(must(files.open(root / "a", disk::access::read))->write(0, "x"), kind::invalid));
}

TEST(system_disk, growing_a_file_takes_its_space) {
  const scratch_folder root;
  must(must(system_disk().open(root / "a", disk::access::write))->truncate(1 << 20));
  struct stat status {};
  ASSERT_EQ(::stat((root / "a").c_str(), &status), 0);
  EXPECT_EQ(status.st_size, 1 << 20);
  EXPECT_GE(status.st_blocks * 512, 1 << 20);
}

TEST_P(any_disk, lists_renames_and_removes) {
  must(files.make_folders(root / "d/e"));
  synced_file(files, root / "b", "1");
  synced_file(files, root / "d/inner", "2");
  must(files.rename(root / "b", root / "z"));
  EXPECT_EQ(must(files.list(root.path())), (names{"d", "z"}));
  EXPECT_EQ(must(files.inspect(root / "d/e")).what, disk_entry::kind::folder);
  EXPECT_TRUE(fails(files.remove(root / "d"), kind::invalid, "not empty"));
  EXPECT_TRUE(fails(files.make_folders(root / "z/below"), kind::invalid, root / "z"));
  must(files.remove(root / "z"));
  EXPECT_TRUE(fails(files.open(root / "z", disk::access::read), kind::missing, root / "z: No such file"));
  EXPECT_TRUE(fails(files.open(root / "none/a", disk::access::write), kind::missing));
}

TEST_P(any_disk, a_lock_excludes_its_own_process_too) {
  auto held = must(files.lock(root / "lock"));
  EXPECT_TRUE(fails(files.lock(root / "lock"), kind::conflict));
  held.reset();
  EXPECT_TRUE(files.lock(root / "lock"));
}

TEST(system_disk, resolves_links_before_dots_and_stops_at_loops) {
  const scratch_folder root;
  auto& files = system_disk();
  const auto real = must(files.resolve(root.path()));
  ASSERT_EQ(::symlink("a/b", (root / "dangling").c_str()), 0);
  ASSERT_EQ(::symlink((root / "loop").c_str(), (root / "loop").c_str()), 0);
  EXPECT_EQ(must(files.resolve(root / "./dangling//../c")), real + "/a/c");
  EXPECT_EQ(must(files.resolve(root / "none/../dangling")), real + "/a/b");
  EXPECT_EQ(must(files.resolve("/../..")), "/");
  EXPECT_TRUE(fails(files.resolve(root / "loop"), kind::invalid, "symbolic links"));
}

TEST(memory_disk, a_power_cut_keeps_only_synced_bytes_and_names) {
  memory_disk files;
  const auto file = synced_file(files, "/kept", "synced");
  const auto lock = must(files.lock("/kept"));
  synced_file(files, "/removed", "back");
  must(file->write(3, "OVERWRITTEN"));
  must(files.remove("/removed"));
  must(must(files.open("/unnamed", disk::access::write))->sync());
  EXPECT_EQ(content(*files.after_power_cut(), "/kept"), "synced");
  EXPECT_EQ(content(files, "/kept"), "synOVERWRITTEN");

  files.power_cut();
  EXPECT_EQ(must(files.list("/")), (names{"kept", "removed"}));
  EXPECT_TRUE(fails(file->write(0, "dead"), kind::unavailable));
  EXPECT_EQ(content(files, "/kept"), "synced");
  EXPECT_TRUE(files.lock("/kept"));
}

TEST(memory_disk, the_seed_decides_where_a_tail_is_torn) {
  memory_disk files;
  must(synced_file(files, "/a", "ab")->write(2, "cd"));
  std::set<std::string> seen;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    const auto torn = content(*files.after_power_cut(seed, memory_disk::unsynced::torn), "/a");
    EXPECT_EQ(content(*files.after_power_cut(seed, memory_disk::unsynced::torn), "/a"), torn);
    seen.insert(torn);
  }
  EXPECT_EQ(seen, (std::set<std::string>{"ab", "abc", "abcd"}));
}

TEST(memory_disk, fills_fails_and_heals) {
  memory_disk files;
  const auto file = synced_file(files, "/a", "ab");
  files.fill(1);
  EXPECT_TRUE(fails(file->write(2, "cd"), kind::unavailable, "/a: No space left"));
  EXPECT_EQ(files.used_bytes(), 3);
  files.fail(1);
  EXPECT_TRUE(file->sync());
  EXPECT_TRUE(fails(file->sync(), kind::unavailable, "Input/output error"));
  files.heal();
  must(file->write(3, "d"));
  must(files.flip_bit("/a", 8 + 5));
  EXPECT_EQ(content(files, "/a"), "aBcd");
}

}  // namespace
}  // namespace meander
