// `meander run` on a job that has finished.

#include "tests/system/program.hpp"

namespace meander {
namespace {

class a_finished_job : public testing::Test {
 protected:
  a_finished_job() {
    here.write("in-1.csv", "site,cfs\na,1\n");
    here.write("sites.csv", "site,name\na,x\n");
    here.write("job.yaml", R"(
job: j
components:
  in:    {type: file_source, path: in-*.csv}
  named: {type: lookup, input: in, table: sites.csv, key: site}
  out:   {type: file_sink, input: named, path: out.csv}
)");
  }

  ending run(const words& flags = {}) const { return here.meander(words{"run", "job.yaml"} + flags); }

  const workspace here;
  const std::string first_output = "site,cfs,name\na,1,x\n";
};

TEST_F(a_finished_job, is_refused_once_its_input_has_changed) {
  ASSERT_TRUE(ended(run(), 0));
  here.must({"touch", "--date=tomorrow", "in-1.csv"});
  EXPECT_TRUE(ended(run(), 0, {"already finished"}));

  here.write("sites.csv", "site,name\na,y\n");
  EXPECT_TRUE(ended(run(), 1, {"sites.csv has changed", "--fresh"}));
  here.write("in-2.csv", "site,cfs\na,2\n");
  EXPECT_TRUE(ended(run({"--resume"}), 1, {"in-2.csv is new"}));
  EXPECT_EQ(here.read("out.csv"), first_output);

  EXPECT_TRUE(ended(run({"--fresh"}), 0));
  EXPECT_EQ(here.read("out.csv"), "site,cfs,name\na,1,y\na,2,y\n");
  EXPECT_TRUE(ended(run(), 0, {"already finished"}));
  here.remove("in-1.csv");
  EXPECT_TRUE(ended(run(), 1, {"in-1.csv is gone"}));
}

TEST_F(a_finished_job, goes_by_the_times_of_its_files_in_a_folder_of_version_0_1_0) {
  ASSERT_TRUE(ended(run(), 0));
  here.must({"rm", ".meander/j/last-run"});
  EXPECT_TRUE(ended(run(), 0, {"already finished"}));
  here.must({"touch", "--date=tomorrow", "in-1.csv"});
  EXPECT_TRUE(ended(run(), 1, {"in-1.csv is newer than its output"}));
}

TEST_F(a_finished_job, runs_again_only_if_all_its_output_is_gone) {
  const words two_files{"--set=in.on_error={dead_letter: bad.jsonl}"};
  ASSERT_TRUE(ended(run(two_files), 0));
  EXPECT_TRUE(ended(run(two_files), 0, {"already finished"}));
  here.write("out.csv", "mine\n");
  EXPECT_TRUE(ended(run(two_files), 1, {"out.csv is shorter"}));
  EXPECT_EQ(here.read("out.csv"), "mine\n");

  here.remove("out.csv");
  EXPECT_TRUE(ended(run(two_files), 1, {"out.csv is gone"}));
  here.remove("bad.jsonl");
  EXPECT_TRUE(ended(run(two_files), 0, {"started"}));
  EXPECT_EQ(here.read("out.csv"), first_output);
}

TEST_F(a_finished_job, is_refused_once_any_of_its_parts_is_gone) {
  here.write("in-1.csv", "site,cfs\na,1\na,2\na,3\n");
  const words rolls{"--set=out.roll={size: 20B}"};
  ASSERT_TRUE(ended(run(rolls), 0));
  EXPECT_TRUE(ended(run(rolls), 0, {"already finished"}));
  here.remove("out-000002.csv");
  EXPECT_TRUE(ended(run(rolls), 1, {"out-000002.csv is gone"}));
}

TEST_F(a_finished_job, that_only_prints_runs_again_also_when_edited) {
  const words prints{"--set=out.path=-", "--set=out.format=csv"};
  for (const words& flags : {prints, prints, prints + words{"--set=named.missing=drop"}})
    EXPECT_EQ(run(flags).output, first_output);
}

TEST_F(a_finished_job, that_wrote_a_file_is_refused_new_standard_input) {
  const auto pipe = [&] {
    return here.meander({"run", "job.yaml", "--set=in.path=-"}, {"sh", "-c", R"(cat in-1.csv | "$@")", "sh"});
  };
  ASSERT_TRUE(ended(pipe(), 0));
  EXPECT_TRUE(ended(pipe(), 1, {"standard input", "--fresh"}));
  EXPECT_EQ(here.read("out.csv"), first_output);
}

}  // namespace
}  // namespace meander
