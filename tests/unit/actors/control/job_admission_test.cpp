#include "actors/control/controller/job_admission.hpp"

#include <gtest/gtest.h>

namespace meander {
namespace {

TEST(a_job_that_version_0_1_0_began, resumes_with_exact_numbers_only_if_no_step_may_be_replayed) {
  for (const job_phase phase : {job_phase::failed, job_phase::stopped}) {
    job_record earlier;
    earlier.replicas = 1;
    earlier.stable = 5;
    earlier.phase = phase;
    job_record outline;
    outline.exact_numbers = true;
    const auto admitted = admit(outline, {.mode = submit_mode::resume}, &earlier, true, 1);
    ASSERT_TRUE(admitted) << admitted.error().message;
    EXPECT_EQ(admitted->job.exact_numbers, phase == job_phase::stopped);
  }
}

}  // namespace
}  // namespace meander
