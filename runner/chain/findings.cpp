#include "runner/chain/findings.h"

#include <fmt/format.h>

#include <algorithm>

namespace pipeline {

std::string describe(const Measurement& measurement) {
  std::string text = measurement.stage + ":";
  for (std::size_t i = 0; i < measurement.names.size(); ++i)
    text += fmt::format("{} {} {:.4g}", i == 0 ? "" : ",", measurement.names[i], measurement.means[i]);
  return text;
}

void Findings::warn(std::string text) {
  if (std::ranges::count(warnings, text) == 0) warnings.push_back(std::move(text));
}

void Findings::add(const Job& job) {
  for (const std::string& note : job.plan.notes) warn(note);
  for (std::size_t i = 0; i < job.measurements.size(); ++i) {
    const PlannedMeasurement& planned = job.plan.measurements[i];
    const auto* values = reinterpret_cast<const float*>(job.measurements[i].data());
    add(Measurement{
        planned.stage_index, planned.stage, planned.names, {values, values + planned.names.size()}});
  }
}

void Findings::add(Findings other) {
  for (std::string& warning : other.warnings) warn(std::move(warning));
  for (Measurement& measurement : other.measured) add(std::move(measurement));
}

void Findings::add(Measurement measurement) {
  const auto same = std::ranges::find_if(measured, [&](const Measurement& each) {
    return each.stage_index == measurement.stage_index && each.names == measurement.names;
  });
  if (same == measured.end()) return measured.push_back(std::move(measurement));
  same->frames += measurement.frames;
  const double share = static_cast<double>(measurement.frames) / static_cast<double>(same->frames);
  for (std::size_t i = 0; i < same->means.size(); ++i)
    same->means[i] += share * (measurement.means[i] - same->means[i]);
}

}  // namespace pipeline
