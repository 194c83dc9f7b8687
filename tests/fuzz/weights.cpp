#include <stdexcept>

#include "stages/denoise/cpu_convolution.h"
#include "stages/denoise/weights_file.h"
#include "tests/fuzz/fuzz.h"

// The weights are only read, so neither the released ones nor the code that runs a network is linked in.
std::shared_ptr<const pipeline::Network> pipeline::released_network(Network::Profile /*profile*/) {
  std::abort();
}
std::vector<float> pipeline::weight_panels(const Layer& /*layer*/) { std::abort(); }

// The text is the header of a weights file whose tensors are all zeros. The seed has their checksum.
void pipeline::fuzz(std::string_view text) {
  constexpr std::size_t kTensorBytes = 32768;
  const std::uint64_t length = text.size();
  std::string file(reinterpret_cast<const char*>(&length), sizeof length);
  file.append(text).append(kTensorBytes, '\0');
  try {
    require(!parse_weights(file, Network::Profile::fast)->layers().empty());
  } catch (const std::runtime_error& error) {
    require(*error.what() != '\0');
  }
}
