#pragma once

#include <string>
#include <vector>

// The command line as data, so that the man page and the completions cannot drift from the parser.
namespace pipeline {

struct FlagHelp {
  std::string letter;  // May be empty.
  std::string name;
  std::string value;  // Such as "PATH"; empty for a flag that takes none.
  std::string help;

  bool takes_path() const { return value == "PATH" || value == "FILE" || value == "FOLDER"; }
};

struct CommandHelp {
  std::string name;
  std::string summary;
  std::string operands;
  std::string examples;  // One a line.
  std::vector<FlagHelp> flags;
};

struct ProgramHelp {
  std::string version;
  std::string summary;
  std::vector<CommandHelp> commands;
};

ProgramHelp describe_program();

}  // namespace pipeline
