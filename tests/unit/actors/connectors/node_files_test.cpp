#include <unistd.h>

#include <array>

#include "tests/support/scratch_folder.hpp"
#include "tests/unit/actors/connectors/file_fixture.hpp"

namespace meander::test {
namespace {

TEST(node_files, keeps_jobs_under_the_roots) {
  const scratch_folder folder;
  node_files allowed(system_disk(), {.roots = {folder / "in"}});
  allowed.open_to_write(folder / "in/deep/a.csv")->write(0, "a");
  EXPECT_EQ(folder.read("in/deep/a.csv"), "a");

  ASSERT_EQ(::symlink((folder / "outside.csv").c_str(), (folder / "in/link.csv").c_str()), 0);
  for (const char* name : {"outside.csv", "in/../outside.csv", "in/link.csv", "inside/a.csv"}) {
    EXPECT_TRUE(mentions(error_of([&] { allowed.open_to_write(folder / name); }), "--files")) << name;
  }
  node_files none(system_disk(), {});
  EXPECT_TRUE(mentions(error_of([&] { none.inspect(folder / "in"); }), "--files"));
  EXPECT_THROW(none.write_standard_output("x"), fatal_error);
}

TEST(node_files, reports_a_closed_pipe) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  ::close(ends[0]);
  const int original = ::dup(STDOUT_FILENO);
  ::dup2(ends[1], STDOUT_FILENO);
  const auto message =
      error_of([] { node_files(system_disk(), file_access::everything()).write_standard_output("x"); });
  ::dup2(original, STDOUT_FILENO);
  ::close(original);
  ::close(ends[1]);
  EXPECT_TRUE(mentions(message, "standard output was closed"));
}

}  // namespace
}  // namespace meander::test
