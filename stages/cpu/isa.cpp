#include "stages/cpu/isa.h"

#include <array>
#include <cstdlib>
#include <string_view>

namespace pipeline {
namespace {

Isa widest_supported() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("f16c")) {
    return Isa::baseline;
  }
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return has_avx512 ? Isa::avx512 : Isa::avx2;
#else
  return Isa::baseline;
#endif
}

Isa choose() {
  const Isa widest = widest_supported();
  const char* limit = std::getenv("PIPELINE_SIMD");
  for (const Isa isa : {Isa::baseline, Isa::avx2}) {
    if (limit != nullptr && isa < widest && std::string_view(limit) == name_of(isa)) return isa;
  }
  return widest;
}

}  // namespace

Isa best_isa() {
  static const Isa isa = choose();
  return isa;
}

const char* name_of(Isa isa) {
  constexpr std::array kNames{"baseline", "avx2", "avx512"};
  return kNames.at(static_cast<std::size_t>(isa));
}

}  // namespace pipeline
