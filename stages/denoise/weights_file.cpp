#include "stages/denoise/weights_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <numeric>
#include <stdexcept>

namespace pipeline {
namespace {

using Json = nlohmann::json;

[[noreturn]] void reject(const std::string& cause) { throw std::runtime_error(cause); }

// A safetensors file is the length of a JSON header, that header, and the tensors' bytes.
class WeightsFile {
 public:
  explicit WeightsFile(std::string_view file) {
    std::uint64_t length = 0;
    if (file.size() <= sizeof length || file[sizeof length] != '{')
      reject("it is not a safetensors file; `python -m training.export` makes one from a checkpoint");
    std::memcpy(&length, file.data(), sizeof length);
    file.remove_prefix(sizeof length);
    if (length > file.size()) reject("it is cut off in its header");
    header_ = Json::parse(file.substr(0, length));
    data_ = file.substr(length);

    const Json about = header_.value("__metadata__", Json::object());
    header_.erase("__metadata__");
    if (about.value("format", "") != "pipeline-denoise")
      reject("it holds another program's weights, not those that `python -m training.export` writes");
    if (const Json& version = about.at("version"); version != "1")
      reject(fmt::format("it has format version {}, and this program reads version 1", version.dump()));
    for (const Json& tensor : header_) {
      if (tensor.at("data_offsets").at(1).get<std::size_t>() > data_.size()) reject("it is cut off");
    }
    if (about.at("crc32") !=
        std::to_string(crc32_z(0, reinterpret_cast<const Bytef*>(data_.data()), data_.size())))
      reject("it is damaged: its checksum does not match");
  }

  std::size_t count_with(const std::string& prefix) const {
    std::size_t count = 0;
    for (const auto& entry : header_.items()) count += entry.key().starts_with(prefix) ? 1 : 0;
    return count;
  }

  std::vector<std::uint16_t> halves(const std::string& name, const std::vector<int>& shape) const {
    if (!header_.contains(name)) reject(fmt::format("it lacks the layer `{}`", name));
    const Json& tensor = header_.at(name);
    if (tensor.at("dtype") != "F16") reject(fmt::format("`{}` is not stored as F16", name));
    if (const auto found = tensor.at("shape").get<std::vector<int>>(); found != shape)
      reject(fmt::format("`{}` has the shape {}, and the network needs {}", name, found, shape));
    std::vector<std::uint16_t> values(std::reduce(shape.begin(), shape.end(), 1, std::multiplies()));
    const auto [begin, end] = tensor.at("data_offsets").get<std::pair<std::size_t, std::size_t>>();
    if (begin > end || end - begin != 2 * values.size())
      reject(fmt::format("it is damaged: the bytes of `{}` do not fit its shape", name));
    std::memcpy(values.data(), data_.data() + begin, end - begin);
    constexpr std::uint16_t kExponent = 0x7c00;
    if (std::ranges::any_of(values, [](std::uint16_t half) { return (half & kExponent) == kExponent; }))
      reject(fmt::format("`{}` holds a NaN or an infinity", name));
    return values;
  }

 private:
  Json header_;
  std::string_view data_;
};

}  // namespace

std::shared_ptr<const Network> parse_weights(std::string_view file, Network::Profile profile) try {
  const WeightsFile weights(file);
  const std::string& name = kProfileNames.at(static_cast<std::size_t>(profile));
  const std::size_t count = weights.count_with(name + ".");
  if (count == 0 && profile == Network::Profile::frames) return released_network(profile);
  if (count == 0)
    reject(fmt::format("it holds no `{}` network; set `profile` to the one that was trained", name));
  auto network =
      std::make_shared<const Network>(profile, [&](const std::string& layer, const std::vector<int>& shape) {
        return weights.halves(name + "." + layer, shape);
      });
  if (count != network->layers().size())
    reject(fmt::format("its `{}` network has {} layers, and ours has {}", name, count,
                       network->layers().size()));
  return network;
} catch (const Json::exception& error) {
  reject(fmt::format("its header is damaged: {}", error.what()));
}

}  // namespace pipeline
