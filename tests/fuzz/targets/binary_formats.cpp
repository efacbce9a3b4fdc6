// What a node reads from its disk and from other nodes.

#include <array>

#include "actors/control/node/node_codec.hpp"
#include "actors/runtime/net/wire.hpp"
#include "actors/stream/exchange/exchange_messages.hpp"
#include "actors/stream/job/job_record.hpp"
#include "storage/base/codec.hpp"
#include "storage/kv/stored_form.hpp"
#include "tests/fuzz/targets/targets.hpp"
#include "tests/support/tables.hpp"

namespace meander::fuzz {
namespace {

batch sample_batch() {
  return {test::table_of("{\"n\": -1, \"x\": 0.5, \"s\": \"text\"}\n{\"a\": [true, {\"b\": null}]}"),
          std::make_shared<lineage>(lineage{{1, 2}, {10, 20}, {5, 10}, {0, 1}, "p"})};
}

/// Uses what was decoded as a task would.
void check_batch(std::string_view bytes) {
  const auto decoded = decode_batch(bytes, &table::table_type());
  if (!decoded || decoded->empty()) return;
  test::json_lines(decoded->rows);
  const std::array twice{*decoded, *decoded};
  invariant(merge(twice).size() == 2 * decoded->size(), "merging keeps every record");
  const auto again = decode_batch(encode_batch(*decoded), &table::table_type());
  invariant(again && encode_batch(*again) == encode_batch(*decoded), "a batch reads back");
}

template <class Record>
void check_record(std::string_view bytes) {
  const auto decoded = decode<Record>(bytes);
  if (!decoded) return;
  const auto again = decode<Record>(encode(*decoded));
  invariant(again && encode(*again) == encode(*decoded), "a record reads back");
}

void check_log_entry(std::string_view bytes) {
  check_record<sealed_step>(bytes);
  if (const auto entry = decode<sealed_step>(bytes))
    (void)decode_ports(entry->contents, &table::table_type());
}

void check_sealed_value(std::string_view bytes) {
  if (const auto value = unseal("key", bytes))
    invariant(std::string(*value) + seal("key", *value) == bytes, "only its own seal fits a value");
}

/// The first byte chooses the format.
void run_stored(std::string_view input) {
  constexpr std::array checks{check_batch, check_log_entry, check_record<manifest>, check_record<job_record>,
                              check_sealed_value};
  if (!input.empty()) checks[static_cast<unsigned char>(input[0]) % checks.size()](input.substr(1));
}

void check_frame(std::string_view frame) {
  const auto letter = decode_envelope(frame);
  if (!letter) return;
  const auto again = decode_envelope(encode_envelope(*letter));
  invariant(again && encode_envelope(*again) == encode_envelope(*letter), "a message reads back");
  if (const auto* delivery = letter->content.get_if<msg::delivery>()) check_batch(delivery->bytes);
}

/// The frames and notices that arrive if the bytes come in pieces of this size.
std::vector<std::string> arrivals(std::string_view bytes, std::size_t piece_size) {
  wire::reader reader;
  reader.allow_frames();
  std::vector<std::string> all;
  for (std::size_t at = 0; at < bytes.size(); at += piece_size) {
    for (std::string_view piece = bytes.substr(at, piece_size); !piece.empty();) {
      const auto arrived = reader.next(piece);
      if (!arrived) return all;
      if (const auto* frame = std::get_if<std::string>(&*arrived)) all.push_back(*frame);
      if (const auto* notice = std::get_if<wire::notice>(&*arrived)) all.push_back(encode(*notice));
    }
  }
  return all;
}

/// As a connection's bytes, and as one frame, whose length a mutation need not get right.
void run_wire(std::string_view bytes) {
  (void)wire::check_preamble(bytes.substr(0, wire::preamble_bytes), false);
  invariant(arrivals(bytes, 7) == arrivals(bytes, bytes.size()), "it does not matter where bytes are cut");
  check_frame(bytes);
}

}  // namespace

target stored_target() {
  job_record job;
  job.name = "job";
  job.components.emplace_back();
  job.written["/out.csv"] = "seal";
  job.description.root.set("components", options::list({options::scalar("text")}));
  job.components[0].tasks.emplace_back();
  return {"stored",
          run_stored,
          {'\0' + encode_batch(sample_batch()),
           '\1' + encode(sealed_step{.contents = encode_ports({sample_batch()})}),
           '\2' + encode(manifest{.chains = {{3, {segment_id{.component = "sum"}}}}}), '\3' + encode(job),
           "\4value" + seal("key", "value")}};
}

target wire_target() {
  std::vector<std::string> seeds{
      wire::preamble(false),
      encode_envelope({.content = msg::delivery{.bytes = encode_batch(sample_batch())}})};
  // Every kind of message, with as many zeros as make its fields.
  const std::string addresses = encode(address{}) + encode(address{});
  for (std::size_t kind = 0; kind < remote_type_count(); ++kind) {
    std::string frame = addresses + static_cast<char>(kind);
    while (frame.size() < 400 && !decode_envelope(frame)) frame += '\0';
    if (decode_envelope(frame)) seeds.push_back(frame);
  }
  wire::writer writer;
  writer.add(wire::hello{});
  writer.add(wire::offer{2, {1}});
  writer.add(lane::bulk, seeds[1]);
  std::vector<char> stream;
  writer.take(stream);
  seeds.emplace_back(stream.begin(), stream.end());
  return {"wire", run_wire, std::move(seeds)};
}

}  // namespace meander::fuzz
