#pragma once

// The test kit: drives one component by hand, or runs a whole job on a simulated cluster under faults. It
// works with any test framework, and touches no real disk, network or clock.

#include <meander/meander.hpp>
#include <meander/testing/test_cluster.hpp>
#include <meander/testing/test_component.hpp>
#include <meander/testing/test_policy.hpp>
