#pragma once

// Lengths in the world's units: `gaussian: 2 mm`.

#include "runner/batch/config/config.h"
#include "runner/batch/config/values.h"
#include "runner/frame/units.h"

namespace pipeline {

// The arguments of one stage that have units.
class PhysicalLengths {
 public:
  // Puts a stand-in for each of those into `arguments`. Throws UsageError.
  PhysicalLengths(const std::string& stage, const Parameters& parameters, Arguments& arguments);

  bool empty() const { return lengths_.empty(); }
  // As the user wrote them, for the recipe. They replace the stand-ins among `values`.
  std::string restore(std::vector<ResolvedValue>& values) const;
  // `stand_in` has been prepared with `values`.
  std::unique_ptr<Stage> calibrate(const StageType& type, std::unique_ptr<Stage> stand_in,
                                   std::vector<ResolvedValue> values) const;

  using ByName = std::map<std::string, std::vector<Length>>;

 private:
  ByName lengths_;
};

}  // namespace pipeline
