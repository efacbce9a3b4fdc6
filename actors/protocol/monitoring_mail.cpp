#include "actors/protocol/monitoring_mail.hpp"

#include "storage/base/codec.hpp"

namespace meander {
namespace {

using remote_mail = std::variant<mail::summaries, mail::probe>;

}  // namespace

msg::monitoring pack(const address& from, const address& to, monitoring_mail letter) {
  if (from.node == to.node) return {.parcel = std::make_shared<monitoring_mail>(std::move(letter))};
  if (auto* probe = std::get_if<mail::probe>(&letter.content)) {
    const lane priority = probe->padding.empty() ? lane::control : lane::bulk;
    return {encode(remote_mail(std::move(*probe))), priority};
  }
  return {encode(remote_mail(std::get<mail::summaries>(std::move(letter.content))))};
}

monitoring_mail* unpack(message& content) {
  auto* packed = std::get_if<msg::monitoring>(&content);
  if (packed == nullptr) return nullptr;
  if (packed->parcel) return packed->parcel.get();
  auto decoded = decode<remote_mail>(packed->bytes);
  if (!decoded) return nullptr;
  packed->parcel = std::make_shared<monitoring_mail>();
  std::visit([&](auto& held) { packed->parcel->content = std::move(held); }, *decoded);
  return packed->parcel.get();
}

}  // namespace meander
