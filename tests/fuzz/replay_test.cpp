#include <gtest/gtest.h>

#include <fstream>
#include <sstream>

#include "storage/base/disk.hpp"
#include "tests/fuzz/targets/targets.hpp"

namespace meander::fuzz {
namespace {

TEST(fuzz_targets, pass_their_seeds_and_every_input_that_once_broke_them) {
  const std::string folder = MEANDER_FUZZ_FINDS "/";
  const auto listed = system_disk().list(folder);
  ASSERT_TRUE(listed || listed.failed_as(failure::kind::missing));
  const std::vector<std::string> finds = listed ? *listed : std::vector<std::string>();
  std::size_t replayed = 0;
  for (const target& each : all_targets()) {
    for (const std::string& seed : each.seeds) EXPECT_NO_THROW(each.run(seed)) << each.name;
    for (const std::string& name : finds) {
      if (!name.starts_with(each.name + "-")) continue;
      std::ostringstream bytes;
      bytes << std::ifstream(folder + name, std::ios::binary).rdbuf();
      EXPECT_NO_THROW(each.run(bytes.str())) << name;
      ++replayed;
    }
  }
  EXPECT_EQ(replayed, finds.size()) << "a find's name starts with its target's";
}

}  // namespace
}  // namespace meander::fuzz
