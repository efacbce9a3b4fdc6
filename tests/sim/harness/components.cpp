#include "tests/sim/harness/components.hpp"

#include <algorithm>

#include <meander/meander.hpp>
#include <meander/parallel.hpp>
#include <meander/spend.hpp>

namespace meander::test {

struct item {
  std::int64_t k = 0;
  std::int64_t v = 0;
};
MEANDER_FIELDS(item, k, v)

struct sent {
  std::int64_t k = 0;
  std::int64_t v = 0;
  std::string from;
  std::int64_t sequence = 0;
  std::int64_t chain = 0;
};
MEANDER_FIELDS(sent, k, v, from, sequence, chain)

namespace {

using chain_state = state<std::int64_t, std::int64_t>;

void fan_out(const item& in, output<item>& out) {
  for (std::int64_t copy = 0; copy < in.v % 4; ++copy) out.emit({(in.k + copy * in.v) % 23, in.v + copy});
}

void chain(const item& in, chain_state& sum, output<item>& out) {
  *sum = extend_chain(*sum, in.v);
  out.emit({*sum % 17, *sum});
  if (*sum % 11 == 0) sum.clear();
}

void shrink(const item& in, chain_state& sum, output<item>& out) {
  *sum = extend_chain(*sum, in.v);
  out.emit({*sum % 17, in.v % 64 / 2});
  if (*sum % 5 == 0) out.emit({in.k, in.v % 64 / 4});
}

struct timers {
  void process(const item& in, chain_state& sum, output<item>&, context& at) {
    *sum = extend_chain(*sum, in.v);
    sum.set_timer(at.time() - at.time() % 50 + 50);
  }
  void on_timer(timer, chain_state& sum, output<item>& out) {
    out.emit({sum.key(), *sum});
    if (*sum % 2 == 0) out.emit({*sum % 13, sum.key()});
  }
};

struct ticker {
  void process(const item&, chain_state& sum, output<item>&, context& at) {
    sum.set_clock_timer(at.clock() + 1000);
  }
  void on_timer(timer fired, chain_state& sum, output<item>& out) {
    out.emit({sum.key(), fired.ending ? 1 : 0});
  }
};

struct number {
  void process(const item& in, output<item>& out) { out.emit({in.k, extend_chain(++count, in.v)}); }
  void finish(output<item>& out) const { out.emit({0, count}); }
  void save(output_archive& out) const { out << count; }
  void restore(input_archive& in) { in >> count; }

  std::int64_t count = 0;
};

void picky(const item& in, output<item>& out) {
  if (in.v % 7 == 0) throw std::runtime_error("a multiple of seven");
  out.emit(in);
}

/// Some records take a while, so that switches and faults find them in work.
void dawdle(std::int64_t value) {
  if (value % 13 == 1) spend(std::chrono::milliseconds(1 + value % 5));
}

constexpr std::int64_t stirs = 6;

/// Stirs the value six times, and saves how far it has come.
item stir_whole(const item& in, context& at) {
  if (in.v % 29 == 0) throw std::runtime_error("a multiple of 29");
  const partial_results saved(at);
  item done = saved.find<item>("stirred").value_or(item{0, in.v});
  for (; done.k < stirs; saved.save("stirred", done)) {
    dawdle(in.v);
    done = {done.k + 1, extend_chain(done.v, in.k)};
  }
  return {in.k, done.v};
}

/// The same, with the value passed round a ring of parts, each of which stirs it in turn.
struct stir_in_ring {
  struct part {
    item record;
    item done;

    void serialize(auto& archive, unsigned /*version*/) { archive& record& done; }
  };

