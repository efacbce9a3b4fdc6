#pragma once

#include <random>
#include <string>

namespace meander::test {

/// A JSON number without an exponent. Runs of 0 and 9 are common, since carries and ties need them.
inline std::string random_decimal(std::mt19937_64& random, std::size_t most_digits) {
  const auto digits = [&] {
    std::string text(random() % (most_digits + 1), '0');
    const char usual = "09"[random() % 2];
    const auto rarity = 1 + random() % 4;
    for (char& digit : text) digit = random() % rarity == 0 ? static_cast<char>('0' + random() % 10) : usual;
    return text;
  };
  std::string whole = digits();
  whole.erase(0, whole.find_first_not_of('0'));
  const std::string fraction = digits();
  const std::string size = (whole.empty() ? "0" : whole) + (fraction.empty() ? "" : "." + fraction);
  return random() % 2 == 0 && size.find_first_not_of("0.") != std::string::npos ? "-" + size : size;
}

}  // namespace meander::test
