// Times one CPU workload on random RGB pixels, for cpu_kernels.py. Prints milliseconds, the least of several
// runs.
//
//   cpu_bench THREADS WIDTH HEIGHT uint8|float STAGE [NAME=NUMBER]...

#include <tbb/global_control.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "runner/chain/cpu_backend.h"
#include "tests/stages/harness.h"

namespace pipeline::bench {
namespace {

NamedStage stage_from(const std::string& name, const std::vector<std::string>& settings) {
  const StageType* type = testing::registry().find(name);
  if (type == nullptr) throw std::invalid_argument("no stage is named " + name);
  const auto stage = type->create();
  Parameters parameters;
  stage->declare(parameters);
  testing::Values values;
  for (const std::string& setting : settings) {
    const std::string key = setting.substr(0, setting.find('='));
    const double number = std::stod(setting.substr(key.size() + 1));
    const Parameter* parameter = parameters.find(key);
    values.emplace_back(key, parameter != nullptr && parameter->kind >= ParameterKind::integers
                                 ? Value(Numbers{number})
                                 : Value(number));
  }
  return testing::registry().make(name, values);
}

double milliseconds(const std::vector<std::string>& words) {
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, std::stoi(words.at(0)));
  const ImageFormat format{{std::stoi(words.at(1)), std::stoi(words.at(2)), 3},
                           words.at(3) == "uint8" ? PixelType::uint8 : PixelType::float32};
  const testing::Chain chain{stage_from(words.at(4), {words.begin() + 5, words.end()})};
  const auto cpu = make_cpu_backend(testing::pool());
  Job job;
  job.input = testing::random_picture(format, 1);
  auto least = Clock::duration::max();
  const auto deadline = Clock::now() + std::chrono::milliseconds(500);
  for (int run = 0; run < 3 || (run < 15 && Clock::now() < deadline); ++run) {
    job.outputs.clear();
    const auto start = Clock::now();
    job.plan = testing::plan_for(format, chain, format.type);
    run_now(*cpu, job);
    least = std::min(least, Clock::now() - start);
    if (job.failure) throw std::runtime_error(job.failure->message);
  }
  return std::chrono::duration<double, std::milli>(least).count();
}

}  // namespace
}  // namespace pipeline::bench

int main(int count, char** arguments) try {
  std::printf("%.3f\n", pipeline::bench::milliseconds({arguments + 1, arguments + count}));
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::fprintf(stderr, "cpu_bench: %s\n", error.what());
  return EXIT_FAILURE;
}
