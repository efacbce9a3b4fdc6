#pragma once

// All that is needed to write components and plug-ins, and to run a job in your own program.

#include <meander/context.hpp>
#include <meander/error.hpp>
#include <meander/fields.hpp>
#include <meander/job.hpp>
#include <meander/option_types.hpp>
#include <meander/output.hpp>
#include <meander/plugin.hpp>
#include <meander/policy.hpp>
#include <meander/registry.hpp>
#include <meander/source.hpp>
#include <meander/state.hpp>
