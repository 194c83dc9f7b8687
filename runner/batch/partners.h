#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>

#include "runner/batch/config/config.h"
#include "runner/frame/partner.h"

namespace pipeline {

// Adds up one picture's intensities, once.
class ChannelMeans {
 public:
  double of(const Picture& picture, const std::vector<int>& channels);

 private:
  std::vector<double> sums_;
};

// For one of 0 and 1 in a type whose white is far higher.
void warn_of_faint_mask(const Picture& picture, Warnings& warnings);

// Opens the files of a config's `images`, and shares them between frames. It must not outlive a backend that
// has seen them. Thread-safe.
class PartnerFiles {
 public:
  // Gives `frame` its name and its partners. Beside an array, numbers count as stored. Throws IoError.
  void attach(FrameDescription& frame, const Config& config, HostPool& pool, std::string file_name,
              FrameNumber number, bool is_array);

 private:
  std::shared_ptr<Partner> find(const ImageFile& image, const std::string& path, const Config& config,
                                HostPool& pool, bool is_array, bool has_overscan);

  using Key = std::tuple<std::string, std::string, bool, bool>;  // The image's name, its path, and those two.

  std::mutex mutex_;
  std::map<Key, std::shared_ptr<Partner>> fixed_;
  // The frames of a video, and the volumes of a file, follow each other with the same partner.
  std::deque<std::pair<Key, std::shared_ptr<Partner>>> recent_;
};

}  // namespace pipeline