  static scattering<part> scatter(const item& in, const cutting& cut) {
    const item done = cut.partials.find<item>("stirred").value_or(item{0, in.v});
    return {std::vector(cut.degree, part{in, done}), static_cast<std::uint32_t>(stirs - done.k + 1)};
  }
  static std::vector<std::uint16_t> stencil(part_place place, std::uint32_t /*round*/) {
    return {static_cast<std::uint16_t>((place.index + place.count - 1) % place.count)};
  }
  static item round(part& own, const exchange<item>& now) {
    if (now.place.index == now.place.count - 1 && own.record.v % 29 == 0)
      throw std::runtime_error("a multiple of 29");
    if (now.round > 0) own.done = now.heard.begin()->second;
    if (now.round % now.place.count != now.place.index || own.done.k == stirs) return own.done;
    dawdle(own.record.v);
    own.done = {own.done.k + 1, extend_chain(own.done.v, own.record.k)};
    now.partials.save("stirred", own.done);
    return own.done;
  }
  static item result(const part& own) { return own.done; }
  static item gather(const item& in, const std::vector<item>& results) {
    return {in.k, std::ranges::max(results, {}, &item::k).v};
  }
};

sent pass_slowly(const sent& in) {
  for (std::int64_t each = 0; each < stirs; ++each) dawdle(in.v);
  return in;
}

void tally(const sent& in, chain_state& sum, output<sent>& out) {
  *sum = extend_chain(*sum, in.v);
  out.emit({in.k, in.v, in.from, in.sequence, *sum});
}

struct live {
  void read(source_batch<sent>& out) {
    sender& peer = outside->senders.at(name);
    dice& random = outside->time->random();
    for (auto left = random.below(4); left > 0 && next < peer.count && !out.full(); --left) {
      const std::int64_t payload = random.between(0, 999);
      unacknowledged[next] = payload;
      out.emit({payload % 9, payload, name, next++});
    }
    if (next == peer.count) out.finish();
  }
  std::int64_t position() const { return next; }
  void restore(std::int64_t position) { next = position; }

  void durable(std::int64_t position) {
    sender& peer = outside->senders.at(name);
    auto& payloads = peer.acknowledged_payloads;
    // Records that an earlier owner sent are in the log, but only that owner knew their payloads.
    if (std::ssize(payloads) < position) payloads.resize(position, -1);
    for (auto each = unacknowledged.begin(); each != unacknowledged.end() && each->first < position;) {
      std::int64_t& payload = payloads[each->first];
      if (payload != -1 && payload != each->second) {
        peer.complaints.push_back("record " + std::to_string(each->first) +
                                  " was acknowledged with two payloads");
      }
      payload = each->second;
      each = unacknowledged.erase(each);
    }
  }

  outside_world* outside;
  std::string name;
  std::int64_t next = 0;
  std::map<std::int64_t, std::int64_t> unacknowledged;
};

}  // namespace

component_type never_blocking(component_type type) {
  type.configure = [configure = type.configure](const component_setup& setup) {
    blueprint design = configure(setup);
    design.may_block = false;
    return design;
  };
  return type;
}

std::shared_ptr<const installed_types> simulation_types(outside_world& outside) {
  auto installed = std::make_shared<installed_types>();
  add_builtins(installed->types);
  // Its times are not scanned, so some of its records are late.
  component_type unscanned = *installed->types.find("generate");
  unscanned.name = "generate_unscanned";
  unscanned.configure = [configure = unscanned.configure](const component_setup& setup) {
    blueprint design = configure(setup);
    design.finite = false;
    return design;
  };
  installed->types.add(std::move(unscanned));
  catalog typed;
  registry types(typed);
  types.function("fan_out", fan_out);
  types.keyed("chain", &item::k, chain);
  types.keyed("shrink", &item::k, shrink);
  types.keyed("timers", &item::k, timers{});
  types.keyed("ticker", &item::k, ticker{});
  types.sequential("number", number{});
  types.function("picky", picky);
  types.add(parallel_module("stir", {farm("first", stir_whole), data_parallel("second", stir_in_ring{})}));
  types.add(parallel_module("shuffle", {farm("first", pass_slowly), farm("second", pass_slowly)}));
  types.keyed("tally", &sent::k, tally);
  types.function("wobbly", [&outside](const item& in) {
    return item{in.k, outside.time->random().between(0, 999)};
  });
  types.function("rekey", [&outside](const sent& in) {
    return sent{outside.time->random().between(0, 8), in.v, in.from, in.sequence};
  });
  for (const char* name : {"a", "b"}) types.source(std::string("live_") + name, live{&outside, name});
  for (const std::string& name : typed.names()) {
    // All but a few run on the pool, so that stages of every kind of task meet those that may block.
    const bool blocks = name == "chain" || name == "picky" || name == "live_b";
    installed->types.add(blocks ? *typed.find(name) : never_blocking(*typed.find(name)));
  }
  return installed;
}

}  // namespace meander::test
