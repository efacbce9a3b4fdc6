#include "grib_message.hpp"

#include <eccodes.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <memory>
#include <mutex>

#include <meander/error.hpp>

#include "gaussian_grid.hpp"

namespace meander::atmosphere {
namespace {

/// Beyond any model's, and low enough that a damaged header cannot claim the node's memory.
constexpr long highest_grib_truncation = 7999;

/// The use of ecCodes by one thread, since not every build of it is safe for several.
class eccodes_turn {
 public:
  eccodes_turn() : turn_(mutex) {
    complaint.clear();
    // By default it writes to standard error, and aborts the process for some damaged messages.
    codes_context_set_logging_proc(codes_context_get_default(),
                                   [](const codes_context*, int level, const char* text) {
                                     if (level != CODES_LOG_DEBUG && complaint.empty()) complaint = text;
                                   });
    codes_set_codes_assertion_failed_proc([](const char* text) { fail(text); });
  }

  [[noreturn]] static void fail(const std::string& otherwise) {
    std::string cause = complaint.empty() ? otherwise : complaint;
    std::ranges::replace_if(
        cause, [](char letter) { return letter < ' ' || letter > '~'; }, ' ');
    throw record_error("ecCodes cannot decode it: " + cause);
  }

 private:
  static inline std::mutex mutex;
  /// The first thing that it logged in this turn.
  static inline std::string complaint;
  std::lock_guard<std::mutex> turn_;
};

class grib_keys {
 public:
  explicit grib_keys(std::string_view message)
      : handle_(codes_handle_new_from_message(nullptr, message.data(), message.size()), codes_handle_delete) {
    if (!handle_) eccodes_turn::fail("it is damaged");
  }

  long integer(const char* key) const {
    long number = 0;
    check(codes_get_long(handle_.get(), key, &number), key);
    return number;
  }

  std::string text(const char* key) const {
    std::array<char, 256> letters{};
    std::size_t size = letters.size();
    check(codes_get_string(handle_.get(), key, letters.data(), &size), key);
    return letters.data();
  }

  std::vector<double> values(std::size_t expected) const {
    std::size_t size = 0;
    check(codes_get_size(handle_.get(), "values", &size), "values");
    if (size != expected) {
      throw record_error("it is damaged: its truncation needs " + std::to_string(expected) +
                         " numbers, but it has " + std::to_string(size));
    }
    std::vector<double> numbers(size);
    check(codes_get_double_array(handle_.get(), "values", numbers.data(), &size), "values");
    return numbers;
  }

 private:
  static void check(int status, const char* key) {
    if (status != CODES_SUCCESS)
      eccodes_turn::fail(std::string(key) + ": " + codes_get_error_message(status));
  }

  eccodes_turn turn_;
  std::unique_ptr<codes_handle, int (*)(codes_handle*)> handle_;
};

long triangular_truncation(const grib_keys& keys) {
  if (const std::string grid = keys.text("gridType"); grid != "sh") {
    throw record_error("it is not spectral: its gridType is '" + grid +
                       "', and spherical harmonics have 'sh'");
  }
  const long truncation = keys.integer("J");
  if (keys.integer("K") != truncation || keys.integer("M") != truncation)
    throw record_error("its truncation is not triangular: J, K and M differ");
  if (truncation < 0 || truncation > highest_grib_truncation) {
    throw record_error("its truncation, T" + std::to_string(truncation) + ", is above the limit of T" +
                       std::to_string(highest_grib_truncation));
  }
  return truncation;
}

/// ecCodes trusts the header, and would read past the end of a message that has less data than that claims.
void require_room_for_values(const grib_keys& keys, long truncation) {
  const std::string packing = keys.text("packingType");
  const long bits = keys.integer("bitsPerValue");
  // The largest waves are stored apart, as floating-point numbers.
  long unpacked = 1;
  long unpacked_bytes = 0;
  if (packing == "spectral_complex") {
    const long subset = keys.integer("JS");
    if (subset > truncation) throw record_error("it is damaged: its unpacked part is larger than the whole");
    unpacked = static_cast<long>(coefficient_count(subset));
    unpacked_bytes = 4 * unpacked;
  } else if (packing != "spectral_simple") {
    throw record_error("its packingType is '" + packing + "', not spectral_simple or spectral_complex");
  }
  const long needed =
      unpacked_bytes + (static_cast<long>(coefficient_count(truncation)) - unpacked) * bits / 8;
  if (bits > 64 || needed > keys.integer("offsetAfterData") - keys.integer("offsetBeforeData"))
    throw record_error("it is damaged: it has fewer bytes than its coefficients need");
}

std::string validity_time(const grib_keys& keys) {
  const long date = keys.integer("validityDate");
  const long time = keys.integer("validityTime");
  std::array<char, 96> text{};
  std::snprintf(text.data(), text.size(), "%04ld-%02ld-%02ldT%02ld:%02ld:00Z", date / 10000, date / 100 % 100,
                date % 100, time / 100, time % 100);
  return text.data();
}

}  // namespace

std::optional<spectral_field> decode_grib(std::string_view message,
                                          const std::function<bool(std::string_view, double)>& is_wanted) {
  const grib_keys keys(message);
  spectral_field field{.species = keys.text("shortName"), .level = keys.integer("level")};
  if (!is_wanted(field.species, static_cast<double>(field.level))) return std::nullopt;

  field.truncation = triangular_truncation(keys);
  require_room_for_values(keys, field.truncation);
  field.time = validity_time(keys);
  field.coefficients = keys.values(coefficient_count(field.truncation));
  if (!std::ranges::all_of(field.coefficients, [](double each) { return std::isfinite(each); }))
    throw record_error("it is damaged: a coefficient is not finite");
  return field;
}

}  // namespace meander::atmosphere
