#include "apps/client/event_stream.hpp"

#include <gmock/gmock.h>

#include "actors/broker/client/cursor_text.hpp"

namespace meander {
namespace {

std::vector<subscriber_notice> notices_of_every_kind() {
  const auto batch = std::make_shared<const event_batch>("{\"n\":1}\n{\"n\":2}\n{\"n\":3}\n", 20);
  return {notice::subscribed{{{0xab, 5}}}, notice::missed{0xab, "a\"", 5, 20},
          notice::events{0xab, batch, {0, 2}, 30}, notice::events{0xc, nullptr, {}, 7}};
}

std::string stream_in(stream_format format, std::vector<subscriber_notice> notices) {
  stream_writer out(format, "s", UINT64_MAX);
  out.add(std::move(notices));
  const std::string text = out.next();
  return text + out.heartbeat();
}

TEST(event_stream, tells_of_missed_events_and_gives_each_event_the_cursor_after_it) {
  EXPECT_EQ(stream_in(stream_format::jsonl, notices_of_every_kind()),
            "[\"subscribed\",\"ab-5\",\"s\"]\n[\"missed\",\"a\\\"\",6,20]\n{\"n\":1}\n{\"n\":3}\n\n");
  EXPECT_EQ(stream_in(stream_format::sse, notices_of_every_kind()),
            "retry: 500\nevent: subscribed\nid: ab-5\ndata: {\"stream\":\"s\"}\n\n"
            "event: missed\nid: ab-20\ndata: {\"origin\":\"a\\\"\",\"first\":6,\"last\":20}\n\n"
            "id: ab-21\ndata: {\"n\":1}\n\nid: ab-23\ndata: {\"n\":3}\n\nid: c-7.ab-30\n\n");
}

TEST(event_stream, batches_read_back_wherever_the_bytes_are_cut) {
  const std::string sent = stream_in(stream_format::batches, notices_of_every_kind());
  for (std::size_t cut = 0; cut < sent.size(); ++cut) {
    stream_parser parser;
    std::vector<subscriber_notice> notices;
    ASSERT_TRUE(parser.parse(sent.substr(0, cut), notices) && parser.parse(sent.substr(cut), notices));
    ASSERT_EQ(stream_in(stream_format::batches, std::move(notices)), sent) << cut;
  }
}

TEST(event_stream, a_failure_keeps_its_kind_and_a_foreign_stream_is_refused) {
  std::vector<subscriber_notice> notices;
  const failure cause{failure::kind::conflict, "taken\nover"};
  EXPECT_EQ(
      stream_parser().parse(stream_writer(stream_format::batches, "s", 1).ending(cause), notices).error(),
      cause);
  for (const char* line : {"<html>\n", "[]\n", "[\"subscribed\",1,2]\n", "[\"events\",\"zz\",1]\n"}) {
    EXPECT_TRUE(stream_parser().parse(line, notices).failed_as(failure::kind::damaged)) << line;
  }
}

TEST(event_stream, a_cursor_reads_back_and_nothing_else_does) {
  for (const event_cursor& cursor : {event_cursor{}, event_cursor{{1, 2}, {UINT64_MAX, UINT64_MAX}}}) {
    EXPECT_EQ(*read_cursor(cursor_text(cursor)), cursor);
  }
  for (const char* text : {"", "1", "1-", "1-2.", "1-2 ", "1--2", "1-18446744073709551616"}) {
    EXPECT_FALSE(read_cursor(text)) << text;
  }
}

}  // namespace
}  // namespace meander
