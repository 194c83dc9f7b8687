#include <fmt/format.h>

#include "runner/app/cli/commands.h"
#include "runner/app/cli/console.h"
#include "runner/app/cli/help.h"
#include "runner/base/text.h"
#include "stages/builtin.h"

namespace pipeline {
namespace {

constexpr std::string_view kDevices = "auto cpu cuda";

// What is typed is only ever compared or passed as a word, never evaluated. Readline lists and quotes the
// files.
constexpr std::string_view kBash = R"sh(_pipeline() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD - 1]}}
  local flags='' paths='' values='' choices=''
  [[ $before != = ]] || before=${{COMP_WORDS[COMP_CWORD - 2]}}
  [[ $word != = ]] || word=
  COMPREPLY=()
  case ${{COMP_WORDS[1]}} in
{cases}  esac
  if ((COMP_CWORD == 1)); then
    choices='{commands} --help --version'
  elif [[ " $paths " == *" $before "* ]]; then
    choices=
  elif [[ $before == --device || $before == --against ]]; then
    choices='{devices}'
  elif [[ " $values " == *" $before "* ]]; then
    return
  elif [[ $word == -* ]]; then
    choices=$flags
  fi
  [[ -n $choices ]] || compopt -o default
  local choice
  for choice in $choices; do
    [[ $choice != "$word"* ]] || COMPREPLY+=("$choice")
  done
}}
complete -F _pipeline pipeline
)sh";

constexpr std::string_view kZsh = R"sh(#compdef pipeline
if ((CURRENT == 2)); then
  local -a known=({commands})
  _describe command known
  return
fi
shift words
((CURRENT--))
case $words[1] in
{cases}esac
)sh";

// Empty where the operands are paths.
std::string operand_choices(const CommandHelp& command) {
  if (command.name == "completion") return "bash zsh";
  if (command.name != "stages") return "";
  std::string names = "save";
  const Registry registry = builtin_stages();
  for (const StageType& type : registry.all()) names += " " + type.name;
  return names;
}

std::vector<std::string> spellings(const FlagHelp& flag) {
  if (flag.letter.empty()) return {"--" + flag.name};
  return {"-" + flag.letter, "--" + flag.name};
}

std::string bash_script(const ProgramHelp& program) {
  std::vector<std::string> commands;
  std::string cases;
  for (const CommandHelp& command : program.commands) {
    commands.push_back(command.name);
    std::vector<std::string> flags;
    std::vector<std::string> paths;
    std::vector<std::string> values;
    for (const FlagHelp& flag : command.flags) {
      flags.push_back("--" + flag.name);
      if (!flag.value.empty()) (flag.takes_path() ? paths : values).push_back(join(spellings(flag), " "));
    }
    cases += fmt::format("    {}) flags='{}' paths='{}' values='{}' choices='{}' ;;\n", command.name,
                         join(flags, " "), join(paths, " "), join(values, " "), operand_choices(command));
  }
  return fmt::format(kBash, fmt::arg("cases", cases), fmt::arg("commands", join(commands, " ")),
                     fmt::arg("devices", kDevices));
}

// For a description inside single quotes.
std::string zsh_text(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '[' || c == ']' || c == ':') escaped += '\\';
    escaped += c == '\'' ? std::string("'\\''") : std::string(1, c);
  }
  return escaped;
}

std::string zsh_case(const CommandHelp& command) {
  std::string text = fmt::format("  {}) _arguments", command.name);
  for (const FlagHelp& flag : command.flags) {
    std::string action = flag.takes_path() ? "_files" : " ";
    if (flag.value == "DEVICE") action = fmt::format("({})", kDevices);
    const std::string value = flag.value.empty() ? "" : fmt::format(":{}:{}", flag.value, action);
    for (const std::string& spelling : spellings(flag)) {
      const bool takes_equals = !value.empty() && spelling.starts_with("--");
      text += fmt::format(" \\\n    '*{}{}[{}]{}'", spelling, takes_equals ? "=" : "", zsh_text(flag.help),
                          value);
    }
  }
  const std::string choices = operand_choices(command);
  return text + fmt::format(" \\\n    '*: :{}' ;;\n", choices.empty() ? "_files" : "(" + choices + ")");
}

std::string zsh_script(const ProgramHelp& program) {
  std::string commands;
  std::string cases;
  for (const CommandHelp& command : program.commands) {
    commands += fmt::format("\n    '{}:{}'", command.name, zsh_text(command.summary));
    cases += zsh_case(command);
  }
  return fmt::format(kZsh, fmt::arg("cases", cases), fmt::arg("commands", commands));
}

}  // namespace

int completion_command(const CommandLine& line) {
  const std::string& shell = line.operands.front();
  if (shell != "bash" && shell != "zsh")
    throw UsageError("there is no completion for " + in_quotes(shell) + ", only for bash and zsh");
  print_result(shell == "bash" ? bash_script(describe_program()) : zsh_script(describe_program()));
  return kSuccess;
}

}  // namespace pipeline
