#include "actors/connectors/connector_types.hpp"
#include "actors/engine/operators/operator_types.hpp"

#include <meander/catalog.hpp>

namespace meander {

void add_builtins(catalog& types) {
  types.add(file_source_type());
  types.add(generate_type());
  types.add(filter_type());
  types.add(map_type());
  types.add(aggregate_type());
  types.add(publish_type());
  types.add(subscribe_type());
  types.add(lookup_type());
  types.add(join_type());
  types.add(file_sink_type());
  types.add(discard_type());
  types.add(http_source_type());
  types.add(http_sink_type());
  types.add(mqtt_source_type());
  types.add(mqtt_sink_type());
  detail::add_builtin_policies(types);
}

}  // namespace meander
