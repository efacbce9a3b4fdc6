#include "actors/control/node/request_client.hpp"

#include <meander/cluster_facts.hpp>

#include "storage/base/codec.hpp"

namespace meander {

result<std::shared_ptr<const cluster_facts>> decode_facts(const result<msg::reply>& reply) {
  auto facts = reply ? decode<cluster_facts>(reply->view) : reply.error();
  if (!facts) return facts.error();
  return std::make_shared<const cluster_facts>(std::move(*facts));
}

}  // namespace meander
