#include <unistd.h>

#include <algorithm>

#include <meander/expression.hpp>

#include "actors/broker/client/cursor_text.hpp"
#include "actors/engine/expr/utf8.hpp"
#include "apps/cli/commands/commands.hpp"
#include "apps/forms/terminal.hpp"
#include "apps/setup/bus_flags.hpp"
#include "apps/setup/this_process.hpp"

namespace meander {
namespace {

using namespace std::chrono_literals;

/// The text around a column, and below it a caret.
std::string point_at(std::string text, std::size_t column) {
  constexpr std::size_t context = 50;
  std::ranges::replace_if(
      text, [](char letter) { return letter >= 0 && letter < ' '; }, ' ');
  const std::size_t skipped = column > context ? column - context : 0;
  const std::string_view shown = utf8::prefix(utf8::skip(text, skipped), 2 * context);
  return "  " + std::string(shown) + "\n  " + std::string(column - 1 - skipped, ' ') + "^";
}

std::string read_selector(const arguments& given) {
  if (!given.has("selector")) throw usage_error("subscribe needs SELECTOR, or TRUE for every event");
  std::string text = given.text("selector");
  try {
    check_selector(text);
  } catch (const expression_error& mistake) {
    throw usage_error(std::string("the selector, ") + mistake.what() + "\n" +
                      point_at(text, mistake.column()));
  }
  return text;
}

/// False if the reader of standard output, such as head(1), has seen enough.
bool print_events(const delivery& news) {
  // JSON escapes only some of what a terminal acts on.
  const bool to_terminal = ::isatty(STDOUT_FILENO) == 1;
  for (const missed_events& gap : news.missed) say(gap.text());
  std::string shown;
  for (const std::string_view event : news.events)
    shown.append(to_terminal ? printable(event) : event).push_back('\n');
  return print(shown);
}

void follow_events(event_subscriber& source, std::size_t left, bool is_durable,
                   const std::stop_token& interrupt) {
  std::string acknowledged = source.cursor();
  const auto acknowledge = [&] {
    if (is_durable && std::exchange(acknowledged, source.cursor()) != source.cursor()) source.acknowledge();
  };
  for (auto due = std::chrono::steady_clock::now(); left > 0 && !interrupt.stop_requested();) {
    const delivery& news = source.take(100ms, left);
    if (!print_events(news)) return;
    left -= news.events.size();
    if (std::chrono::steady_clock::now() < due) continue;
    acknowledge();
    due = std::chrono::steady_clock::now() + 200ms;
  }
  acknowledge();
}

int forget_subscription(const arguments& given) {
  if (given.has("selector") || given.has("durable"))
    throw usage_error("--forget NAME takes no selector and no --durable");
  const std::string name = event_name(given["forget"]);
  if (!open_bus(given)->forget(name)) throw command_failed("there is no durable subscription '" + name + "'");
  return exit_done;
}

int subscribe_to_events(const arguments& given) {
  const std::string wanted = read_selector(given);
  const auto count = given.has("count") ? given["count"].integer_between(0, INT64_MAX) : INT64_MAX;
  if (const auto from = read_cursor(given.text("from", "0")); !from) given["from"].fail(from.error().message);
  const std::string durable = event_name(given["durable"]);
  const std::stop_token interrupt = stop_on_signals();

  // A signal ends the wait for the subscription, but not that for the last acknowledgement.
  std::stop_source give_up;
  std::unique_ptr<event_subscriber> source;
  {
    const std::stop_callback relay(interrupt, [&] { give_up.request_stop(); });
    source = open_bus(given)->subscribe(
        wanted, {.durable = durable, .from = given.text("from"), .stop = give_up.get_token()});
  }
  if (!durable.empty() && given.has("from")) source->acknowledge();
  say("subscribed");
  follow_events(*source, static_cast<std::size_t>(count), !durable.empty(), interrupt);
  return exit_done;
}

int subscribe_or_forget(const arguments& given) {
  return given.has("forget") ? forget_subscription(given) : subscribe_to_events(given);
}

}  // namespace

command subscribe_command() {
  const parameters own{
      {"durable", "NAME", "Go on from where the last subscriber of this NAME ended, at any node"},
      {"count", "N", "End after N events"},
      {"from", "CURSOR", "Start there, not now; 0 is the first event ever published"},
      {"forget", "NAME", "Delete this durable subscription, and do nothing else"}};
  return {.name = "subscribe",
          .summary = "Print the published events that match a selector, as JSON Lines",
          .example = "meander subscribe \"properties.mag >= 4.5 AND properties.net = 'us'\"",
          .operands = {{.name = "selector",
                        .value = "SELECTOR",
                        .help = "A condition, as in a filter; TRUE for every event",
                        .optional = true}},
          .flags = own + bus_flags(),
          .run = subscribe_or_forget};
}

}  // namespace meander
