#include "stages/core/stage.h"

namespace pipeline {
namespace {

constexpr const char* kMaskHelp =
    "A named image. Where it is 0 the input stays, and between 0 and 1 it is mixed with the result.";
constexpr const char* kChannelsHelp = "The channels to work on: names, layers and wildcards.";

}  // namespace

void Scope::declare(const Stage& stage, Parameters& parameters) {
  if (stage.subject() >= Stage::Subject::geometry || stage.only_observes()) return;
  if (parameters.find("mask") == nullptr) parameters.add("mask", mask, kMaskHelp).added_later();
  if (parameters.find("channels") == nullptr)
    parameters.add("channels", channels, kChannelsHelp).at_most(kMostNames).added_later();
}

bool Scope::owns(const Parameter& parameter) {
  return parameter.help == kMaskHelp || parameter.help == kChannelsHelp;
}

std::vector<std::string> NamedStage::images_read() const {
  std::vector<std::string> names = stage->images_read();
  if (!scope.mask.empty()) names.push_back(scope.mask);
  return names;
}

}  // namespace pipeline
