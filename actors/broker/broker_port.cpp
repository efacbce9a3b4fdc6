#include "actors/broker/broker_port.hpp"

#include "actors/runtime/post_office.hpp"

namespace meander {

broker_port::broker_port(post_office& post) : post_(post.shared_from_this()) {}

}  // namespace meander
