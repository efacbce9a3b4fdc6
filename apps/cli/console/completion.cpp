#include "apps/cli/console/completion.hpp"

#include <algorithm>
#include <array>

#include "apps/forms/reports.hpp"

namespace meander {
namespace {

constexpr std::string_view bash_script = R"(_meander() {
  local line=${COMP_LINE:0:COMP_POINT} word
  # Bash replaces only what follows the word's last '=' or ':'.
  local kept=${line##* }
  kept=${kept%"$2"}
  COMPREPLY=()
  while IFS=$'\t' read -r word _; do
    COMPREPLY+=("${word#"$kept"}")
  done < <("$1" completion --line "$line" 2>/dev/null)
}
complete -o default -F _meander meander
)";

constexpr std::string_view zsh_script = R"script(#compdef meander
_meander() {
  local -a offers
  offers=(${(f)"$($words[1] completion --line "${(j: :)words[1,CURRENT]}" 2>/dev/null)"})
  offers=(${${offers//:/\\:}/$'\t'/:})
  if (($#offers)); then _describe meander offers; else _files; fi
}
if [[ $funcstack[1] == _meander ]]; then _meander "$@"; else compdef _meander meander; fi
)script";

constexpr std::string_view fish_script = R"script(function __meander_offers
    meander completion --line "$(commandline --current-process --cut-at-cursor)" 2>/dev/null
end
complete --command meander --condition '__meander_offers | string length --quiet' \
    --no-files --arguments '(__meander_offers)'
)script";

/// What the words before the cursor have settled.
struct typed_so_far {
  arguments flags;
  std::size_t operands = 0;
  const parameter* awaits_value = nullptr;
};

const parameter* flag_named(const command& subject, const std::string& word) {
  const auto found = std::ranges::find(subject.flags, word.substr(2, word.find('=') - 2), &parameter::name);
  return found == subject.flags.end() ? nullptr : &*found;
}

typed_so_far read_typed(const command& subject, std::span<const std::string> words) {
  typed_so_far typed;
  for (const std::string& word : words) {
    if (const parameter* flag = std::exchange(typed.awaits_value, nullptr)) {
      typed.flags.set(flag->name, {options::scalar(word)});
    } else if (!word.starts_with("--")) {
      ++typed.operands;
    } else if (flag = flag_named(subject, word); flag != nullptr && !flag->value.empty()) {
      const std::size_t equals = word.find('=');
      if (equals == std::string::npos) {
        typed.awaits_value = flag;
      } else {
        typed.flags.set(flag->name, {options::scalar(word.substr(equals + 1))});
      }
    }
  }
  return typed;
}

std::vector<completion> names_in(const cluster_status& cluster, const std::string& kind) {
  std::vector<completion> offers;
  if (kind == "NODE") {
    for (const node_status& node : cluster.nodes) offers.push_back({node.name, state_of(node)});
    return offers;
  }
  for (const job_status& job : cluster.jobs) {
    if (kind == "JOB") {
      offers.push_back({job.name, to_string(job.state)});
    } else if (!has_ended(job.state)) {
      for (const component_status& part : job.components)
        offers.push_back({job.name + "/" + part.name, part.type});
    }
  }
  return offers;
}

std::vector<completion> values_of(const command& subject, const parameter& wanted, const arguments& flags,
                                  const cluster_lookup& cluster) {
  std::vector<completion> offers;
  for (const std::string& choice : wanted.choices) offers.push_back({choice, ""});
  const bool is_client = flag_named(subject, "--at") != nullptr;
  const std::string& kind = wanted.value;
  if (is_client && (kind == "NODE" || kind == "JOB" || kind.starts_with("JOB/COMPONENT"))) {
    if (const auto status = cluster(flags)) return names_in(*status, kind);
  }
  return offers;
}

std::vector<completion> offers_for(const command& subject, const typed_so_far& typed, const std::string& word,
                                   const cluster_lookup& cluster) {
  if (typed.awaits_value != nullptr) return values_of(subject, *typed.awaits_value, typed.flags, cluster);
  std::vector<completion> offers;
  if (const std::size_t equals = word.find('='); word.starts_with("--") && equals != std::string::npos) {
    if (const parameter* flag = flag_named(subject, word))
      offers = values_of(subject, *flag, typed.flags, cluster);
    for (completion& offer : offers) offer.word.insert(0, word, 0, equals + 1);
  } else if (word.starts_with('-')) {
    for (const parameter& flag : subject.flags) {
      if (!flag.help.empty()) offers.push_back({"--" + flag.name, flag.help});
    }
    offers.push_back({"--help", "Describe this command"});
  } else if (typed.operands < subject.operands.size()) {
    offers = values_of(subject, subject.operands[typed.operands], typed.flags, cluster);
  }
  return offers;
}

}  // namespace

std::vector<std::string> typed_words(std::string_view line) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (const char letter : line) {
    if (quote != 0 ? letter == quote : letter == '\'' || letter == '"') {
      quote = quote != 0 ? '\0' : letter;
    } else if (letter != ' ' || quote != 0) {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

std::vector<completion> complete(const std::vector<command>& commands, std::string_view line,
                                 const cluster_lookup& cluster) {
  const std::vector<std::string> words = typed_words(line);
  if (words.size() < 2) return {};
  std::vector<completion> offers;
  if (words.size() == 2 || (words.size() == 3 && words[1] == "help")) {
    for (const command& each : commands) offers.push_back({each.name, each.summary});
  } else if (const auto subject = std::ranges::find(commands, words[1], &command::name);
             subject != commands.end()) {
    const typed_so_far typed = read_typed(*subject, {words.data() + 2, words.size() - 3});
    offers = offers_for(*subject, typed, words.back(), cluster);
  }
  std::erase_if(offers, [&](const completion& offer) { return !offer.word.starts_with(words.back()); });
  return offers;
}

std::vector<std::string> completion_shells() {
  return {"bash", "zsh", "fish"};
}

std::string_view completion_script(std::size_t shell) {
  return std::array{bash_script, zsh_script, fish_script}.at(shell);
}

}  // namespace meander
