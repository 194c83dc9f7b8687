#include "stages/denoise/weights_file.h"

// The assembler takes the file in as it is; as an array in source, it would take minutes to compile.
asm(".pushsection .rodata\n"
    "pipeline_weights_v1: .incbin \"" PIPELINE_WEIGHTS_FOLDER
    "/v1.safetensors\"\n"
    "pipeline_weights_v1_end:\n"
    ".popsection");

extern "C" [[gnu::visibility("hidden")]] const char pipeline_weights_v1[], pipeline_weights_v1_end[];

namespace pipeline {
namespace {

template <Network::Profile kProfile>
std::shared_ptr<const Network> parsed_once() {
  static const auto network = parse_weights({+pipeline_weights_v1, +pipeline_weights_v1_end}, kProfile);
  return network;
}

}  // namespace

std::shared_ptr<const Network> released_network(Network::Profile profile) {
  using enum Network::Profile;
  return profile == fast ? parsed_once<fast>() : parsed_once<quality>();
}

}  // namespace pipeline
