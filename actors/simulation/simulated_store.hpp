#pragma once

#include <memory>

#include "actors/simulation/simulated_etcd.hpp"
#include "actors/simulation/simulated_process.hpp"
#include "storage/metadata/store.hpp"

namespace meander {

/// A process's way to etcd, which closes when the process ends.
std::unique_ptr<store> connect_to(simulated_etcd& etcd, const simulated_process& from, timeline& time);

}  // namespace meander
