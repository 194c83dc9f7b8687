// embed CONFIG INPUT OUTPUT filters an image in memory, and then files with progress and a time limit.

#include <pipeline/pipeline.h>

#include <chrono>
#include <iostream>

namespace {

void blur_a_dot() {
  const auto blur = pipeline::Pipeline::from_stage("box", {{"size", 3}});
  std::vector<std::uint8_t> pixels(5 * 5);
  pixels[12] = 90;
  const auto result = blur.run({.width = 5, .height = 5}, std::as_bytes(std::span(pixels)));
  std::cout << "a dot of 90 spreads to " << int{result.image.samples<std::uint8_t>()[12]} << "\n";
}

bool filter_files(const char* config, const char* input, const char* output) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(10);
  std::stop_source stopper;
  const auto on_progress = [&](const pipeline::RunProgress& progress) {
    std::cerr << "\r" << progress.finished << " of " << progress.total;
    if (std::chrono::steady_clock::now() > deadline) stopper.request_stop();
  };

  const auto chain = pipeline::Pipeline::from_file(config);
  const auto report = chain.run_files({.inputs = {input}, .output = output},
                                      {.on_progress = on_progress, .stop = stopper.get_token()});
  std::cerr << "\n";
  for (const pipeline::FileReport& file : report.files) {
    if (!file.error.empty()) std::cerr << file.input << ": " << file.error << "\n";
  }
  std::cout << report.count(pipeline::FileReport::Status::done) << " done on " << chain.device() << "\n";
  return report.is_complete();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: embed CONFIG INPUT OUTPUT\n";
    return 2;
  }
  try {
    blur_a_dot();
    return filter_files(argv[1], argv[2], argv[3]) ? 0 : 1;
  } catch (const pipeline::Error& error) {
    std::cerr << error.what() << "\n";
    return 2;
  }
}
