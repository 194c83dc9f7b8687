#pragma once

#include <string>
#include <vector>

#include "runner/chain/backend.h"

namespace pipeline {

// What one stage measured in a file: the mean of each value over the file's frames.
struct Measurement {
  std::size_t stage_index = 0;
  std::string stage;
  std::vector<std::string> names;
  std::vector<double> means;
  std::size_t frames = 1;
};

// "bm3d: noise 0.0123"
std::string describe(const Measurement& measurement);

// What there is to say about a file beside its outputs.
struct Findings {
  std::vector<std::string> warnings;  // Each once.
  std::vector<Measurement> measured;

  void warn(std::string text);
  // The stages' notes and measurements, from a job that has run.
  void add(const Job& job);
  void add(Findings other);

 private:
  void add(Measurement measurement);
};

}  // namespace pipeline
