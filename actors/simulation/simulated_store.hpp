#pragma once

#include <memory>

#include "actors/simulation/simulated_etcd.hpp"
#include "actors/simulation/simulated_process.hpp"
#include "storage/store.hpp"

namespace meander {

/// A process's way to a store, which closes when the process ends. `etcd` is null for an embedded store.
std::unique_ptr<store> connect_to(store& target, const simulated_etcd* etcd, const simulated_process& from,
                                  timeline& time);

}  // namespace meander
