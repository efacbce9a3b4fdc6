#include <meander/context.hpp>

#include <meander/detail/cells.hpp>
#include <meander/detail/keys.hpp>
#include <meander/error.hpp>

namespace meander {

random_bits::result_type random_bits::operator()() {
  return detail::mix(counter_ += 0x9e3779b97f4a7c15);
}

void context::report_late() {
  if (is_row() && (out_.late.empty() || out_.late.back() != cause_)) out_.late.push_back(cause_);
}

std::uint64_t context::record_id() const {
  if (is_row()) return in_.origins.empty() ? 0 : in_.origins[cause_];
  return stable_hash(fired().key, 2 * static_cast<std::uint64_t>(fired().time) + (fired().on_clock ? 1 : 0));
}

random_bits& context::random() {
  if (random_cause_ != cause_) {
    // Records made from one source record share its id, so their content has to tell them apart.
    const std::uint64_t content = is_row() ? hash_row_(cause_) : 0;
    random_ = random_bits(stable_hash(task_.component, detail::mix(record_id()) ^ content));
    random_cause_ = cause_;
  }
  return random_;
}

void context::ask(change wanted, std::string_view reason) {
  ask(std::vector{std::move(wanted)}, reason);
}

void context::ask(std::vector<change> wanted, std::string_view reason) {
  if (wanted.empty()) throw record_error("an adaptation was asked for, but with no change");
  out_.events.push_back({std::move(wanted), detail::as_utf8(reason)});
  askers_.push_back(cause_);
}

void context::reject_for_exception() {
  out_.rejected.push_back({cause_, detail::rejection_reason()});
  if (!out_.late.empty() && out_.late.back() == cause_) out_.late.pop_back();
  for (; !askers_.empty() && askers_.back() == cause_; askers_.pop_back()) out_.events.pop_back();
}

std::string detail::rejection_reason() {
  try {
    throw;
  } catch (const unavailable&) {
    throw;
  } catch (const fatal_error&) {
    throw;
  } catch (const std::exception& error) {
    return as_utf8(error.what());
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

}  // namespace meander
