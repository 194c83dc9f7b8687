#include <fmt/format.h>

#include <array>
#include <set>

#include "runner/app/cli/commands.h"
#include "runner/app/cli/console.h"
#include "runner/app/cli/help.h"
#include "runner/base/text.h"
#include "stages/builtin.h"

namespace pipeline {
namespace {

constexpr std::string_view kEnding = R"(.SH EXIT STATUS
.TP
0
All done.
.TP
1
A file failed, a frame is missing, or a comparison did not hold.
.TP
2
Bad usage or config. Nothing was written.
.TP
128 + N
Interrupted by signal N.
.SH FILES
.TP
.I .pipeline\-journal
In each output folder: how its files were made, so that a rerun does only what is left.
.TP
.I share/pipeline
Below the installation's prefix: configs to start from, their samples, and the JSON Schema.
.TP
.I share/doc/pipeline
The full manual.
)";

// As text, whatever it starts with.
std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char c : text) {
    const std::size_t special = std::string_view("\\-'`").find(c);
    constexpr std::array kEscapes{"\\e", "\\-", "\\(aq", "\\(ga"};
    escaped += special < kEscapes.size() ? kEscapes.at(special) : std::string(1, c);
  }
  return escaped;
}

std::string flag_entry(const FlagHelp& flag) {
  return fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}.\n",
                     roff((flag.letter.empty() ? "--" : "-" + flag.letter + ", --") + flag.name),
                     roff(flag.value), roff(flag.help));
}

// A flag is explained where it first comes, and only named after that.
std::string command_section(const CommandHelp& command, std::set<std::string>& explained) {
  std::string text = fmt::format(".SS {}\n{}.\n", roff(command.name), roff(command.summary));
  std::vector<std::string> known;
  for (const FlagHelp& flag : command.flags) {
    if (flag.name == "help") continue;
    if (explained.insert(flag.name + flag.help).second) {
      text += flag_entry(flag);
    } else {
      known.push_back("--" + flag.name);
    }
  }
  if (!known.empty()) text += ".PP\nAs above: " + roff(join(known, ", ")) + ".\n";
  text += ".PP\n.EX\n";
  for (const std::string_view example : split(command.examples, '\n')) text += roff(trim(example)) + "\n";
  return text + ".EE\n";
}

}  // namespace

int manual_command(const CommandLine& /*line*/) {
  const ProgramHelp program = describe_program();
  std::string page = fmt::format(
      ".TH PIPELINE 1 \"\" \"pipeline {}\"\n.nh\n.ad l\n.SH NAME\n"
      "pipeline \\- filter frames, videos and volumes on CUDA devices or the CPU\n.SH SYNOPSIS\n.nf\n",
      program.version);
  for (const CommandHelp& command : program.commands) {
    page += fmt::format("\\fBpipeline {}\\fR{}{}\n", command.name, roff(command.operands),
                        command.flags.size() > 1 ? " [FLAGS]" : "");
  }
  page +=
      ".fi\n.SH DESCRIPTION\n" + roff(program.summary) +
      "\nAn output is whole or absent, a bad file fails alone, and a flag beats the config.\n.SH COMMANDS\n";
  std::set<std::string> explained;
  for (const CommandHelp& command : program.commands) page += command_section(command, explained);
  page += ".SH STAGES\n.B pipeline stages NAME\nlists a stage's parameters.\n";
  const Registry registry = builtin_stages();
  for (const StageType& type : registry.all())
    page += fmt::format(".TP\n.B {}\n{}\n", type.name, roff(type.summary));
  print_result(page.append(kEnding));
  return kSuccess;
}

}  // namespace pipeline
