#include "stages/denoise/weights_file.h"

// The assembler takes the files in as they are; as arrays in source, they would take minutes to compile.
asm(".pushsection .rodata\n"
    "pipeline_weights_v1: .incbin \"" PIPELINE_WEIGHTS_FOLDER
    "/v1.safetensors\"\n"
    "pipeline_weights_v1_frames: .incbin \"" PIPELINE_WEIGHTS_FOLDER
    "/v1-frames.safetensors\"\n"
    "pipeline_weights_end:\n"
    ".popsection");

extern "C" [[gnu::visibility("hidden")]] const char pipeline_weights_v1[], pipeline_weights_v1_frames[],
    pipeline_weights_end[];

namespace pipeline {
namespace {

template <Network::Profile kProfile>
std::shared_ptr<const Network> parsed_once(const char* begin, const char* end) {
  static const auto network = parse_weights({begin, end}, kProfile);
  return network;
}

}  // namespace

std::shared_ptr<const Network> released_network(Network::Profile profile) {
  using enum Network::Profile;
  if (profile == frames) return parsed_once<frames>(+pipeline_weights_v1_frames, +pipeline_weights_end);
  return (profile == fast ? parsed_once<fast> : parsed_once<quality>)(+pipeline_weights_v1,
                                                                      +pipeline_weights_v1_frames);
}

}  // namespace pipeline
