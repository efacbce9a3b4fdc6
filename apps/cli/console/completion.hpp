#pragma once

// Shell completion. The shells' scripts only pass the line on, so what is offered comes from the commands'
// definitions and is the same in every shell.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "actors/stream/job/status.hpp"
#include "apps/setup/command.hpp"

namespace meander {

struct completion {
  std::string word;
  std::string meaning;
};

/// Asks the cluster that the flags typed so far name. Nothing if it does not answer.
using cluster_lookup = std::function<std::optional<cluster_status>(const arguments& flags)>;

/// Splits at spaces outside quotes. The last word is the one being typed, and may be empty.
std::vector<std::string> typed_words(std::string_view line);

/// What may take the place of the line's last word. Empty where that is a path, which the shell completes.
std::vector<completion> complete(const std::vector<command>& commands, std::string_view line,
                                 const cluster_lookup& cluster);

/// "bash", "zsh" and "fish".
std::vector<std::string> completion_shells();
std::string_view completion_script(std::size_t shell);

}  // namespace meander
